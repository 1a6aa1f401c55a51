"""Feature vectors and labels to a model, and a model to scores."""
