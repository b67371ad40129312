"""Any other engine, through its SQLAlchemy dialect. Nothing here can make a session read-only."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeVar

import sqlalchemy
from sqlalchemy import exc, types
from sqlalchemy.engine import URL, Inspector, ObjectKind

from spanway import exactjson
from spanway.adapter import ConfigError
from spanway_adapters.sql import values
from spanway_adapters.sql.dialects.base import Catalog, Connection, Dialect, EngineError, Fault, Index
from spanway_adapters.sql.dialects.blocking import BlockingConnection, in_thread
from spanway_adapters.sql.rows import Bounds, Collector, Reader, Rows
from spanway_adapters.sql.schema import Column, ForeignKey, Relation, RelationKind, Schema, ValueKind
from spanway_adapters.sql.settings import DatabaseSettings
from spanway_adapters.sql.statement import Statement

T = TypeVar("T")

_ANY = Reader(values.native, divisible=True)
_SYSTEM_SCHEMAS = {"information_schema", "pg_catalog", "sys", "system"}
# An inspector has no cheap way to notice a changed column, so all is read again this often.
_REFLECT_SECONDS = 300
# Dates and times are left as `other`: engines differ in whether they take one as a string.
_KINDS: tuple[tuple[Any, ValueKind], ...] = (
    (types.Boolean, "boolean"),
    (types.Integer, "integer"),
    (types.Float, "float"),
    (types.Numeric, "decimal"),
    (types.Enum, "enum"),
    (types.String, "text"),
    ((types.LargeBinary, types.BINARY, types.VARBINARY), "binary"),
    (types.JSON, "json"),
)


class GenericConnection(BlockingConnection):
    _driver: sqlalchemy.Connection

    def __init__(self, url: URL, *, writes: bool) -> None:
        super().__init__()
        self._url, self._writes = url, writes

    def _open(self) -> None:
        try:
            engine = sqlalchemy.create_engine(self._url, poolclass=sqlalchemy.NullPool, hide_parameters=True)
            self._driver = engine.connect()
        except exc.SQLAlchemyError as error:
            raise EngineError("unreachable", _message(error)) from None
        self._raw = self._driver.connection.dbapi_connection

    def _run(self, statement: Statement, bounds: Bounds) -> Rows:
        numbers = {name: f"p{at}" for at, name in enumerate(dict.fromkeys(statement.names))}
        escaped = Statement(tuple(piece.replace(":", "\\:") for piece in statement.pieces), statement.names)
        sql = sqlalchemy.text(escaped.joined(f":{numbers[name]}" for name in statement.names))
        parameters = {number: _bindable(statement.values[name]) for name, number in numbers.items()}
        options = {"stream_results": not self._writes}
        with self._step(), self._driver.execute(sql, parameters, execution_options=options) as result:
            if not result.returns_rows:
                return Rows(affected=result.rowcount)
            columns, collector, count = list(result.keys()), Collector(bounds), 0
            for cells in result:
                count += 1
                if not collector.add(cells) and not self._writes:
                    break
            return collector.finish(columns, [_ANY] * len(columns), count)

    async def control(self, step: Literal["BEGIN", "COMMIT", "ROLLBACK"]) -> None:
        await self.use(lambda driver: getattr(driver, step.lower())())

    async def use(self, job: Callable[[sqlalchemy.Connection], T]) -> T:
        def work() -> T:
            with self._step():
                return job(self._driver)

        return await self.call(work)

    @contextlib.contextmanager
    def _step(self) -> Iterator[None]:
        try:
            try:
                yield
            finally:
                if not self._writes:
                    self._driver.rollback()
        except exc.SQLAlchemyError as error:
            self.usable = self.usable and not self._driver.invalidated
            invalid = isinstance(error, exc.ProgrammingError | exc.DataError | exc.IntegrityError)
            fault: Fault = "bad value" if invalid else "other"
            raise EngineError(fault if self.usable else "lost", _message(error)) from None

    async def _interrupt(self) -> None:
        # The DB-API has no way to cancel, but these are the names that drivers give it.
        if stop := getattr(self._raw, "cancel", None) or getattr(self._raw, "interrupt", None):
            self.usable = False
            with contextlib.suppress(Exception):
                await in_thread(stop)

    def _close(self) -> None:
        self._driver.close()


def _bindable(value: Any) -> Any:
    if isinstance(value, list | dict):
        return exactjson.dumps(value)
    return values.unrounded(value) if isinstance(value, float) else value


def _message(error: exc.SQLAlchemyError) -> str:
    return str(getattr(error, "orig", None) or error).strip().partition("\n")[0]


class InspectedCatalog(Catalog):
    async def outline(self, connection: Connection) -> Schema:
        return await _inspected(connection, partial(_schema, complete=False))

    async def schema(self, connection: Connection) -> Schema:
        return await _inspected(connection, partial(_schema, complete=True))

    async def fingerprint(self, connection: Connection) -> object:
        return await _inspected(connection, _names), time.monotonic() // _REFLECT_SECONDS

    async def indexes(self, connection: Connection, relation: Relation) -> Sequence[Index]:
        ask = partial(Inspector.get_indexes, table_name=relation.name, schema=relation.schema or None)
        return [
            Index(one["name"] or "", bool(one["unique"]), tuple(name or "(expression)" for name in one["column_names"]))
            for one in await _inspected(connection, lambda inspector: _optional(ask, inspector)) or ()
        ]


async def _inspected(connection: Connection, ask: Callable[[Inspector], T]) -> T:
    assert isinstance(connection, GenericConnection)
    return await connection.use(lambda driver: ask(sqlalchemy.inspect(driver)))


def _optional(ask: Callable[[Inspector], T], inspector: Inspector) -> T | None:
    try:
        return ask(inspector)
    except NotImplementedError:
        return None


def _names(inspector: Inspector) -> dict[tuple[str, str], RelationKind]:
    default = inspector.default_schema_name or ""
    others = [
        name for name in _optional(Inspector.get_schema_names, inspector) or () if name.lower() not in _SYSTEM_SCHEMAS
    ]
    names: dict[tuple[str, str], RelationKind] = {}
    for schema in dict.fromkeys([default, *others]):
        names |= {(schema, name): "table" for name in sorted(inspector.get_table_names(schema or None))}
        views = _optional(partial(Inspector.get_view_names, schema=schema or None), inspector) or ()
        names |= {(schema, name): "view" for name in sorted(views)}
    return names


def _schema(inspector: Inspector, complete: bool) -> Schema:
    default, names = inspector.default_schema_name or "", _names(inspector)
    details: dict[tuple[str, str], Mapping[str, Any]] = {}
    for schema in dict.fromkeys(schema for schema, _ in names) if complete else ():
        details |= _details(inspector, schema)
    relations = {
        (schema, name): Relation(
            schema, name, name if schema == default else f"{schema}.{name}", kind, **details.get((schema, name), {})
        )
        for (schema, name), kind in names.items()
    }
    return Schema(inspector.engine.url.database or "", (default,), relations, complete=complete)


def _details(inspector: Inspector, schema: str) -> dict[tuple[str, str], Mapping[str, Any]]:
    def every(ask: Callable[..., Any]) -> Any:
        return _optional(partial(ask, schema=schema or None, kind=ObjectKind.ANY), inspector) or {}

    primary, foreign = every(Inspector.get_multi_pk_constraint), every(Inspector.get_multi_foreign_keys)
    comments = every(Inspector.get_multi_table_comment)
    return {
        (schema, key[1]): {
            "comment": comments.get(key, {}).get("text") or "",
            "columns": tuple(map(_column, columns)),
            "primary_key": tuple(primary.get(key, {}).get("constrained_columns") or ()),
            "foreign_keys": tuple(_foreign_key(one, schema) for one in foreign.get(key, ())),
        }
        for key, columns in every(Inspector.get_multi_columns).items()
    }


def _column(found: Mapping[str, Any]) -> Column:
    declared = found["type"]
    return Column(
        found["name"],
        type(declared).__name__.lower(),
        next((kind for classes, kind in _KINDS if isinstance(declared, classes)), "other"),
        nullable=found.get("nullable", True),
        default="identity" if found.get("identity") else found.get("default"),
        generated="computed" in found,
        comment=found.get("comment") or "",
        choices=tuple(getattr(declared, "enums", ())),
    )


def _foreign_key(found: Mapping[str, Any], schema: str) -> ForeignKey:
    target = found["referred_schema"] or schema, found["referred_table"]
    return ForeignKey(tuple(found["constrained_columns"]), target, tuple(found["referred_columns"]))


class Generic(Dialect):
    catalog = InspectedCatalog()
    read_only_session = False

    def __init__(self, url: URL, tls: Mapping[str, str], settings: DatabaseSettings) -> None:
        super().__init__(url, tls, settings)
        self.name = self.title = url.drivername.partition("+")[0]
        try:
            kind = url.get_dialect()
        except exc.NoSuchModuleError:
            hint = f"Check the spelling, or install its dialect, often with: pip install sqlalchemy-{self.name}"
            raise ConfigError(f'SQLAlchemy knows no "{url.drivername}".', hint, at=("database",)) from None
        if kind.is_async:
            raise ConfigError(f"{url.drivername} is an asyncio driver.", "Name a blocking one.", at=("database",))
        kind.import_dbapi()
        make: Callable[..., sqlalchemy.Dialect] = kind
        self.compiler = make(paramstyle="named")

    async def connect(self, url: URL, *, writes: bool) -> Connection:
        return await GenericConnection(url, writes=writes).opened()


DIALECT = Generic
