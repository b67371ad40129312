"""A SQLite session, fenced in by the file's open mode and by an authorizer."""

import contextlib
import re
import sqlite3
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from spanway import exactjson
from spanway_adapters.sql import values
from spanway_adapters.sql.dialects.base import EngineError, Fault
from spanway_adapters.sql.dialects.blocking import BlockingConnection
from spanway_adapters.sql.rows import Bounds, Collector, HugeValueError, Reader, Rows
from spanway_adapters.sql.statement import Statement

# SQLite cannot be interrupted while it waits for a lock, so it waits briefly and is asked again.
_BUSY_STEP_SECONDS, _BUSY_SECONDS = 0.1, 5.0
_LONGEST_VALUE = 256_000_000
_ANY = Reader(values.native, divisible=True)

# Virtual tables prepare writes of their own when they are first read. The open mode is what stops those.
_ACTIONS = {
    *(sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE),
    *(sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE),
}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_PRAGMAS_ABOUT_A_NAME = {
    *("table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"),
    *("foreign_key_list", "foreign_key_check"),
}
_PRAGMAS_WITHOUT_A_VALUE = {
    *("application_id", "collation_list", "compile_options", "data_version", "database_list", "encoding"),
    *("foreign_keys", "freelist_count", "function_list", "journal_mode", "module_list", "page_count", "page_size"),
    *("schema_version", "user_version"),
}

_FAULTS: dict[int, Fault] = {
    sqlite3.SQLITE_ERROR: "malformed",
    **dict.fromkeys((sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH), "bad value"),
    **dict.fromkeys((sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM), "denied"),
    **dict.fromkeys((sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED), "busy"),
    **dict.fromkeys((sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB), "unreachable"),
    sqlite3.SQLITE_TOOBIG: "too large",
}
_QUOTED = re.compile(r"""'[^']*'|`[^`]*`|\[[^]]*]|"((?:[^"]|"")*)\"""")
_MISSING = re.compile(r"no such (table|column): (.*)|table .* has no (column) named (.*)", re.DOTALL)


