"""The HTTP front door: takes tracks and labels in, and answers reads from the catalogue."""
