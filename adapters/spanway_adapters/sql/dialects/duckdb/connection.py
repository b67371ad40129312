"""A DuckDB session, cut off from files, extensions and its own settings."""

import contextlib
import re
from decimal import Decimal
from typing import Any

import duckdb

from spanway import exactjson
from spanway_adapters.sql.dialects.base import EngineError, Fault
from spanway_adapters.sql.dialects.blocking import BlockingConnection
from spanway_adapters.sql.dialects.duckdb.values import fetched, reader_for
from spanway_adapters.sql.guard.grammars import ODD_SPACES
from spanway_adapters.sql.rows import Bounds, Collector, Rows
from spanway_adapters.sql.statement import Statement
from spanway_adapters.sql.values import fixed_point, unrounded

LOCKED_DOWN: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # It drops a condition that a column's least and greatest value rule out, and those may be a hidden row's.
    "disabled_optimizers": "statistics_propagation",
    "lock_configuration": True,
}
_MOST_DIGITS = 38
_QUERIES = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)  # A PIVOT is several steps.

_FAULTS: tuple[tuple[type[Exception] | tuple[type[Exception], ...], Fault], ...] = (
    (duckdb.PermissionException, "denied"),
    (duckdb.TransactionException, "busy"),
    (duckdb.OutOfMemoryException, "too large"),
    ((duckdb.FatalException, duckdb.InternalException, duckdb.ConnectionException), "lost"),
    ((duckdb.ParserException, duckdb.CatalogException), "malformed"),
    ((duckdb.BinderException,), "mistyped"),
    ((duckdb.ProgrammingError, duckdb.DataError, duckdb.IntegrityError, duckdb.NotSupportedError), "bad value"),
)
_ODD_SPACE = re.compile(f"[{ODD_SPACES}]")
_ODD_QUOTE = re.compile(r"\\'|\$(?![0-9])[\w\x80-\U0010ffff]*+\$")
_BAD_COMMIT = re.compile(r"""Failed to commit(?![^'"]*conflict)""", re.IGNORECASE)
_NO_TABLE = re.compile(r'Table with name "?(.*?)"? does not exist')
_NO_COLUMN = re.compile(r'(?:Referenced(?: update)? column|have a column (?:named|with name)) "?([^"\s]+)')


class DuckDbConnection(BlockingConnection):
    _driver: duckdb.DuckDBPyConnection

    def __init__(self, path: str, *, may_write: bool, writes: bool) -> None:
        super().__init__()
        self._path, self._may_write, self._writes = path, may_write, writes

    def _open(self) -> None:
        try:
            try:
                self._driver = duckdb.connect(self._path, read_only=not self._may_write, config=LOCKED_DOWN)
            except duckdb.ConnectionException:
                # A process opens a file in one mode, and another source or an older config chose the other.
                # A read is as safe in either, but its connection must not keep the file in that mode.
                if self._writes:
                    raise EngineError("unreachable", "another source has the file open for reading only") from None
                self.usable = False
                self._driver = duckdb.connect(self._path, read_only=self._may_write, config=LOCKED_DOWN)
        except duckdb.Error as error:
            raise EngineError("unreachable", str(error).splitlines()[0]) from None

    def _run(self, statement: Statement, bounds: Bounds) -> Rows:
        numbers = {name: f"${at}" for at, name in enumerate(dict.fromkeys(statement.names), 1)}
        sql = statement.joined(numbers[name] for name in statement.names)
        _check_spaces(sql)
        parameters = [_bindable(statement.values[name]) for name in numbers]
        try:
            parsed = self._driver.extract_statements(sql)
            if len(parsed) != 1:
                raise EngineError("denied", "Only one statement may be sent.")
            if self._writes:
                return self._write(sql, parameters, bounds)
            return self._read(sql, parameters, bounds, is_query=parsed[0].type in _QUERIES)
        except duckdb.Error as error:
            failure = _translated(error, writes=self._writes)
            self.usable = self.usable and failure.fault != "lost"
            raise failure from None

    def _read(self, sql: str, parameters: list[Any], bounds: Bounds, *, is_query: bool) -> Rows:
        driver, collector = self._driver, Collector(bounds)
        try:
            driver.execute("BEGIN TRANSACTION READ ONLY").fetchall()
            if is_query:
                described = driver.sql(sql, params=parameters).description  # Binds it, and runs nothing.
                cells = [fetched(f"#{at}", kind, bounds.cell + 1) for at, (_, kind, *_) in enumerate(described, 1)]
                driver.execute(f"select {', '.join(cells)} from (\n{sql}\n)", parameters)
            else:
                described = driver.execute(sql, parameters).description or []
            while (row := driver.fetchone()) is not None and collector.add(row):
                pass
        finally:
            self._end_read()
        readers = [reader_for(kind, carried=is_query) for _, kind, *_ in described]
        return collector.finish([name for name, *_ in described], readers)

    def _end_read(self) -> None:
        try:
            self._driver.abort()
            self._driver.execute("ROLLBACK").fetchall()
        except duckdb.Error:
            self.usable = False

    def _write(self, sql: str, parameters: list[Any], bounds: Bounds) -> Rows:
        driver, collector, count = self._driver, Collector(bounds), 0
        described = driver.execute(sql, parameters).description or []
        while (cells := driver.fetchone()) is not None:
            collector.add(cells)
            count += 1
        if driver.rowcount >= 0:
            return Rows(affected=driver.rowcount)
        readers = [reader_for(column[1], carried=False) for column in described]
        return collector.finish([column[0] for column in described], readers, count)

    async def _interrupt(self) -> None:
        with contextlib.suppress(duckdb.Error):
            self._driver.interrupt()

    def _close(self) -> None:
        self._driver.close()


def _check_spaces(sql: str) -> None:
    """DuckDB first makes such spaces plain outside quotes, and can lose track of where those are.

    It would then change a name that the guard has checked, or a string in a row rule.
    """
    if not sql.isascii() and (space := _ODD_SPACE.search(sql)) and _ODD_QUOTE.search(sql):
        message = f"DuckDB can misread U+{ord(space[0]):04X} in a statement that also holds \\' or a $$ quote."
        raise EngineError("malformed", message, hint="Give those texts in params, or quote them with plain quotes.")


def _bindable(value: Any) -> Any:
    if isinstance(value, float):
        written = fixed_point(value, _MOST_DIGITS)
        return Decimal(written) if written else unrounded(value)
    if isinstance(value, int) and abs(value) >= 10**_MOST_DIGITS:
        return str(value)
    if isinstance(value, list):
        return [_bindable(item) for item in value]
    return exactjson.dumps(value) if isinstance(value, dict) else value


def _translated(error: duckdb.Error, *, writes: bool) -> EngineError:
    """By its class before its words, since a message can quote a value that holds any words at all."""
    # The further lines suggest names, among them those of tables that the policy hides.
    message = str(error).partition("\n")[0]
    if isinstance(error, duckdb.BinderException | duckdb.CatalogException):
        if missing := _NO_TABLE.search(message):
            return EngineError("no table", message, name=missing[1])
        if missing := _NO_COLUMN.search(message):
            return EngineError("no column", message, name=missing[1])
    if isinstance(error, duckdb.TransactionException) and _BAD_COMMIT.search(message):
        return EngineError("bad value", message)  # An index is brought up to date only then.
    if not writes and "read-only mode" in message:
        return EngineError("denied", message)
    return EngineError(next((fault for kinds, fault in _FAULTS if isinstance(error, kinds)), "other"), message)
