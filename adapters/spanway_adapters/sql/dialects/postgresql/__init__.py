"""PostgreSQL."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import psycopg
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.engine import URL

from spanway_adapters.sql.dialects.base import CONNECT_SECONDS, Connection, Dialect, EngineError
from spanway_adapters.sql.dialects.blocking import in_thread
from spanway_adapters.sql.dialects.postgresql.catalog import PostgresCatalog
from spanway_adapters.sql.dialects.postgresql.connection import PostgresConnection
from spanway_adapters.sql.schema import Column

_TLS_OPTIONS = {"ca": "sslrootcert", "cert": "sslcert", "key": "sslkey"}
_DEFAULTS = {"application_name": "spanway", "connect_timeout": CONNECT_SECONDS, "keepalives_idle": 30}
_REFUSED_LOGIN = ("authentication failed", "no password supplied", 'role "', "pg_hba.conf")

# The guard reads strings as the standard does, and the value readers expect these formats.
# Compiling pays only where an estimate is true, and under a row rule it is made up.
_SESSION = """
    set standard_conforming_strings = on; set datestyle = 'ISO'; set intervalstyle = iso_8601;
    set bytea_output = hex; set extra_float_digits = 3; set client_min_messages = error; set jit = off;
    set statement_timeout = {backstop}; set idle_in_transaction_session_timeout = {backstop}
"""
_NOTICE_A_DEAD_CLIENT = "set client_connection_check_interval = 1000"


class Postgres(Dialect):
    name = "postgresql"
    title = "PostgreSQL"
    catalog = PostgresCatalog()
    compiler = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    # With a list of options given, the statement cannot bring one of its own, such as ANALYZE.
    explain = "EXPLAIN (FORMAT TEXT) "
    takes_tls = True
    lowers_names = True

    async def connect(self, url: URL, *, writes: bool) -> Connection:
        return PostgresConnection(await in_thread(partial(self._connect, url)), writes=writes)

    def compared_as(self, column: Column) -> str:
        return "jsonb" if column.kind == "json" else ""

    def _options(self, url: URL) -> Mapping[str, Any]:
        _, given = PGDialect_psycopg().create_connect_args(url)  # type: ignore[no-untyped-call]
        tls = {_TLS_OPTIONS[key]: path for key, path in self.tls.items()}
        if tls and not str(given.get("sslmode")).startswith("verify"):
            tls["sslmode"] = "verify-full" if "ca" in self.tls else "require"
        return {**_DEFAULTS, **given, **tls, "client_encoding": "UTF8"}

    def _connect(self, url: URL) -> psycopg.Connection[Any]:
        try:
            driver = psycopg.connect(autocommit=True, **self._options(url))
        except psycopg.Error as error:
            reason = str(error).strip().splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
            refused = any(sign in reason for sign in _REFUSED_LOGIN)
            raise EngineError("login" if refused else "unreachable", reason) from None
        try:
            driver.execute(_SESSION.format(backstop=int(self.backstop_seconds * 1000)).encode())
        except psycopg.Error as error:
            driver.close()
            raise EngineError("unreachable", str(error)) from None
        driver.pgconn.exec_(_NOTICE_A_DEAD_CLIENT.encode())  # Fails harmlessly before version 14, and on Windows.
        return driver


DIALECT = Postgres
