"""What the dispatcher sees of the audit."""

import asyncio
import contextlib
import logging
import secrets
from concurrent.futures import Future
from pathlib import Path

from spanway.audit.location import Location
from spanway.audit.record import Record, entry_of
from spanway.audit.writer import Writer, open_store
from spanway.config.audit import AuditSettings, parse_span
from spanway.errors import CallError

log = logging.getLogger(__name__)

WRITE_PATIENCE = 15.0
"""Seconds that a write waits for a store that neither answers nor fails."""
CLOSE_PATIENCE = 15.0


class Audit:
    """Does no I/O and starts no thread until there is a record to store."""

    def __init__(self, settings: AuditSettings | None, folder: Path, secret: bytes) -> None:
        self._secret = secret
        self.location: Location | None = None
        self._writer: Writer | None = None
        if settings is not None:
            self.location = Location.of(settings, folder)
            self._writer = Writer(self.location, secret, parse_span(settings.retention) if settings.retention else None)

    @property
    def waiting(self) -> int:
        """Records that are not stored yet."""
        return self._writer.waiting if self._writer else 0

    @property
    def lost(self) -> int:
        """Records for which there was no room while the store was down."""
        return self._writer.lost if self._writer else 0

    def submit(self, record: Record) -> None:
        """Store `record` as it is now, a moment later. After `begin_write`, this is the write's outcome."""
        if (writer := self._started()) and not writer.put(entry_of(record)):
            writer.count_lost()

    async def begin_write(self, record: Record) -> None:
        """Return once `record` is durable as `unknown`, or raise CallError: then the write must not be sent."""
        if not (writer := self._started()):
            return
        intent = secrets.token_hex(12)
        stored: Future[bool] = Future()
        if writer.put(entry_of(record)._replace(verdict="unknown", intent=intent), stored):
            record.intent = intent
            with contextlib.suppress(TimeoutError):
                if await asyncio.wait_for(asyncio.wrap_future(stored), WRITE_PATIENCE):
                    return
        raise CallError(
            "unavailable",
            "The write was not sent, because it could not be put on record.",
            "Try again later. If it goes on, the server's log tells the operator what is wrong with the audit store.",
        )

    async def check(self) -> None:
        """Open the store, making it if need be, or raise SpanwayError."""

        def try_store(location: Location) -> None:
            with contextlib.closing(open_store(location, self._secret)) as store:
                store.prepare()

        if self.location:
            await asyncio.to_thread(try_store, self.location)

    async def aclose(self) -> None:
        """Store what is waiting."""
        if self._writer is None or self._writer.ident is None:
            return
        self._writer.close()
        await asyncio.to_thread(self._writer.join, CLOSE_PATIENCE)
        if self.waiting:
            log.error("%d audit records could not be stored in %s.", self.waiting + self.lost, self.location)

    def _started(self) -> Writer | None:
        if self._writer and self._writer.ident is None:
            self._writer.start()
        return self._writer
