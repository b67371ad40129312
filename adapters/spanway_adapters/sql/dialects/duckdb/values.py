"""DuckDB's values as exact JSON. Those that Python's types would change are fetched as text."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from spanway_adapters.sql import values
from spanway_adapters.sql.rows import Reader

_INTERVAL_PART = re.compile(r"(-?\d+) (year|month|day)|(-?\d+:[\d:.]+)")
_MOMENTS = ("date", "timestamp", "timestamp with time zone", "timestamp_s", "timestamp_ms", "timestamp_ns")


def _interval(text: str) -> str:
    parts = _INTERVAL_PART.findall(text)
    counts = {unit: int(count) for count, unit, _ in parts if unit}
    seconds = sum((values.clock_seconds(clock) for *_, clock in parts if clock), Decimal())
    return values.duration(counts.get("year", 0) * 12 + counts.get("month", 0), counts.get("day", 0), seconds)


_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(_MOMENTS, values.moment),
    **dict.fromkeys(("time", "time_ns", "time with time zone"), values.clock),
    **dict.fromkeys(("float", "bignum"), values.number),
    "interval": _interval,
    "geometry": str,
}


def fetched(column: str, kind: Any, longest: int) -> str:
    """The SQL that fetches a column intact, but for what is past `longest` characters or bytes."""
    if kind.id in ("varchar", "blob"):
        return f"({column})[1:{longest}]"
    return f"cast({column} as {cast})" if (cast := _carrier(kind)) else column


def _carrier(kind: Any) -> str | None:
    """The type to cast a column to before it is fetched; None when it arrives intact as it is."""
    if kind.id in _FROM_TEXT:
        return "varchar"
    members = _members(kind)
    carriers = [_carrier(member) for _, member in members]
    if not any(carriers):
        return None
    written = [cast or str(member) for cast, (_, member) in zip(carriers, members, strict=True)]
    if kind.id == "struct":
        names = [name.replace('"', '""') for name, _ in members]
        written = [f'"{name}" {text}' for name, text in zip(names, written, strict=True)]
    return f"{written[0]}[]" if kind.id in ("list", "array") else f"{kind.id}({', '.join(written)})"


def reader_for(kind: Any, *, carried: bool = True) -> Reader:
    """`carried` says that the column was cast to its carrier."""
    if str(kind) == "JSON":
        return Reader(values.document)
    if carried and kind.id in _FROM_TEXT:
        return Reader(_FROM_TEXT[kind.id])
    reads = [_or_null(reader_for(member, carried=carried).read) for _, member in _members(kind)]
    match kind.id:
        case "list" | "array":
            return Reader(lambda items: [reads[0](item) for item in items])
        case "struct":
            return Reader(lambda held: {name: read(held[name]) for name, read in zip(held, reads, strict=True)})
        case "tuple":
            return Reader(lambda items: [read(item) for item, read in zip(items, reads, strict=True)])
        case "map" if not _members(_members(kind)[0][1]):
            return Reader(lambda held: {str(reads[0](key)): reads[1](item) for key, item in held.items()})
    return Reader(values.native, divisible=True)


def _members(kind: Any) -> list[tuple[str, Any]]:
    if kind.id in ("list", "array"):
        return list(kind.children[:1])
    return list(kind.children) if kind.id in ("struct", "tuple", "map") else []


def _or_null(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else read(value)
