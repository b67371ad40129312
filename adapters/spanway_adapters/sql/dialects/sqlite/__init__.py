"""SQLite."""

from pathlib import Path

from sqlalchemy.dialects.sqlite.base import SQLiteDialect
from sqlalchemy.engine import URL

from spanway_adapters.sql.dialects.base import Connection, Dialect
from spanway_adapters.sql.dialects.sqlite.catalog import SqliteCatalog
from spanway_adapters.sql.dialects.sqlite.connection import SqliteConnection


def _compiler() -> SQLiteDialect:
    """Quotes with backticks, since SQLite takes a name in double quotes that is no column for a string."""
    compiler = SQLiteDialect(paramstyle="named")
    compiler.identifier_preparer = compiler.preparer(compiler, initial_quote="`", escape_quote="`")
    return compiler


class Sqlite(Dialect):
    name = "sqlite"
    title = "SQLite"
    catalog = SqliteCatalog()
    compiler = _compiler()
    explain = "EXPLAIN QUERY PLAN "
    takes_login = False
    loosely_typed = True

    async def connect(self, url: URL, *, writes: bool) -> Connection:
        mode = "rw" if writes and url.query.get("mode") != "ro" else "ro"
        immutable = "&immutable=1" if url.query.get("immutable") in ("1", "true") else ""
        return await SqliteConnection(Path(url.database or ""), f"mode={mode}{immutable}", writes=writes).opened()


DIALECT = Sqlite
