"""Sends a request with its credential, and reads the reply."""
