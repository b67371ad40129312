"""From a tool's arguments to an HTTP request. Nothing here does I/O or sees a secret."""
