"""`spanway key`."""

import hashlib
import secrets

import typer


def key() -> None:
    """Make an API key for a caller, and the hash of it that goes in the config."""
    new = f"spw_{secrets.token_urlsafe(32)}"
    typer.echo(f"key: {new}\nkey_sha256: {hashlib.sha256(new.encode()).hexdigest()}")
