"""Telling which engine a database file belongs to."""

import contextlib
from pathlib import Path

_SUFFIXES = {
    **dict.fromkeys((".db", ".db3", ".sqlite", ".sqlite3"), "sqlite"),
    **dict.fromkeys((".ddb", ".duckdb"), "duckdb"),
}
_seen: dict[tuple[Path, int], str] = {}


def engine_of_file(path: Path) -> str | None:
    """By its first bytes, or failing that by its suffix."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file() and (engine := _by_content(path)):
            return engine
    return _SUFFIXES.get(path.suffix.lower())


def holds(path: Path, engine: str) -> bool:
    """Raises OSError. To SQLite an empty file is an empty database."""
    return _by_content(path) == engine or (engine == "sqlite" and not path.stat().st_size)


def _by_content(path: Path) -> str | None:
    # Closing a file drops every lock that this process holds on it, so a database is opened here only once.
    identity = path.resolve(), path.stat().st_ino
    if identity not in _seen:
        with path.open("rb") as file:
            head = file.read(16)
        if head == b"SQLite format 3\0":
            _seen[identity] = "sqlite"
        elif head[8:12] == b"DUCK":
            _seen[identity] = "duckdb"
    return _seen.get(identity)
