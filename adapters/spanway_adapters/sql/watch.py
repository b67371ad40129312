"""Keeps the schema up to date."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from spanway.adapter import CallError
from spanway_adapters.sql.dialects.base import Connection, Dialect, EngineError
from spanway_adapters.sql.dialects.queried import fetch
from spanway_adapters.sql.guard import routines_query
from spanway_adapters.sql.pool import Pool
from spanway_adapters.sql.schema import Schema

log = logging.getLogger(__name__)

REFLECTED_AT_START = 300
"""A database with more relations starts with their names, and the rest follows."""
_ACTIVE_SECONDS = 60
_SHARE_OF_TIME = 50
"""Looking for changes takes no more than one part in this many."""
_CHEAP_SECONDS = 0.25
_COSTS_KEPT = 16


class SchemaWatch:
    """Looks only while calls come in, so that a database which sleeps when it is idle may do so."""

    def __init__(self, dialect: Dialect, pool: Pool, changed: Callable[[], None]) -> None:
        self._dialect, self._pool, self._changed = dialect, pool, changed
        self._schema: Schema | None = None
        self._fingerprint: object = None
        self._looking: asyncio.Task[None] | None = None
        self._looked = self._used = time.monotonic()
        self._costs: deque[float] = deque(maxlen=_COSTS_KEPT)

    @property
    def _cost(self) -> float:
        """The least of late, since a look that waited for a migration's lock must not put off the next."""
        return min(self._costs) if len(self._costs) > 1 else 0.0

    @property
    def known(self) -> Schema | None:
        """What was last read, however old."""
        return self._schema

    async def latest(self) -> Schema:
        """Perhaps only the names. Raises EngineError."""
        if self._schema is None:
            await self._look_once()
        assert self._schema is not None
        if not self._schema.complete:
            self._start_looking()
        return self._schema

    async def current(self) -> Schema:
        """Complete, and no older than a few looks. Raises EngineError."""
        self._used = now = time.monotonic()
        if now - self._looked > _ACTIVE_SECONDS + _SHARE_OF_TIME * self._cost:
            await self._look_once()
        while self._schema is None or not self._schema.complete:
            await self._look_once()
        return self._schema

    async def look(self, cheap: float) -> None:
        """A look that takes `cheap` seconds or more is made only in a tenth of the time. Raises EngineError."""
        asked = time.monotonic()
        if self._cost < cheap or asked - self._looked > 10 * self._cost:
            while self._looked < asked:
                await self._look_once()

    async def recheck(self, cheap: float = _CHEAP_SECONDS) -> None:
        """The same, where the old schema will do if the database does not answer."""
        with contextlib.suppress(EngineError, CallError):
            await self.look(cheap)

    def tick(self) -> None:
        self._pool.trim()
        now = time.monotonic()
        if self._schema and now - self._used < _ACTIVE_SECONDS and now - self._looked > _SHARE_OF_TIME * self._cost:
            self._start_looking()

    async def _look_once(self) -> None:
        await asyncio.shield(self._start_looking())

    def _start_looking(self) -> asyncio.Task[None]:
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._in_time())
            self._looking.add_done_callback(_note_failure)
        return self._looking

    async def _in_time(self) -> None:
        try:
            async with asyncio.timeout(self._dialect.backstop_seconds):
                await self._pool.use(self._look, 0)
        except TimeoutError:
            raise EngineError("unreachable", "it did not describe its schema in time") from None

    async def _look(self, connection: Connection) -> None:
        catalog, known, started = self._dialect.catalog, self._schema, time.monotonic()
        if known is None and len((outline := await catalog.outline(connection)).relations) > REFLECTED_AT_START:
            self._schema = outline
            return
        # The fingerprint comes first, so that a change made during the reading is noticed next time.
        fingerprint = await catalog.fingerprint(connection)
        self._costs.append(time.monotonic() - started)
        if known is None or not known.complete or fingerprint != self._fingerprint:
            schema = await catalog.schema(connection)
            routines = await fetch(connection, routines_query(self._dialect.name) or "")
            self._adopt(replace(schema, routines=routines))
        self._fingerprint, self._looked = fingerprint, started

    def _adopt(self, schema: Schema) -> None:
        known = self._schema
        same_tools = known is not None and known.complete and known.relations == schema.relations
        if known is None or not same_tools or _beyond_tools(known) != _beyond_tools(schema):
            self._schema = schema
        if known is not None and not same_tools:
            self._changed()

    async def aclose(self) -> None:
        if self._looking:
            self._looking.cancel()
            await asyncio.wait([self._looking])
        await self._pool.aclose()


def _beyond_tools(schema: Schema) -> object:
    return schema.routines, schema.types, schema.unreadable


def _note_failure(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.debug("The schema could not be read: %s", error, exc_info=not isinstance(error, EngineError))
