"""The embedded runner: the topics as a durable queue in one process."""
