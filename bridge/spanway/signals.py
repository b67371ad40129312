"""Signal handlers for the length of a block, where the platform and the thread allow them."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def on_signals(handler: Callable[[], object], *names: str) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    with ExitStack() as stack:
        for name in names:
            with suppress(AttributeError, NotImplementedError, RuntimeError, ValueError):
                loop.add_signal_handler(getattr(signal, name), handler)
                stack.callback(loop.remove_signal_handler, getattr(signal, name))
        yield
