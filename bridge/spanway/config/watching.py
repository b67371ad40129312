"""Notices when a config, or a secret file that it names, has changed."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

Stamps = Mapping[Path, tuple[int, ...]]

# Polling, unlike file events, also sees through a swapped symlink (Kubernetes), a bind mount and a network drive.
_EVERY = 0.5
_SETTLE = 0.2


def stamps_of(files: Iterable[Path]) -> Stamps:
    return {file: _stamp(file) for file in files}


async def changes(files: Callable[[], Iterable[Path]], seen: Stamps, wanted: asyncio.Event) -> AsyncIterator[bool]:
    """Yields False when a file differs from `seen`, and True when `wanted` is set."""
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(wanted.wait(), _EVERY if seen else None)
        now = stamps_of(files())
        if wanted.is_set():
            wanted.clear()
            seen = now
            yield True
        elif now != seen:
            # Half of a file that is still being written may be a valid config with fewer rules.
            await asyncio.sleep(_SETTLE)
            if stamps_of(files()) == now:
                seen = now
                yield False


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