class SqliteConnection(BlockingConnection):
    _driver: sqlite3.Connection
    locks_at_begin = True

    def __init__(self, path: Path, options: str, *, writes: bool) -> None:
        super().__init__()
        self._path, self._uri, self._writes = path, f"{path.as_uri()}?{options}", writes
        self._file = _identity(path)

    def is_orphaned(self) -> bool:
        return _identity(self._path) != self._file

    def _open(self) -> None:
        try:
            self._driver = sqlite3.connect(self._uri, uri=True, timeout=_BUSY_STEP_SECONDS, isolation_level=None)
            self._driver.execute("pragma foreign_keys = on" if self._writes else "pragma query_only = on")
        except sqlite3.Error as error:
            raise _translated(error) from None
        self._driver.set_authorizer(self._authorize)

    def _authorize(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_PRAGMA:
            name = (first or "").lower()
            allowed = name in _PRAGMAS_ABOUT_A_NAME or (second is None and name in _PRAGMAS_WITHOUT_A_VALUE)
        elif action == sqlite3.SQLITE_FUNCTION:
            allowed = second not in _UNSAFE_FUNCTIONS
        else:
            allowed = action in _ACTIONS or (self._writes and action == sqlite3.SQLITE_TRANSACTION)
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    def _run(self, statement: Statement, bounds: Bounds) -> Rows:
        # A hidden row could trip the lower limit, and the second attempt would show that it had.
        longest = _LONGEST_VALUE if self._writes or statement.governed else min(bounds.huge, _LONGEST_VALUE)
        self._driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
        kept = 4 * (bounds.cell + 1)  # Enough bytes for one character more than a cell keeps.
        self._driver.text_factory = lambda data: data[:kept].decode(errors="replace")
        if bounds.clipped_at_source:
            return self._clipped(statement, bounds)
        if statement.through_view:
            # Its triggers do the work, and SQLite leaves that out of a statement's count.
            before = self._driver.total_changes
            return replace(self._patiently(statement, bounds), affected=self._driver.total_changes - before)
        try:
            return self._patiently(statement, bounds)
        except EngineError as error:
            raise (HugeValueError() if error.fault == "too large" and longest < _LONGEST_VALUE else error) from None

    def _clipped(self, statement: Statement, bounds: Bounds) -> Rows:
        columns = self._patiently(statement.within("select * from (", ") limit 0"), bounds).columns
        names = [f"c{at}" for at in range(len(columns))]
        cut = "case when typeof({0}) in ('text', 'blob') then substr({0}, 1, {1}) else {0} end"
        cells = ", ".join(cut.format(name, bounds.cell + 1) for name in names)
        around = statement.within(
            f"with spanway_whole ({', '.join(names)}) as (", f") select {cells} from spanway_whole"
        )
        return replace(self._patiently(around, bounds), columns=columns)

    def _patiently(self, statement: Statement, bounds: Bounds) -> Rows:
        sql = statement.joined("?" for _ in statement.names)
        if self._writes:
            sql = _QUOTED.sub(_only_a_name, sql)
        parameters = [_bindable(statement.values[name]) for name in statement.names]
        give_up = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                return self._attempt(sql, parameters, bounds)
            except sqlite3.Error as error:
                failure = _translated(error)
            except MemoryError:  # The driver's form of SQLITE_NOMEM, which some functions give for a bad argument.
                failure = EngineError("bad value", "SQLite reported that it ran out of memory.")
            if failure.fault == "malformed" and statement.governed and self._compiles(sql, parameters):
                failure = EngineError("bad value", failure.message)
            if failure.fault != "busy" or self._cancelled or time.monotonic() > give_up:
                raise failure
            time.sleep(0.005)

    def _compiles(self, sql: str, parameters: list[Any]) -> bool:
        """One code stands for a fault in the text and for that of a function on a row."""
        try:
            self._driver.execute(f"EXPLAIN QUERY PLAN {sql}", parameters).close()
        except sqlite3.Error:
            return False
        return True

    def _attempt(self, sql: str, parameters: list[Any], bounds: Bounds) -> Rows:
        collector = Collector(bounds)
        # A write takes its lock at the start, where waiting for it cannot end in a deadlock.
        with contextlib.closing(
            self._driver.execute("BEGIN IMMEDIATE" if sql == "BEGIN" else sql, parameters)
        ) as cursor:
            columns = [column[0] for column in cursor.description or ()]
            for cells in cursor:
                if not collector.add(cells) and not self._writes:
                    break
        affected = self._driver.execute("select changes()").fetchone()[0] if self._writes else 0
        return collector.finish(columns, [_ANY] * len(columns), affected)

    async def _interrupt(self) -> None:
        self._driver.interrupt()

    def _close(self) -> None:
        self._driver.close()


def _identity(path: Path) -> tuple[int, int] | None:
    """Changes when another file is renamed into its place."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _only_a_name(quoted: re.Match[str]) -> str:
    """SQLite takes a misspelt "column" for a string, which would make `where "colum" <> 1` true of every row."""
    return quoted[0] if quoted[1] is None else " `" + quoted[1].replace('""', '"').replace("`", "``") + "` "


def _bindable(value: Any) -> Any:
    if isinstance(value, list | dict):
        return exactjson.dumps(value)
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise EngineError("bad value", "SQLite's integers have 64 bits.", hint="Pass a larger one as a string.")
    return value


def _translated(error: sqlite3.Error) -> EngineError:
    message = str(error)
    if missing := _MISSING.match(message):
        fault: Fault = "no table" if missing[1] == "table" else "no column"
        return EngineError(fault, message, name=missing[2] or missing[4] or "")
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return EngineError(_FAULTS.get(code, "other"), message)
