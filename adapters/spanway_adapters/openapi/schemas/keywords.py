"""Reads single keywords as their authors meant them. One that makes no sense is dropped, and left to the API."""

import json
import math
from functools import lru_cache
from typing import Any

from spanway_adapters.openapi.document.nodes import Node, flag, sequence, texts

_TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")},
    **dict.fromkeys(("file", "str", "text", "date", "datetime", "date-time", "uuid"), "string"),
    **dict.fromkeys(("int", "long", "int32", "int64"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    "bool": "boolean",
}
_PYTHON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_CHOICES = ("oneOf", "anyOf")
_COUNTS = ("Length", "Items", "Properties")
_TIGHTEST = {
    **dict.fromkeys(("minimum", "exclusiveMinimum", *(f"min{what}" for what in _COUNTS)), max),
    **dict.fromkeys(("maximum", "exclusiveMaximum", *(f"max{what}" for what in _COUNTS)), min),
}


def type_of(value: Any) -> str:
    return _PYTHON_TYPES.get(type(value), "null")


def fits(value: Any, allowed: tuple[str, ...]) -> bool:
    return not allowed or type_of(value) in allowed or (type(value) is int and "number" in allowed)


def types(parts: list[Node]) -> tuple[str, ...]:
    """Where parts contradict each other the nearest wins, since an author meant it to override."""
    found: list[str] = []
    for part in parts:
        named = [_TYPES[name] for name in map(str.lower, texts(part.get("type"))) if name in _TYPES]
        found = [name for name in found if name in named] or found or named
    if found:
        return tuple(dict.fromkeys(name for name in found if name != "null")) or ("null",)
    if any("properties" in part for part in parts):
        return ("object",)
    return ("array",) if any("items" in part for part in parts) else ()


def nullable(parts: list[Node]) -> bool:
    return any(
        flag(part.get("nullable"))
        or flag(part.get("x-nullable"))
        or (isinstance(part.get("type"), list) and ("null" in part["type"] or None in part["type"]))
        or None in sequence(part.get("enum"))
        or any(_is_null(each) for keyword in _CHOICES if keyword in part for each in sequence(part[keyword]))
        for part in parts
    )


def choices(node: Node) -> list[list[Any]]:
    """Each list of alternatives, less null. `oneOf` is no different here, since real alternatives overlap."""
    return [[each for each in sequence(node[key]) if not _is_null(each)] for key in _CHOICES if key in node]


def _is_null(node: Any) -> bool:
    return isinstance(node, dict) and (node.get("type") in ("null", ["null"]) or node.get("enum") == [None])


def enum(node: Node, allowed: tuple[str, ...]) -> list[Any]:
    """The values other than null, respelt in the declared type; empty when they do not restrict anything."""
    written = [node["const"]] if "const" in node else sequence(node.get("enum"))
    if not written or "array" in allowed or "object" in allowed:
        return []
    values = [_respelt(value, allowed) for value in written if value is not None]
    if any(isinstance(value, dict | list) or not fits(value, allowed) or not _finite(value) for value in values):
        return []
    return list({(type(value) is bool, value): value for value in values}.values())


def _respelt(value: Any, allowed: tuple[str, ...]) -> Any:
    if fits(value, allowed):
        return value
    if "string" in allowed:
        return value if isinstance(value, dict | list) else json.dumps(value)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _finite(value: Any) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def bounds(parts: list[Node]) -> Node:
    """The assertions on size, range and spelling, as JSON Schema 2020-12 has them."""
    found: Node = {}
    for part in parts:
        for keyword in [keyword for keyword in part if keyword in _TIGHTEST]:
            if (number := _bound(keyword, part[keyword])) is not None:
                exclusive = f"exclusive{keyword.capitalize()}"
                name = exclusive if exclusive in _TIGHTEST and part.get(exclusive) is True else keyword
                found[name] = _TIGHTEST[name](number, found.get(name, number))
        # A fraction is left out: in binary floating point, 19.99 is no multiple of 0.01.
        if type(step := part.get("multipleOf")) is int and 0 < step < 2**53:
            found.setdefault("multipleOf", step)
        if part.get("uniqueItems") is True:
            found["uniqueItems"] = True
        if isinstance(pattern := part.get("pattern"), str) and _is_pattern(pattern):
            found.setdefault("pattern", pattern)
    return found


def _bound(keyword: str, value: Any) -> float | None:
    """A bound past 2**53 only restates a machine type, and has often been rounded on its way into the document."""
    if type(value) not in (int, float) or not abs(value) < 2**53:
        return None
    if keyword.endswith(_COUNTS) and (value < 0 or value != int(value)):
        return None
    return int(value) if value == int(value) else float(value)


@lru_cache(maxsize=4096)
def _is_pattern(pattern: str) -> bool:
    """One between slashes is a JavaScript literal, which would match nothing."""
    import jsonschema_rs

    if pattern.startswith("/") and pattern.rstrip("gimsux").endswith("/"):
        return False
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except ValueError:
        return False
    return True
