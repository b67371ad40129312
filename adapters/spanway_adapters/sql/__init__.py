"""Databases as MCP tools."""
