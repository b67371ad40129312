"""Streamable HTTP: `app` routes and authenticates, `exchange` carries messages, `listener` runs it."""
