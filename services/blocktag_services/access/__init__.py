"""Who may reach the HTTP API: the host, origin and token rules."""
