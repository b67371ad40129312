"""Sets one member in JSON with comments, as editors keep their settings, and leaves every other character alone."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

_BLANK = re.compile(r"(?:\s|\ufeff|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_REST_OF_LINE = re.compile(r"(?:[ \t]|/\*.*?\*/)*(?://[^\r\n]*)?", re.DOTALL)
_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
_DEEPEST = 200


@dataclass
class _Value:
    start: int
    end: int = 0
    members: dict[str, "_Value"] | None = None
    """None unless it is an object. Of two equal keys the last counts, as in the editors."""
    items: list["_Value"] = field(default_factory=list)
    """The values of an object or an array, in order."""


def put(text: str, path: Sequence[str], value: Any) -> str:
    """`text` with `value` at `path`, and any objects on the way made. Raises JSONDecodeError, which has the line."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if _skip(text, 0) == len(text):
        text += newline * bool(text.strip("\ufeff") and not text.endswith("\n")) + "{}" + newline
    step = found[0] if (found := _INDENT.search(text)) else "  "

    def written(value: Any, depth: int) -> str:
        return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", newline + step * depth)

    node = _parse(text)
    for depth, key in enumerate(path):
        if node.members is None:
            _fail(f'Expecting an object to hold "{key}"', text, node.start)
        if key not in node.members:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value}
            member = f"{newline}{step * (depth + 1)}{json.dumps(key)}: {written(value, depth + 1)}"
            return _append(text, node, member, closing=newline + step * depth)
        node = node.members[key]
    return text[: node.start] + written(value, len(path)) + text[node.end :]


def get(text: str, path: Sequence[str]) -> Any:
    """The value at `path`, or None."""
    node = _parse(text) if _skip(text, 0) < len(text) else None
    for key in path:
        node = node.members.get(key) if node and node.members else None
    return _loaded(text, node) if node else None


def _loaded(text: str, node: _Value) -> Any:
    if node.members is not None:
        return {key: _loaded(text, member) for key, member in node.members.items()}
    if text[node.start] == "[":
        return [_loaded(text, item) for item in node.items]
    return json.loads(text[node.start : node.end])


def _append(text: str, node: _Value, member: str, closing: str) -> str:
    """A comment on the line of the last member stays with that member, and a trailing comma stays the style."""
    end = node.items[-1].end if node.items else node.start + 1
    following = _skip(text, end)
    if text[following] == ",":
        end, comma, member = following + 1, "", member + ","
    else:
        comma = "," if node.items else ""
    at = _skip(text, end, _REST_OF_LINE)
    return text[:end] + comma + text[end:at] + member + closing * (at == node.end - 1) + text[at:]


def _parse(text: str) -> _Value:
    root = _value(text, _skip(text, 0), 0)
    if (end := _skip(text, root.end)) < len(text):
        _fail("Extra data", text, end)
    return root


def _value(text: str, start: int, depth: int) -> _Value:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        return _Value(start, json.JSONDecoder().raw_decode(text, start)[1])
    if depth > _DEEPEST:
        _fail("Nested too deeply", text, start)
    node = _Value(start, members={} if closer == "}" else None)
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        if node.members is None:
            item = _value(text, at, depth + 1)
        else:
            key, at = _key(text, at)
            item = node.members[key] = _value(text, at, depth + 1)
        node.items.append(item)
        at = _skip(text, item.end)
        if text.startswith(",", at):
            at = _skip(text, at + 1)
        elif not text.startswith(closer, at):
            _fail(f"Expecting ',' or '{closer}'", text, at)
    node.end = at + 1
    return node


def _key(text: str, at: int) -> tuple[str, int]:
    if not text.startswith('"', at):
        _fail("Expecting a name in double quotes", text, at)
    key, at = json.JSONDecoder().raw_decode(text, at)
    at = _skip(text, at)
    if not text.startswith(":", at):
        _fail("Expecting ':'", text, at)
    return key, _skip(text, at + 1)


def _skip(text: str, at: int, pattern: re.Pattern[str] = _BLANK) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _fail(message: str, text: str, at: int) -> NoReturn:
    raise json.JSONDecodeError(message, text, at)
