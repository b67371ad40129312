"""Spanway serves a REST API or a database as an MCP server.

`Bridge` embeds it in a program, and `spanway.adapter` has what a new kind of backend needs.
Everything else in this package is internal.
"""

from typing import TYPE_CHECKING, Any

from spanway.errors import ConfigError, SpanwayError

if TYPE_CHECKING:
    from spanway.bridge import Bridge

__all__ = ["Bridge", "ConfigError", "SpanwayError"]


def __getattr__(name: str) -> Any:
    """Imports the server only for those who want it, and not for `spanway --help` or an adapter."""
    if name != "Bridge":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from spanway.bridge import Bridge

    return Bridge
