"""Message types, topics, and the runners that carry them."""
