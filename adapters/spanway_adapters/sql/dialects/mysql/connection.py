"""A MySQL or MariaDB session on PyMySQL."""

import contextlib
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pymysql
from pymysql.constants import CLIENT

from spanway import exactjson
from spanway_adapters.sql.dialects.base import EngineError, Fault, IncompleteRollbackError
from spanway_adapters.sql.dialects.blocking import BlockingConnection, in_thread
from spanway_adapters.sql.dialects.mysql.driver import Driver
from spanway_adapters.sql.dialects.mysql.values import reader_for
from spanway_adapters.sql.rows import Bounds, Collector, Rows
from spanway_adapters.sql.statement import Statement
from spanway_adapters.sql.values import digits, fixed_point

# These hold whatever the URL says. Cells stay bytes, so that no value passes through a lossy type.
_FIXED: Mapping[str, Any] = {
    "charset": "utf8mb4",
    "use_unicode": False,
    "conv": {},
    "autocommit": True,
    "local_infile": False,
    "client_flag": CLIENT.FOUND_ROWS,
    "program_name": "spanway",
}
# Under these modes the server would read quotes, or the whole grammar, otherwise than the guard does.
_FOREIGN_MODES = {"ANSI", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"}
# MySQL would cut the result of group_concat at 1,024 bytes, with only a warning.
_WHOLE_LISTS = "group_concat_max_len = cast(greatest(@@session.group_concat_max_len, 1048576) as unsigned)"
# MySQL fails to sort a row whose JSON outgrows this, and a row rule adds a sort. It takes the memory only as needed.
_ROOM_TO_SORT = "sort_buffer_size = cast(greatest(@@global.sort_buffer_size, 16777216) as unsigned)"
# In the last, the largest value that a server takes by default, 64 MB, fits into each of the 15 parts of a merge.
_MORE_ROOM = (2**26, 2**28, 2**30)
# MariaDB would reuse a sub-select's answer for 'a' on 'A', so the row that it meets first, even a hidden one, decides.
_NO_CACHE = "SET STATEMENT optimizer_switch = 'subquery_cache=off' FOR "

# The only way to stop a result is to end the session, so a few unwanted rows are read and dropped instead.
_SPARE_ROWS, _SPARE_SECONDS = 2000, 0.02

_FAULTS: dict[int, Fault] = {
    1146: "no table",
    1054: "no column",
    1153: "too large",
    1301: "too large",
    **dict.fromkeys((1053, 1927, 2006, 2013, 2014, 4031), "lost"),
    **dict.fromkeys((1205, 1213), "busy"),
    **dict.fromkeys((1317, 1969, 3024), "timeout"),
    **dict.fromkeys((1044, 1142, 1143, 1227, 1290, 1370, 1792), "denied"),
    **dict.fromkeys((1052, 1111, 1136, 1191, 1222, 3105), "malformed"),
    **dict.fromkeys((1139, 1210, 1265, 1364, 1366, 1525, 1644, 3143, 3819), "bad value"),
}
_FAULTS_BY_STATE: dict[str, Fault] = {"42": "malformed", **dict.fromkeys(("21", "22", "23"), "bad value")}
_INCOMPLETE_ROLLBACK = 1196
_OUT_OF_RANGE = 1690
_OUT_OF_SORT_MEMORY = 1038
_PRINTED_SELECT = re.compile(r"select#\d|subquery#\d|<(cache|exists|expr_cache|in_optimizer)>")
# Such a name counts the temporary tables of the session, and so tells how far earlier statements got.
_TEMPORARY_TABLE = re.compile(r"[^\s'`]*#sql[-\w.]*")
_MOST_DIGITS = 65
_REFUSED_LOGIN = (1044, 1045, 1130, 1698, 1862, 3118)
_MISSING = re.compile(r"(?:Table '[^.]*\.|Unknown column ')(.*?)'")


class MySqlConnection(BlockingConnection):
    _driver: Driver

    def __init__(self, options: Mapping[str, Any], backstop_seconds: float, *, writes: bool) -> None:
        super().__init__()
        self._options, self._backstop_seconds, self._writes = {**options, **_FIXED}, backstop_seconds, writes
        self._select_limit = 0
        self._killed = False
        self.is_mariadb = False

    def _open(self) -> None:
        try:
            # The driver's connect_timeout does not cover the greeting, which a stalled server never sends.
            self._driver = Driver(**{**self._options, "read_timeout": self._options["connect_timeout"]})
            self._configure()
            self._driver.patience(self._backstop_seconds + 5)
        except (pymysql.Error, OSError, TypeError, RuntimeError) as error:
            refused = error.args and error.args[0] in _REFUSED_LOGIN
            raise EngineError("login" if refused else "unreachable", str(error.args[-1])) from None

    def _configure(self) -> None:
        cursor = self._driver.cursor()
        cursor.execute("select @@version, @@session.sql_mode, connection_id()")
        version, modes, self._number = (cell.decode() for cell in cursor.fetchall()[0])
        self.is_mariadb = "mariadb" in version.lower()
        kept = ",".join(mode for mode in modes.split(",") if mode not in _FOREIGN_MODES)
        seconds = int(self._backstop_seconds)
        backstop = f"max_statement_time = {seconds}" if self.is_mariadb else f"max_execution_time = {seconds * 1000}"
        settings = [f"sql_mode = '{kept}'", backstop, _WHOLE_LISTS, *([] if self.is_mariadb else [_ROOM_TO_SORT])]
        settings.append("sql_quote_show_create = 1")  # The catalog's definitions are read by their backticks.
        cursor.execute("set " + ", ".join(f"session {setting}" for setting in settings))
        if not self._writes:
            # On the session, because DDL commits its way out of a read-only transaction.
            cursor.execute("set session transaction read only")

    async def control(self, step: Literal["BEGIN", "COMMIT", "ROLLBACK"]) -> None:
        await super().control(step)
        if step == "ROLLBACK":
            warnings = await self.run(Statement(("SHOW WARNINGS",)))
            if any(number == _INCOMPLETE_ROLLBACK for _, number, _ in warnings.rows):
                raise IncompleteRollbackError

    async def begin_snapshot(self, *, updates: bool) -> None:
        """An UPDATE reads the newest rows and not the snapshot, so then every read must do so, and lock them."""
        level = "SERIALIZABLE" if updates else "REPEATABLE READ"
        await self.run(Statement((f"SET TRANSACTION ISOLATION LEVEL {level}",)))
        await self.control("BEGIN")

    def _run(self, statement: Statement, bounds: Bounds) -> Rows:
        sql = statement.joined(self._literal(statement.values[name]) for name in statement.names)
        if statement.governed and self.is_mariadb:
            sql = _NO_CACHE + sql
        try:
            if not self._writes and self._select_limit != bounds.rows + 1:
                self._driver.query(f"set session sql_select_limit = {bounds.rows + 1}")
                self._select_limit = bounds.rows + 1
            return self._attempt(sql, bounds, _MORE_ROOM if statement.governed and not self.is_mariadb else ())
        except pymysql.Error as error:
            failure = _translated(error)
            self.usable = self.usable and self._driver.open and failure.fault != "lost"
            raise failure from None

    def _attempt(self, sql: str, bounds: Bounds, rooms: Sequence[int]) -> Rows:
        """MySQL may sort a huge hidden row before it drops it. That must not fail, so a sort gets more room."""
        try:
            return self._fetch(sql, bounds)
        except pymysql.Error as error:
            if not rooms or error.args[0] != _OUT_OF_SORT_MEMORY:
                raise
        self._driver.query(f"set session sort_buffer_size = {rooms[0]}")
        try:
            return self._attempt(sql, bounds, rooms[1:])
        finally:
            if self.usable:
                self._driver.query(f"set session {_ROOM_TO_SORT}")

    def _fetch(self, sql: str, bounds: Bounds) -> Rows:
        try:
            fields, affected = self._driver.start(sql)
            return self._collect(fields, bounds) if fields else Rows(affected=affected)
        finally:
            self._driver.abandon()

    def _collect(self, fields: Sequence[Any], bounds: Bounds) -> Rows:
        collector, count, give_up = Collector(bounds), 0, 0.0
        while (cells := self._driver.next_row(bounds.cell + 1)) is not None:
            count += 1
            if collector.add(cells) or self._writes:
                continue
            give_up = give_up or time.monotonic() + _SPARE_SECONDS
            if collector.surplus > _SPARE_ROWS or time.monotonic() > give_up:
                self._kill()
                break
        return collector.finish([field.name for field in fields], [reader_for(field) for field in fields], count)

    def _literal(self, value: Any) -> str:
        """The driver has no server-side parameters. The spaces keep a literal from joining the text beside it."""
        match value:
            case None:
                written = "NULL"
            case bool() | int():
                written = str(value)
            case float():
                written = fixed_point(value, _MOST_DIGITS) or digits(value)
            case _:
                written = self._driver.escape(value if isinstance(value, str | bytes) else exactjson.dumps(value))
        return f" {written} "

    async def _interrupt(self) -> None:
        if not self._killed:
            await in_thread(self._kill)

    def _kill(self) -> None:
        """Ends the whole session: an early KILL QUERY would miss, and a late one could hit the next call."""
        self.usable, self._killed = False, True
        with contextlib.suppress(pymysql.Error, OSError):
            options = {**self._options, "read_timeout": self._options["connect_timeout"]}
            with Driver(**options) as other:
                other.query(f"kill connection {self._number}")

    def _close(self) -> None:
        self._driver.close()


def _translated(error: pymysql.Error) -> EngineError:
    if len(error.args) < 2 or not isinstance(error, pymysql.DatabaseError):
        return EngineError("lost", "the connection is closed")
    number, message = error.args[0], _TEMPORARY_TABLE.sub("(temporary)", error.args[1])
    fault = _FAULTS.get(number) or _FAULTS_BY_STATE.get((getattr(error, "sqlstate", None) or "")[:2], "other")
    missing = _MISSING.match(message)
    if number == _OUT_OF_RANGE or _PRINTED_SELECT.search(message):
        # It prints an expression as the optimiser left it, with what that has found out about the rows.
        start, _, rest = message.partition("'")
        return EngineError(fault, start.rstrip(": ").removesuffix(" in"), detail=f"In '{rest}" if rest else "")
    return EngineError(fault, message, name=missing[1] if missing else "")
