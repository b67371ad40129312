"""Reads a member of a document as the type it ought to have. A wrong type reads as empty."""

from typing import Any

Node = dict[str, Any]


def mapping(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return str(value) if type(value) in (int, float) else ""


def texts(value: Any) -> list[str]:
    """A list of strings, where a lone string counts as a list of one."""
    return list(filter(None, map(text, value if isinstance(value, list) else [value])))


def flag(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() in ("true", "yes", "on"))
