"""A PostgreSQL session driven through libpq on the event loop: one round trip for a read, and no thread."""

import asyncio
import contextlib
import os
import re
import select
import sys
import time
from functools import partial
from typing import Any

import psycopg
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from spanway_adapters.sql.dialects.base import STOP_SECONDS, Connection, EngineError, Fault, RestartError
from spanway_adapters.sql.dialects.blocking import in_thread
from spanway_adapters.sql.dialects.postgresql.binding import bind, type_as_text
from spanway_adapters.sql.dialects.postgresql.values import ELEMENTS, Readers
from spanway_adapters.sql.rows import UNBOUNDED, Bounds, Collector, HugeValueError, Rows
from spanway_adapters.sql.statement import Statement

_ROW, _END_OF_ROWS = int(ExecStatus.SINGLE_TUPLE), int(ExecStatus.TUPLES_OK)
_FAILED, _SYNC = int(ExecStatus.FATAL_ERROR), int(ExecStatus.PIPELINE_SYNC)
_IDLE = int(TransactionStatus.IDLE)

# Cancelling costs the server a new process, so a few unwanted rows are read and dropped instead.
_SPARE_ROWS, _SPARE_SECONDS = 2000, 0.02
# libpq does not tell the size of a row that is still arriving, so that is judged by the work of receiving it.
# A wrong guess costs a second run or some memory, and never changes the rows.
_BYTES_A_SECOND = 5e8
_MOST_LEARNT = 64

_FAULTS: dict[str, Fault] = {
    "42P01": "no table",
    "42703": "no column",
    "42501": "denied",
    "25006": "denied",
    "57014": "timeout",
    "08P01": "malformed",
    **dict.fromkeys(("08", "57", "25P03"), "lost"),
    **dict.fromkeys(("40", "53", "55P03"), "busy"),
    **dict.fromkeys(("0A", "3F", "42"), "malformed"),
    **dict.fromkeys(("21", "22", "23", "44", "P0"), "bad value"),
    "54": "too large",
}
_MISSING = re.compile(r'(?:relation|column) "?(.+?)"? (?:of relation .* )?does not exist')
_UNTYPED = re.compile(r"could not determine data type of parameter \$(\d+)")
_HINTS = {"42P18": "Give the placeholder a type, as in cast(:name as text)."}


