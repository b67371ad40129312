"""What every engine provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from sqlalchemy import engine as sqlalchemy

from spanway_adapters.sql.rows import UNBOUNDED, Bounds, Rows
from spanway_adapters.sql.schema import Column, Relation, Schema
from spanway_adapters.sql.settings import DatabaseSettings
from spanway_adapters.sql.statement import Statement

Fault = Literal[
    "unreachable", "login", "lost", "busy", "timeout", "denied", "too large", "other",
    "no table", "no column", "malformed", "mistyped", "bad value",
]  # fmt: skip
Power = Literal["write", "administer"]

CONNECT_SECONDS = 10
STOP_SECONDS = 3.0
"""How long a statement has to stop before its connection is given up."""

_PLAIN_NAME = re.compile(r"[^\W\d]\w*")


class EngineError(Exception):
    """A driver's error, sorted into a kind that every engine shares."""

    def __init__(self, fault: Fault, message: str, *, name: str = "", hint: str = "", detail: str = "") -> None:
        super().__init__(message)
        self.fault = fault
        self.message = message
        self.name = name
        """The table or column that was not found."""
        self.hint = hint
        self.detail = detail
        """More from the engine, which may quote a row or the plan."""
        self.may_quote_a_row = fault in ("bad value", "other")
        """Whether its message may come of the data, and not of the statement's text alone."""


class RestartError(Exception):
    """A statement failed before it ran, and the connection has learnt how to send it. Begin the transaction anew."""


class IncompleteRollbackError(Exception):
    """A rollback left changes behind, in a table without transactions."""


class Connection(ABC):
    """One session, for reads or for writes. It serves one call at a time."""

    usable = True
    """False once it is in a state that the next call must not inherit."""
    locks_at_begin: ClassVar[bool] = False
    """A write holds the whole database from its start, and once it has changed much it shuts readers out too."""

    def is_orphaned(self) -> bool:
        """Whether its address now leads to another database."""
        return False

    @abstractmethod
    async def run(self, statement: Statement, bounds: Bounds = UNBOUNDED) -> Rows:
        """Run one statement, or raise EngineError. Cancelling the task stops the statement in the database."""

    async def control(self, step: Literal["BEGIN", "COMMIT", "ROLLBACK"]) -> None:
        await self.run(Statement((step,)))

    async def begin_snapshot(self, *, updates: bool) -> None:
        """Begin a transaction in which all statements see the same rows, but for its own changes."""
        await self.control("BEGIN")

    @abstractmethod
    def close(self) -> None:
        """Start closing, without blocking."""

    async def closed(self) -> None:
        """Wait for `close` to finish."""
        return


@dataclass(frozen=True, slots=True)
class Index:
    name: str
    unique: bool
    columns: tuple[str, ...]


class Catalog(ABC):
    """Asks an engine about itself."""

    @abstractmethod
    async def outline(self, connection: Connection) -> Schema:
        """The relations without their columns and keys."""

    @abstractmethod
    async def schema(self, connection: Connection) -> Schema: ...

    @abstractmethod
    async def fingerprint(self, connection: Connection) -> object:
        """A value that is cheap to get and changes when the schema does."""

    @abstractmethod
    async def indexes(self, connection: Connection, relation: Relation) -> Sequence[Index]:
        """Apart from the primary key's."""

    async def estimate(self, connection: Connection, relation: Relation) -> int | None:
        """The number of rows, from the engine's statistics."""
        return None

    async def settings(self, connection: Connection) -> Mapping[str, str]:
        """Those of the session that can differ by account and change what a statement means."""
        return {}

    async def powers(self, connection: Connection) -> Mapping[Power, str]:
        """What the account may do beyond reading, each in words that follow `can`."""
        return {}


class Dialect(ABC):
    """One engine, at one address."""

    name: str
    title: str
    catalog: Catalog
    compiler: sqlalchemy.Dialect
    """Writes the SQL of the table tools, with :name placeholders."""

    explain: ClassVar[str] = ""
    """What turns a query into a request for its plan."""
    read_only_session: ClassVar[bool] = True
    takes_tls: ClassVar[bool] = False
    takes_login: ClassVar[bool] = True
    loosely_typed: ClassVar[bool] = False
    """Any column may hold any value."""
    lowers_names: ClassVar[bool] = False
    """A name with a capital has to be quoted."""

    def __init__(self, url: sqlalchemy.URL, tls: Mapping[str, str], settings: DatabaseSettings) -> None:
        self.url = url
        self.tls = tls
        self.may_write = settings.writes in ("confirm", "allow")
        # Deadlines are kept by cancelling. The server's own limit only ends what a killed bridge leaves behind.
        self.backstop_seconds = max(settings.limits.timeout + 5, 60)

    @abstractmethod
    async def connect(self, url: sqlalchemy.URL, *, writes: bool) -> Connection:
        """A session that cannot write unless `writes`. Raises EngineError."""

    def compared_as(self, column: Column) -> str:
        """The type to cast a value to, where the one that was read from the column would otherwise not equal it."""
        return ""

    def spell(self, name: str) -> str:
        """A name as a person would write it in SQL: quoted only where it must be."""
        preparer = self.compiler.identifier_preparer
        plain = _PLAIN_NAME.fullmatch(name) and name.lower() not in preparer.reserved_words
        if plain and not (self.lowers_names and name != name.lower()):
            return name
        return (
            preparer.initial_quote + name.replace(preparer.final_quote, preparer.final_quote * 2) + preparer.final_quote
        )
