"""MySQL and MariaDB."""

import ssl
from functools import cached_property
from typing import Any

from sqlalchemy.dialects.mysql.base import MySQLDialect
from sqlalchemy.dialects.mysql.pymysql import MySQLDialect_pymysql
from sqlalchemy.engine import URL

from spanway_adapters.sql.dialects.base import CONNECT_SECONDS, Connection, Dialect, EngineError
from spanway_adapters.sql.dialects.mysql.catalog import MySqlCatalog
from spanway_adapters.sql.dialects.mysql.connection import MySqlConnection
from spanway_adapters.sql.schema import Column


class MySql(Dialect):
    name = "mysql"
    title = "MySQL"
    catalog = MySqlCatalog()
    compiler = MySQLDialect(paramstyle="named")
    explain = "EXPLAIN FORMAT=TRADITIONAL "
    takes_tls = True

    async def connect(self, url: URL, *, writes: bool) -> Connection:
        connection = await MySqlConnection(self._options(url), self.backstop_seconds, writes=writes).opened()
        # Either scheme reaches either server, so only the server can say which it is.
        self.name, self.title = ("mariadb", "MariaDB") if connection.is_mariadb else ("mysql", "MySQL")
        return connection

    def compared_as(self, column: Column) -> str:
        return "json" if column.kind == "json" else "float" if column.type.startswith("float") else ""

    def _options(self, url: URL) -> dict[str, Any]:
        _, given = MySQLDialect_pymysql().create_connect_args(url)
        if self.tls:
            given = {key: value for key, value in given.items() if not key.startswith("ssl")} | {
                "ssl": self._tls_context
            }
        return {"connect_timeout": CONNECT_SECONDS, **given}

    @cached_property
    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.tls.get("ca"))
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes itself fail this.
            if "cert" in self.tls:
                context.load_cert_chain(self.tls["cert"], self.tls.get("key"))
        except OSError as error:
            raise EngineError("unreachable", f"the files under tls cannot be used: {error}") from None
        return context


DIALECT = MySql
