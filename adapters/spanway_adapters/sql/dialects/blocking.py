"""Drivers that block, each connection on a thread of its own."""

import asyncio
import contextlib
import logging
import threading
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from spanway_adapters.sql.dialects.base import STOP_SECONDS, Connection, EngineError
from spanway_adapters.sql.rows import UNBOUNDED, Bounds, HugeValueError, Rows
from spanway_adapters.sql.statement import Statement

T = TypeVar("T")
log = logging.getLogger(__name__)


class Worker:
    """A daemon thread. In a shared executor, a stalled server would hold up other calls, and the exit."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=self._work, name="spanway-sql", daemon=True).start()

    def submit(self, job: Callable[[], T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((job, future))
        return future

    def retire(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while waiting := self._jobs.get():
            _carry_out(*waiting)


def _carry_out(job: Callable[[], Any], future: asyncio.Future[Any]) -> None:
    outcome: tuple[Any, Exception | None]
    try:
        outcome = job(), None
    except Exception as error:
        outcome = None, error
    with contextlib.suppress(RuntimeError):  # The loop has closed.
        future.get_loop().call_soon_threadsafe(_settle, future, *outcome)


def _settle(future: asyncio.Future[Any], result: Any, error: Exception | None) -> None:
    if future.done():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)


def in_thread(job: Callable[[], T]) -> asyncio.Future[T]:
    worker = Worker()
    future = worker.submit(job)
    worker.retire()
    return future


class BlockingConnection(Connection):
    """A subclass has four blocking methods. All but `_interrupt` are called on the connection's thread."""

    def __init__(self) -> None:
        self._worker = Worker()
        self._closing: asyncio.Future[None] | None = None
        self._cancelled = False

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _run(self, statement: Statement, bounds: Bounds) -> Rows: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    async def _interrupt(self) -> None:
        """Make `_run` return soon. It is repeated, because it may come before the statement has begun."""

    async def opened(self) -> Self:
        try:
            await self._worker.submit(self._open)
        except BaseException:
            self.close()
            raise
        return self

    async def run(self, statement: Statement, bounds: Bounds = UNBOUNDED) -> Rows:
        return await self.call(partial(self._run, statement, bounds))

    async def call(self, job: Callable[[], T]) -> T:
        self._cancelled = False
        try:
            return await self._worker.submit(job)
        except asyncio.CancelledError:
            await self._stop()
            raise
        except (EngineError, HugeValueError):
            raise
        except Exception:
            self.usable = False  # It may have stopped halfway through a reply.
            raise

    async def _stop(self) -> None:
        self._cancelled = True
        idle = self._worker.submit(lambda: None)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(STOP_SECONDS):
                    while not idle.done():
                        await self._interrupt()
                        await asyncio.wait([idle], timeout=0.02)
        finally:
            self.usable = self.usable and idle.done()

    def close(self) -> None:
        self.usable = False
        if self._closing is None:
            self._closing = self._worker.submit(self._close_quietly)
            self._worker.retire()

    def _close_quietly(self) -> None:
        try:
            self._close()
        except Exception as error:
            log.debug("A connection did not close cleanly: %s", error)

    async def closed(self) -> None:
        if self._closing:
            await asyncio.wait([self._closing], timeout=STOP_SECONDS)
