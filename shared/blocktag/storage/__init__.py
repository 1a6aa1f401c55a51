"""The catalogue and the archive."""
