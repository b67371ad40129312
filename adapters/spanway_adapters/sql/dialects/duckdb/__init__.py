"""DuckDB."""

from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.engine import URL

from spanway_adapters.sql.dialects.base import Connection, Dialect
from spanway_adapters.sql.dialects.duckdb.catalog import DuckDbCatalog
from spanway_adapters.sql.dialects.duckdb.connection import DuckDbConnection


class DuckDb(Dialect):
    name = "duckdb"
    title = "DuckDB"
    catalog = DuckDbCatalog()
    compiler = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    explain = "EXPLAIN (FORMAT YAML) "
    takes_login = False

    async def connect(self, url: URL, *, writes: bool) -> Connection:
        return await DuckDbConnection(url.database or "", may_write=self.may_write, writes=writes).opened()


DIALECT = DuckDb
