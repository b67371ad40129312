"""What an operator sees of a running bridge: logs, metrics and traces."""
