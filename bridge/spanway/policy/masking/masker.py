"""Applies a mask to a JSON value."""

from functools import lru_cache
from typing import Any

import msgspec

from spanway import exactjson
from spanway.abandoning import checkpoint
from spanway.config.sources import Mask
from spanway.echoes import HIDDEN, Echo
from spanway.policy.masking import detection
from spanway.policy.masking.fields import Fields, Trail
from spanway.tables import is_table

_fields = lru_cache(maxsize=256)(Fields)
_MOST_ECHOES = 200
_ECHO_LENGTHS = range(5, 500)


class Masker:
    """One use of a mask. `found` collects the entries and detectors that struck something."""

    def __init__(self, mask: Mask) -> None:
        self.fields = _fields(mask.fields) if any(mask.fields) else None
        self._detect = mask.detect
        self.found: set[str] = set()
        self._hidden: set[str] = set()

    def could_change(self, json: str) -> bool:
        """False when a glance at the text shows that parsing it would be wasted."""
        return bool(self._detect) or "\\u" in json or "\\/" in json or bool(self.fields and self.fields.mentioned(json))

    def enter(self, trail: Trail, name: str) -> Trail | None:
        """The trail inside the member `name`, or None if that member is masked."""
        checkpoint()
        if not self.fields:
            return trail
        trail, entry = self.fields.enter(trail, name)
        if entry is None:
            return trail
        self.found.add(entry)
        return None

    def member(self, name: str, value: Any, trail: Trail = ()) -> Any:
        inside = self.enter(trail, name)
        if inside is not None:
            return self.value(value, inside, name)
        if isinstance(value, str | int) and len(self._hidden) < _MOST_ECHOES and len(str(value)) in _ECHO_LENGTHS:
            self._hidden.add(str(value))
        return HIDDEN

    def remark(self, text: str) -> str:
        """Mask what is said about a reply, such as its Location, which may repeat a value that was masked in it."""
        for value in sorted(self._hidden, key=len, reverse=True):
            text = Echo(value, anywhere=True).strike(text)
        return self.string(text)

    def value(self, value: Any, trail: Trail = (), name: str = "") -> Any:
        checkpoint()
        if isinstance(value, str):
            return self.string(value, trail, name)
        if isinstance(value, dict):
            return self._table(value, trail) if is_table(value) else self._object(value, trail)
        if isinstance(value, list | tuple):
            return [self.value(item, trail, name) for item in value]
        if isinstance(value, int) and 1_000_000 <= value < 10**19:
            return value if self.detected(str(value), name) == str(value) else HIDDEN
        if isinstance(value, msgspec.Raw):
            return self.value(exactjson.loads(bytes(value)), trail, name)
        return value

    def string(self, text: str, trail: Trail = (), name: str = "") -> str:
        if '"' in text and text.lstrip().startswith(("{", "[", '"')):
            try:
                inner = exactjson.loads(text)
            except ValueError:
                pass
            else:
                masked = self.value(inner, trail, name)
                # A repeated member hides its twin from the parser, so the text is kept only if it names no field.
                if masked != inner or (self.fields and self.fields.mentioned(text)):
                    return exactjson.dumps(masked)
                return self.detected(text, name)
        return self.detected(self.fields.strike(text, self.found) if self.fields else text, name)

    def detected(self, text: str, name: str = "") -> str:
        return detection.strike(text, self._detect, name, self.found) if self._detect else text

    def _object(self, members: dict[Any, Any], trail: Trail) -> dict[str, Any]:
        masked: dict[str, Any] = {}
        for name, value in members.items():
            shown = self.detected(str(name), "id")
            if shown in masked:
                shown = f"{shown} {len(masked) + 1}"
            masked[shown] = self.member(str(name), value, trail)
        return masked

    def _table(self, table: dict[str, Any], trail: Trail) -> dict[str, Any]:
        """A cell counts as a member that is named after its column."""
        columns = table["columns"]
        rows = [[self.member(*cell, trail) for cell in zip(columns, row, strict=True)] for row in table["rows"]]
        masked = self._object(table | {"rows": []}, trail)
        return masked if masked["rows"] == HIDDEN else masked | {"rows": rows}
