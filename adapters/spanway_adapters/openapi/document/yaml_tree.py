"""Reads YAML as OpenAPI asks: version 1.2, with JSON's types and strings for keys.

The usual loaders follow 1.1, where the country NO is false and 12:30 is 750. Building the tree from the parser's
events also lets nesting and alias expansion be refused before they cost anything.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

DEEPEST = 200
MOST_ALIASED = 2_000_000

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# A number with leading zeros stays text: in a document it is a postcode or an id.
_NUMBER = re.compile(r"[-+]?(?:(0|[1-9]\d{0,99})|(?:(?:0|[1-9]\d{0,99})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d\d?)?)", re.ASCII)
# Found in descriptions that were pasted in. Parsers refuse some and take the others for line breaks.
_STRAY = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_NO_KEY: Any = object()


class YamlError(ValueError):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


def load(text: str, repeated: Callable[[str, int], None]) -> Any:
    """The first document in `text`. `repeated` hears of each key that replaces an earlier one, with its line."""
    text = _STRAY.sub(" ", text)
    try:
        try:
            return _Builder(repeated).build(getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text))
        except yaml.MarkedYAMLError as error:
            # libyaml refuses two legal things that the slow parser takes.
            if not re.search("tab character where|Unicode character escape", error.problem or ""):
                raise
            return _Builder(repeated).build(yaml.BaseLoader(text))
    except yaml.MarkedYAMLError as error:
        raise YamlError(
            error.problem or "unreadable", error.problem_mark.line + 1 if error.problem_mark else 1
        ) from None


@dataclass(slots=True)
class _Open:
    """A collection whose end has not come yet."""

    value: Any
    anchor: str | None = None
    nodes_before: int = 0
    key: Any = _NO_KEY
    merges: bool = False


class _Builder:
    def __init__(self, repeated: Callable[[str, int], None]) -> None:
        self._repeated = repeated
        self._stack = [_Open([])]
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._nodes = self._aliased = 0

    def build(self, parser: Any) -> Any:
        steps: dict[type, Callable[[Any], None]] = {
            yaml.ScalarEvent: self._scalar,
            yaml.MappingStartEvent: self._start,
            yaml.SequenceStartEvent: self._start,
            yaml.MappingEndEvent: self._end,
            yaml.SequenceEndEvent: self._end,
            yaml.AliasEvent: self._alias,
        }
        found = self._stack[0].value
        while not found and (event := parser.get_event()):
            if step := steps.get(type(event)):
                step(event)
        return found[0] if found else None

    def _scalar(self, event: Any) -> None:
        top, value = self._stack[-1], event.value
        self._nodes += 1 + len(value) // 100
        if not value.isascii():
            value = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        is_key = top.key is _NO_KEY and type(top.value) is dict
        if not is_key and not event.style and event.tag != "tag:yaml.org,2002:str":
            typed = _typed(value)
            value = value if type(typed) is float and str(typed) != value and self._may_be_text() else typed
        if event.anchor:
            self._anchors[event.anchor] = (value, 1 + len(event.value) // 100)
        self._add(value, event)

    def _may_be_text(self) -> bool:
        """Whether this is a place where an unquoted 1.10 is more likely a version than the number 1.1."""
        top = self._stack[-1]
        holder = self._stack[-2] if type(top.value) is list and len(self._stack) > 1 else top
        return holder.key in ("enum", "const", "default", "version") and holder.value.get("type") != "number"

    def _start(self, event: Any) -> None:
        if len(self._stack) > DEEPEST:
            raise YamlError(f"it is nested more than {DEEPEST} levels deep", _line(event))
        self._stack.append(_Open({} if type(event) is yaml.MappingStartEvent else [], event.anchor, self._nodes))
        self._nodes += 1

    def _end(self, event: Any) -> None:
        done = self._stack.pop()
        value = _merged(done.value) if done.merges else done.value
        if done.anchor:
            self._anchors[done.anchor] = (value, self._nodes - done.nodes_before)
        self._add(value, event)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise YamlError(f"the alias *{event.anchor} has no complete anchor before it", _line(event))
        value, nodes = self._anchors[event.anchor]
        self._nodes += nodes
        self._aliased += nodes
        if self._aliased > MOST_ALIASED:
            raise YamlError(f"its aliases expand to more than {MOST_ALIASED:,} values", _line(event))
        self._add(value, event)

    def _add(self, value: Any, event: Any) -> None:
        top = self._stack[-1]
        if type(top.value) is list:
            top.value.append(value)
        elif top.key is _NO_KEY:
            top.key = value if type(value) is str else str(value)
            if top.key in top.value and top.key != "<<":
                self._repeated(top.key, _line(event))
        else:
            if top.key == "<<":
                top.merges = True
                top.value.setdefault("<<", []).extend(value if type(value) is list else [value])
            else:
                top.value[top.key] = value
            top.key = _NO_KEY


def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return int(text) if number[1] else float(text)
    return text


def _merged(own: dict[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for base in reversed(own.pop("<<")):
        merged |= base if isinstance(base, dict) else {}
    return merged | own


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
