"""Tags tracks with the live model, and keeps the catalogue."""
