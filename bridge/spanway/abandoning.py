"""Work in a thread that ends soon after the call that wanted it is cancelled."""

import asyncio
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_unwanted: ContextVar[threading.Event | None] = ContextVar("unwanted", default=None)


class AbandonedError(Exception):
    """Unwinds the thread. Nobody is waiting for it, so nobody sees this."""


async def in_thread(work: Callable[[], T]) -> T:
    unwanted = threading.Event()

    def watched() -> T:
        _unwanted.set(unwanted)
        return work()

    try:
        return await asyncio.to_thread(watched)
    finally:
        unwanted.set()


def checkpoint() -> None:
    """Call it often from long work. Outside `in_thread` it does nothing."""
    if (unwanted := _unwanted.get()) and unwanted.is_set():
        raise AbandonedError
