"""The commands' side of the HTTP API."""
