"""Notices when a config, or a secret file that it names, has changed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

# Polling, unlike file events, also sees through a swapped symlink (Kubernetes), a bind mount and a network drive.
_EVERY = 0.5
_SETTLE = 0.2


class Watch:
    def __init__(self) -> None:
        self._seen: dict[Path, tuple[int, ...]] = {}

    def add(self, file: Path) -> None:
        """Call it before reading, so that neither a change meanwhile nor a file that is yet to come is missed."""
        self._seen[file] = _stamp(file)

    async def changes(self, wanted: asyncio.Event) -> AsyncIterator[bool]:
        """Yields False when a file has changed, and True when `wanted` is set."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(wanted.wait(), _EVERY if self._seen else None)
            if wanted.is_set():
                wanted.clear()
                yield True
            elif (now := self._now()) != self._seen:
                # Half of a file that is still being written may be a valid config with fewer rules.
                await asyncio.sleep(_SETTLE)
                if self._now() == now:
                    self._seen = now
                    yield False

    def _now(self) -> dict[Path, tuple[int, ...]]:
        return {file: _stamp(file) for file in self._seen}


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
