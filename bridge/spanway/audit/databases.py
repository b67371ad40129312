"""All that differs between SQLite and PostgreSQL."""

import contextlib
import itertools
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, make_url
from sqlalchemy.exc import SQLAlchemyError

from spanway.audit.chain import Link
from spanway.audit.location import Location
from spanway.audit.tables import calls
from spanway.errors import ConfigError, SpanwayError
from spanway.redaction import scrub


class StoreError(SpanwayError):
    """The store cannot be reached, read or written just now."""


class Database(ABC):
    engine: Engine
    begin_reading: str
    """Starts a transaction that sees one moment."""
    begin_writing: str
    """Starts a transaction that takes turns with those of other processes."""

    def __init__(self, location: Location) -> None:
        self.location = location

    def exists(self) -> bool:
        return True

    @abstractmethod
    def prepare(self) -> None:
        """Make it fit to be written to."""

    @abstractmethod
    def insert(self, connection: Connection, links: Sequence[Link]) -> None:
        """Add rows to `calls` the quickest way there is."""

    def reading(self) -> contextlib.AbstractContextManager[Connection]:
        return self._transaction(self.begin_reading)

    def writing(self) -> contextlib.AbstractContextManager[Connection]:
        return self._transaction(self.begin_writing)

    def close(self) -> None:
        self.engine.dispose()

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._explained(), self.engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:  # The reader of our output has gone, which is no fault of the store.
            raise
        except (SQLAlchemyError, OSError, self.engine.dialect.loaded_dbapi.Error) as error:
            cause = scrub(str(getattr(error, "orig", None) or error)).partition("\n")[0].rstrip(".")
            message = f"Cannot use the audit store at {self.location}: {cause}."
            raise StoreError(message, "Check audit.url, and that Spanway may write there.") from error


class Sqlite(Database):
    begin_reading = "begin"
    begin_writing = "begin immediate"

    # A statement for each row would hand the interpreter lock back and forth with the event loop for each row.
    _ROWS_A_STATEMENT = 50
    _ROW = f"({','.join('?' * len(calls.c))})"

    def __init__(self, location: Location, path: Path) -> None:
        super().__init__(location)
        self._path = path
        self.engine = create_engine(URL.create("sqlite", database=str(path)), creator=self._connect)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=4, isolation_level=None, check_same_thread=False)
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.execute("pragma synchronous = full")
        return connection

    def exists(self) -> bool:
        with self._explained():
            return self._path.exists()

    def prepare(self) -> None:
        with self._explained():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                self._path.touch(mode=0o600, exist_ok=False)
            with self.engine.connect() as connection:
                connection.exec_driver_sql("pragma journal_mode = wal")

    def insert(self, connection: Connection, links: Sequence[Link]) -> None:
        driver: Any = connection.connection.driver_connection
        for start in range(0, len(links), self._ROWS_A_STATEMENT):
            rows = links[start : start + self._ROWS_A_STATEMENT]
            values = ",".join([self._ROW] * len(rows))
            driver.execute(f"insert into calls values {values}", tuple(itertools.chain.from_iterable(rows)))


class Postgres(Database):
    begin_reading = "set transaction isolation level repeatable read, read only"
    # The lock's number spells "spanway". The time limit frees it if its holder freezes or is cut off.
    begin_writing = (
        "set transaction isolation level read committed; set local idle_in_transaction_session_timeout = '10s'; "
        "select pg_advisory_xact_lock(x'7370616e776179'::bigint)"
    )

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        try:
            url = make_url(location.url).set(drivername="postgresql+psycopg")
        except (SQLAlchemyError, ValueError):
            hint = "Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
            raise ConfigError("audit.url is not a valid URL.", hint, at=("audit", "url")) from None
        defaults = {"connect_timeout": "5", "tcp_user_timeout": "15000", "application_name": "spanway audit"}
        self.engine = create_engine(
            url.set(query={**defaults, **url.query}),
            client_encoding="utf8",
            connect_args={"prepare_threshold": None},
            pool_pre_ping=True,
        )

    def prepare(self) -> None:
        with self.reading() as connection:
            encoding = connection.exec_driver_sql("show server_encoding").scalar()
        if encoding not in ("UTF8", "SQL_ASCII"):
            message = f"The audit database has the encoding {encoding}, which cannot hold every record."
            raise ConfigError(message, "Create it with ENCODING 'UTF8'.", at=("audit", "url"))

    def insert(self, connection: Connection, links: Sequence[Link]) -> None:
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy("copy calls from stdin") as copy:
            for link in links:
                copy.write_row(link)


def open_database(location: Location) -> Database:
    return Sqlite(location, location.path) if location.path else Postgres(location)
