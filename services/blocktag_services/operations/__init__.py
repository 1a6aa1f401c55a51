"""What an operator needs from every service: logs, metrics, backups."""
