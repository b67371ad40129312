"""A small tea shop, with a REST API and a database, and a tour of it through a real MCP client."""
