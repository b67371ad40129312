"""Databases as MCP tools.

A call is drafted by a module of `tools`, passes the `gate`, and is run by `database` on a pooled connection.
What differs between engines is in `dialects`.
"""

import re
from pathlib import Path
from typing import Any

from spanway.adapter import Adapter, Plugin, Source
from spanway_adapters.sql.files import engine_of_file
from spanway_adapters.sql.settings import DatabaseSettings

__all__ = ["plugin"]

_DATABASE_URL = re.compile(r"(?!https?:|file:)[\w+]{2,}://", re.IGNORECASE)


def _open(source: Source[Any]) -> Adapter[Any]:
    from spanway_adapters.sql.adapter import SqlAdapter  # Serving an API should not cost the import of SQLAlchemy.

    return SqlAdapter(source)


def _recognises(source: str) -> int:
    if "://" in source:
        return 90 if _DATABASE_URL.match(source) else 0
    return 90 if engine_of_file(Path(source).expanduser()) else 0


plugin = Plugin(settings=DatabaseSettings, open=_open, lone_name="db", recognises=_recognises)
