"""Runs work against a backend so that a cancellation, a deadline and a shutdown all reach it the same way."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import anyio

from spanway.errors import CallError

logger = logging.getLogger(__name__)
T = TypeVar("T")

BEAT = 2.0
"""Seconds between signs of life from a long call."""
GRACE = 5.0
"""Seconds that cancelled work has to stop its backend."""


class StoppedError(CallError):
    """The work was stopped before it had an outcome of its own."""


class Supervisor:
    def __init__(self) -> None:
        self._sleepers: set[asyncio.Future[None]] = set()
        self._aborted = False
        self.draining = False
        """New calls are refused, and those in flight go on."""

    def admit(self) -> None:
        if self.draining:
            raise _shutting_down()

    async def run(self, work: Coroutine[Any, Any, T], seconds: float, beat: Callable[[float], Awaitable[None]]) -> T:
        loop = asyncio.get_running_loop()
        # A task of its own gets one plain cancellation, where the SDK's scopes would cancel its clean-up too.
        task, started = loop.create_task(work), loop.time()
        try:
            while not (task.done() or self._aborted) and (left := started + seconds - loop.time()) > 0:
                await self._sleep(task, min(left, BEAT))
                if not task.done() and left > BEAT:
                    await beat(loop.time() - started)
        except BaseException:
            await _stop(task)
            raise
        if task.done() or await _stop(task):
            return task.result()
        if self._aborted:
            raise _shutting_down()
        raise StoppedError("timeout", f"The call was stopped after {seconds:g} s.", "Ask for less at a time.")

    def abort(self) -> None:
        """Stop all work, now and from now on."""
        self._aborted = self.draining = True
        for sleeper in self._sleepers:
            _wake(sleeper)

    async def _sleep(self, task: asyncio.Task[Any], seconds: float) -> None:
        loop = task.get_loop()
        sleeper = loop.create_future()
        task.add_done_callback(lambda _: _wake(sleeper))
        timer = loop.call_later(seconds, _wake, sleeper)
        self._sleepers.add(sleeper)
        try:
            await sleeper
        finally:
            self._sleepers.remove(sleeper)
            timer.cancel()


def _shutting_down() -> StoppedError:
    return StoppedError("unavailable", "The server is shutting down.", "Try again in a moment.")


def _wake(sleeper: asyncio.Future[None]) -> None:
    if not sleeper.done():
        sleeper.set_result(None)


async def _stop(task: asyncio.Task[Any]) -> bool:
    """Cancels it, and says whether it came to an outcome all the same."""
    task.cancel()
    task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Nobody may be left to read it.
    with anyio.CancelScope(shield=True):
        await asyncio.wait([task], timeout=GRACE)
    if not task.done():
        logger.warning("A backend did not stop within %g s of being cancelled.", GRACE)
    return task.done() and not task.cancelled()
