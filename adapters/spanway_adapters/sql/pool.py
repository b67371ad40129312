"""A bounded set of connections that share one login, and the queue for them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from spanway.adapter import CallError
from spanway_adapters.sql.dialects.base import Connection, EngineError

T = TypeVar("T")

LONGEST_QUEUE = 1000
_IDLE_SECONDS = 60
# A connection that fails this soon was dead when it was taken. One that fails later was ended on purpose.
_STALE_SECONDS = 5.0


class Pool:
    def __init__(self, connect: Callable[[], Awaitable[Connection]], size: int) -> None:
        self._connect = connect
        self._size = size
        self._turns = asyncio.Semaphore(size)
        self._queued = 0
        self._idle: list[tuple[Connection, float]] = []

    async def use(self, work: Callable[[Connection], Awaitable[T]], patience: float) -> T:
        """Do `work` on a connection, waiting up to `patience` seconds for one. It may be started a second time."""
        await (self._queue(patience) if self._turns.locked() else self._turns.acquire())
        try:
            if connection := self._reusable():
                started = time.monotonic()
                try:
                    return await self._lend(connection, work)
                except EngineError as error:
                    if error.fault != "lost" or time.monotonic() - started > _STALE_SECONDS:
                        raise
            return await self._lend(await self._connect(), work)
        finally:
            self._turns.release()

    async def _queue(self, patience: float) -> None:
        if self._queued >= LONGEST_QUEUE:
            raise self._busy()
        self._queued += 1
        try:
            async with asyncio.timeout(patience):
                await self._turns.acquire()
        except TimeoutError:
            raise self._busy() from None
        finally:
            self._queued -= 1

    def _busy(self) -> CallError:
        message = f"All {self._size} connections to the database are busy."
        return CallError("unavailable", message, "Try again in a moment, with fewer calls at once.")

    def _reusable(self) -> Connection | None:
        while self._idle:
            connection, _ = self._idle.pop()
            if connection.usable and not connection.is_orphaned():
                return connection
            connection.close()
        return None

    async def _lend(self, connection: Connection, work: Callable[[Connection], Awaitable[T]]) -> T:
        try:
            return await work(connection)
        finally:
            if connection.usable:
                self._idle.append((connection, time.monotonic()))
            else:
                connection.close()

    def trim(self) -> None:
        """Close what has been idle for long, which frees a server's slot or a file's lock."""
        while self._idle and self._idle[0][1] < time.monotonic() - _IDLE_SECONDS:
            self._idle.pop(0)[0].close()

    async def aclose(self) -> None:
        connections, self._idle = [connection for connection, _ in self._idle], []
        for connection in connections:
            connection.close()
        for connection in connections:
            await connection.closed()
