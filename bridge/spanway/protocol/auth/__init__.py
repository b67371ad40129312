"""Finds out who is calling over HTTP."""

from spanway.protocol.auth.authenticator import Authenticator
from spanway.protocol.auth.refusal import Refusal

__all__ = ["Authenticator", "Refusal"]
