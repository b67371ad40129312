"""MCP itself. No other package imports the SDK."""
