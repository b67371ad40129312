"""Spanway serves a REST API or a database as an MCP server."""
