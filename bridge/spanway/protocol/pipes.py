"""Standard input and output as bytes on the event loop, whatever they are connected to."""

import asyncio
import os
import select
import stat
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

_CHUNK = 256 * 1024
_FLUSH_SECONDS = 2


class _Events(asyncio.Protocol):
    def __init__(self, received: Callable[[bytes], None], ended: Callable[[], None]) -> None:
        self._received = received
        self._ended = ended

    def data_received(self, data: bytes) -> None:
        self._received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended()


@asynccontextmanager
async def standard_output(ended: Callable[[], None]) -> AsyncIterator[Callable[[bytes], None]]:
    """Takes stdout for itself: whatever else prints goes to stderr in the meantime."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        if _is_pipe(kept):
            async with _pipe_writer(kept, ended) as write:
                yield write
        else:
            yield lambda data: _write_all(kept, data, ended)
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


@asynccontextmanager
async def standard_input(received: Callable[[bytes], None], ended: Callable[[], None]) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()
    if not _is_pipe(0):
        threading.Thread(target=_read_all, args=(loop, received, ended), daemon=True).start()
        yield
        return
    transport, _ = await loop.connect_read_pipe(lambda: _Events(received, ended), os.fdopen(os.dup(0), "rb", 0))
    try:
        yield
    finally:
        transport.close()


def input_is_complete() -> bool:
    """Whether it is a file, or a pipe whose writer has finished."""
    if not _is_pipe(0):
        return stat.S_ISREG(os.fstat(0).st_mode)
    poller = select.poll()
    poller.register(0, select.POLLIN)
    return any(events & select.POLLHUP for _, events in poller.poll(0))


@asynccontextmanager
async def _pipe_writer(descriptor: int, ended: Callable[[], None]) -> AsyncIterator[Callable[[bytes], None]]:
    closed = asyncio.Event()

    def lost() -> None:
        closed.set()
        ended()

    transport, _ = await asyncio.get_running_loop().connect_write_pipe(
        lambda: _Events(lambda _: None, lost), os.fdopen(os.dup(descriptor), "wb", 0)
    )
    try:
        yield lambda data: None if transport.is_closing() else transport.write(data)
    finally:
        transport.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(closed.wait(), _FLUSH_SECONDS)
        os.set_blocking(descriptor, True)


def _is_pipe(descriptor: int) -> bool:
    """The loop can wait on pipes and sockets only: it hangs on /dev/null and refuses a plain file."""
    mode = os.fstat(descriptor).st_mode
    return os.name == "posix" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


def _write_all(descriptor: int, data: bytes, ended: Callable[[], None]) -> None:
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        ended()


def _read_all(loop: asyncio.AbstractEventLoop, received: Callable[[bytes], None], ended: Callable[[], None]) -> None:
    taken = threading.Semaphore(0)  # One chunk at a time, so that a huge file is not queued in memory.
    with suppress(RuntimeError):  # The loop has closed.
        with suppress(OSError):
            while chunk := os.read(0, _CHUNK):
                loop.call_soon_threadsafe(received, chunk)
                loop.call_soon_threadsafe(taken.release)
                taken.acquire()
        loop.call_soon_threadsafe(ended)
