"""A read-only health probe of any MCP server."""