class PostgresConnection(Connection):
    def __init__(self, driver: psycopg.Connection[Any], *, writes: bool) -> None:
        self._driver, self._pq, self._writes = driver, driver.pgconn, writes
        self._loop = asyncio.get_running_loop()
        self._readers = Readers()
        self._waiter: asyncio.Future[None] | None = None
        self._failure: PGresult | None = None
        self._learnt: dict[tuple[bytes | int, ...], list[int]] = {}
        """The types of parameters that worked for a write, by its text and the types that it came with."""
        self._in_flight = False
        self._huge = sys.maxsize
        self._pending = 0.0
        """About how much of a row has arrived."""
        self._pq.enter_pipeline_mode()
        self._watched = self._watch()

    def _watch(self) -> int | None:
        """Listen for good, which spares two system calls a query and notices at once when the server has gone."""
        if sys.platform == "win32":
            return None  # The event loop that Windows uses cannot watch a socket.
        # A copy, because libpq closes its own without notice, and the number may then go to another file.
        watched = os.dup(self._pq.socket)
        self._loop.add_reader(watched, self._receive)
        return watched

    async def run(self, statement: Statement, bounds: Bounds = UNBOUNDED) -> Rows:
        collector = Collector(bounds)
        self._huge = sys.maxsize if self._writes else bounds.huge
        if bounds.clipped_at_source:
            shape, affected = await self._exchange(statement.within("select * from (", ") whole limit 0"), collector)
            await self._exchange(_clipped(statement, shape, bounds.cell + 1), collector)
        else:
            shape, affected = await self._exchange(statement, collector)
        if shape is None:
            return Rows(affected=affected)
        positions = range(shape.nfields)
        types = [shape.ftype(at) for at in positions]
        if unknown := self._readers.unknown(types):
            self._readers.learn(unknown, (await self.run(Statement.own(ELEMENTS, {"types": unknown}))).rows)
        columns = [(shape.fname(at) or b"").decode(errors="replace") for at in positions]
        return collector.finish(columns, [self._readers[oid] for oid in types], affected)

    async def begin_snapshot(self, *, updates: bool) -> None:
        await self.run(Statement(("BEGIN ISOLATION LEVEL REPEATABLE READ",)))

    async def _exchange(self, statement: Statement, collector: Collector) -> tuple[PGresult | None, int]:
        sql, values, given = bind(statement)
        types = list(self._learnt.get((sql, *given), given)) if self._learnt else list(given)
        while True:
            try:
                return await self._round_trip(sql, values, types, collector)
            except EngineError as error:
                # A function that takes any type, such as concat, infers none.
                untyped = _UNTYPED.fullmatch(error.message)
                if not untyped or not type_as_text(types, int(untyped[1])):
                    raise
            if self._writes:  # The error has ended the transaction.
                self._learnt = {**(self._learnt if len(self._learnt) < _MOST_LEARNT else {}), (sql, *given): types}
                raise RestartError

    async def _round_trip(
        self, sql: bytes, values: list[bytes | None], types: list[int], collector: Collector
    ) -> tuple[PGresult | None, int]:
        self._failure = None
        try:
            await self._send(sql, values, types)
            return await self._collect(collector)
        except psycopg.Error as error:
            self.close()
            raise (_translated(self._failure) if self._failure else EngineError("lost", str(error))) from None
        finally:
            if self.usable and (self._in_flight or (not self._writes and self._pq.transaction_status != _IDLE)):
                await self._recover()

    async def _send(self, sql: bytes, values: list[bytes | None], types: list[int]) -> None:
        """The extended protocol takes one statement only. The rollback undoes any setting that a read made."""
        pq = self._pq
        self._in_flight = True
        if not self._writes:
            pq.send_query_params(b"BEGIN READ ONLY", None)
        pq.send_query_params(sql, values, types)
        if not self._writes:
            pq.send_query_params(b"ROLLBACK", None)
        pq.pipeline_sync()
        while pq.flush():
            await asyncio.sleep(0.001)

    async def _collect(self, collector: Collector) -> tuple[PGresult | None, int]:
        pq = self._pq
        if not self._writes:
            while await self._next():
                pass
        if not self._failure:
            pq.set_single_row_mode()
        shape, affected = None, 0
        while (result := await self._next()) is not None:
            if result.status != _ROW:
                shape, affected = result if result.status == _END_OF_ROWS else None, result.command_tuples or 0
            elif not collector.full:
                collector.add([result.get_value(0, at) for at in range(result.nfields)])
            else:
                collector.add(())
                if not self._writes:
                    return result, 0
        await self._drain()
        if self._failure:
            raise _translated(self._failure)
        return shape, affected

    async def _next(self) -> PGresult | None:
        """The next result, or None between those of two statements."""
        pq = self._pq
        self._pending = 0.0
        while self.usable and pq.is_busy():
            await self._input()
            if self._pending > self._huge:
                self.close()  # The server is busy sending, so it notices at once.
                raise HugeValueError
        if not self.usable:
            raise psycopg.OperationalError("the server closed the connection")
        result = pq.get_result()
        if result is not None:
            if result.status == _SYNC:
                self._in_flight = False
            elif result.status == _FAILED and self._failure is None:
                self._failure = result
                if _translated(result).fault == "lost":
                    raise psycopg.OperationalError("the session has ended")
        return result

    async def _drain(self, most: int = -1) -> None:
        while self._in_flight and most:
            if await self._next() is None and self._pq.status == ConnStatus.BAD:
                raise psycopg.OperationalError("the server closed the connection")
            most -= 1

    async def _recover(self) -> None:
        """Stop whatever still runs and leave no read's transaction open, or else give the connection up."""
        recovered, self._huge = False, sys.maxsize
        try:
            with contextlib.suppress(TimeoutError, psycopg.Error):
                async with asyncio.timeout(STOP_SECONDS):
                    await self._stop()
                    if not self._writes and self._pq.transaction_status != _IDLE:
                        self._in_flight = True
                        self._pq.send_query_params(b"ROLLBACK", None)
                        self._pq.pipeline_sync()
                        await self._drain()
                recovered = self._writes or self._pq.transaction_status == _IDLE
        finally:
            if not recovered:
                self.close()

    async def _stop(self) -> None:
        # The server ignores a cancel that comes before the statement, so it is repeated. Each is awaited,
        # so that none is still on its way when the next call has the connection.
        patience, most = _SPARE_SECONDS, _SPARE_ROWS
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    self._pq.flush()
                    await self._drain(most)
            if not self._in_flight:
                return
            await in_thread(partial(self._driver.cancel_safe, timeout=STOP_SECONDS))
            patience, most = 0.2, -1

    async def _input(self) -> None:
        if self._watched is None:
            await asyncio.to_thread(select.select, [self._pq.socket], [], [], 0.05)
            self._receive()
        else:
            self._waiter = self._loop.create_future()
            await self._waiter

    def _receive(self) -> None:
        worked, waited = time.thread_time(), time.perf_counter()
        try:
            self._pq.consume_input()
        except psycopg.Error:
            self.close()
        # Both clocks, because one runs on while the thread is set aside and the other is coarse on some systems.
        if (seconds := time.perf_counter() - waited) > 1e-4:
            self._pending += min(seconds, time.thread_time() - worked) * _BYTES_A_SECOND
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def close(self) -> None:
        self.usable = False
        if self._watched is not None:
            self._loop.remove_reader(self._watched)
            os.close(self._watched)
            self._watched = None
        self._driver.close()


def _clipped(statement: Statement, shape: PGresult | None, longest: int) -> Statement:
    """The same rows, with each value of a type without a fixed size cut to `longest` characters."""
    sizes = [shape.fsize(at) for at in range(shape.nfields)] if shape else []
    cells = ", ".join(f"left(c{at}::text, {longest})" if size < 0 else f"c{at}" for at, size in enumerate(sizes))
    return statement.within(f"select {cells} from (", f") whole ({', '.join(f'c{at}' for at in range(len(sizes)))})")


def _translated(failure: PGresult) -> EngineError:
    def field(which: DiagnosticField) -> str:
        return (failure.error_field(which) or b"").decode(errors="replace")

    state = field(DiagnosticField.SQLSTATE) or "08"
    message = field(DiagnosticField.MESSAGE_PRIMARY) or failure.get_error_message()
    missing = _MISSING.match(message)
    fault = _FAULTS.get(state) or _FAULTS.get(state[:2], "other")
    # A function that parses a value or looks it up reports such faults too, but at no place in the statement.
    is_placed = bool(field(DiagnosticField.STATEMENT_POSITION)) and not field(DiagnosticField.CONTEXT)
    error = EngineError(
        "bad value" if state == "42601" and not is_placed else fault,
        message,
        name=missing[1] if missing else "",
        hint=_HINTS.get(state) or field(DiagnosticField.MESSAGE_HINT),
        detail=field(DiagnosticField.MESSAGE_DETAIL),
    )
    error.may_quote_a_row |= fault not in ("lost", "busy", "timeout") and not is_placed
    return error
