"""Cuts a value down to a number of bytes by its structure, so that what is left is still JSON of the same shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from spanway import exactjson
from spanway.abandoning import checkpoint
from spanway.errors import CallError
from spanway.tables import is_table

Path = tuple[str | int, ...]
ELLIPSIS = "…"
_LEAST_SHARE = 48
"""Below this a member is not worth showing, so later members are left out to make room for earlier ones."""
_DEEPEST = 32
_MARK = len(exactjson.encode(ELLIPSIS))


@dataclass(frozen=True, slots=True)
class Cut:
    path: Path
    unit: Literal["items", "rows", "members", "characters"]
    kept: int
    total: int


def fit(value: Any, budget: int) -> tuple[Any, list[Cut]]:
    """`value` in at most `budget` bytes of JSON, and what was cut, outermost first.

    A list loses its last items, and an item is cut only when it is the first and does not fit alone. The large members
    of an object share what the small ones leave. A table keeps every column, and every cell of a row that it keeps.
    """
    cutter = _Cutter()
    fitted = cutter.table(value, budget) if is_table(value) else cutter.fit(value, budget, ())
    return fitted, cutter.cuts


def fit_text(text: str, budget: int) -> str:
    """The start of `text`, up to the end of a line if one is near."""
    kept = text[:budget].encode(errors="replace")[:budget].decode(errors="ignore")
    line_end = kept.rfind("\n") + 1
    return kept[:line_end] if len(kept) < len(text) and line_end > len(kept) // 2 else kept


class _Cutter:
    def __init__(self) -> None:
        self.cuts: list[Cut] = []

    def fit(self, value: Any, budget: int, path: Path) -> Any:
        if _size(value) <= budget:
            return value
        if isinstance(value, str):
            return self._string(value, budget, path)
        if isinstance(value, list | dict) and len(path) < _DEEPEST and budget > 2 * _MARK:
            return self._list(value, budget, path) if isinstance(value, list) else self._object(value, budget, path)
        self.cuts.append(Cut(path, "characters", 0, _size(value)))
        return ELLIPSIS

    def table(self, table: dict[str, Any], budget: int) -> dict[str, Any]:
        rows = table["rows"]
        room = budget - _size(table | {"rows": []}) + 2
        count = _leading(rows, room)
        if room < 2 or (rows and not count and sum(min(_size(cell), _MARK) + 1 for cell in rows[0]) + 3 > room):
            raise CallError("too_large", f"Not even one row fits in {budget} bytes.", "Ask for fewer columns.")
        if max(count, 1) < len(rows):
            self.cuts.append(Cut(("rows",), "rows", max(count, 1), len(rows)))
        if count or not rows:
            return table | {"rows": rows[:count]}
        cells = self._share(list(enumerate(rows[0])), room - 3 - len(rows[0]), ("rows", 0))
        return table | {"rows": [cells]}

    def _string(self, text: str, budget: int, path: Path) -> str:
        low, high = 0, min(len(text), budget)
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if _size(text[:middle] + ELLIPSIS) <= budget else (low, middle - 1)
        self.cuts.append(Cut(path, "characters", low, len(text)))
        return text[:low] + ELLIPSIS

    def _list(self, items: list[Any], budget: int, path: Path) -> list[Any]:
        count = _leading(items, budget)
        if max(count, 1) < len(items):
            self.cuts.append(Cut(path, "items", max(count, 1), len(items)))
        return items[:count] or [self.fit(items[0], budget - 2, (*path, 0))]

    def _object(self, members: dict[str, Any], budget: int, path: Path) -> dict[str, Any]:
        # An object with very many members is a collection by name, whose members are better whole than all cut short.
        least = _LEAST_SHARE if _least_size(members, _LEAST_SHARE, budget) <= budget else budget // 2
        kept: list[tuple[str, Any]] = []
        room, needed = budget - 1, 0
        for name, value in members.items():
            frame, share = _size(name) + 2, min(_size(value), least)
            if frame + needed + share > room:
                break
            kept.append((name, value))
            room, needed = room - frame, needed + share
        if len(kept) < len(members):
            self.cuts.append(Cut(path, "members", len(kept), len(members)))
        return dict(zip((name for name, _ in kept), self._share(kept, room, path), strict=True))

    def _share(self, parts: Sequence[tuple[str | int, Any]], room: int, path: Path) -> list[Any]:
        """Fit the smallest first, each into an equal share of the room that is left."""
        fitted = [value for _, value in parts]
        for done, index in enumerate(sorted(range(len(parts)), key=lambda index: _size(fitted[index]))):
            fitted[index] = self.fit(fitted[index], room // (len(parts) - done), (*path, parts[index][0]))
            room -= _size(fitted[index])
        return fitted


def _leading(items: Sequence[Any], budget: int) -> int:
    """How many of `items` fit whole in a list of `budget` bytes."""
    used = 1
    for count, item in enumerate(items):
        used += _size(item) + 1
        if used > budget:
            return count
    return len(items)


def _least_size(members: dict[str, Any], share: int, enough: int) -> int:
    """The size of an object whose members are all cut to `share`, counted no further than `enough`."""
    used = 1
    for name, value in members.items():
        used += _size(name) + 2 + min(_size(value), share)
        if used > enough:
            break
    return used


def _size(value: Any) -> int:
    checkpoint()
    return len(exactjson.encode(value))
