"""Opens the sources of a config and keeps the catalog current as they come, go and change."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from spanway.adapter import Adapter, Finding, Inventory, Source
from spanway.catalog.catalog import Catalog, Found
from spanway.catalog.verification import verify
from spanway.config.loading import Loaded
from spanway.config.plugins import plugin_of
from spanway.errors import CallError, ConfigError, SpanwayError

logger = logging.getLogger(__name__)

PATIENCE = 8.0
"""Seconds that a server waits for its slowest source before it goes on with the others."""
_FIRST_RETRY, _SLOWEST_RETRY = 1.0, 15.0


@dataclass(eq=False)
class Attempt:
    """A source, and what came of the last try to discover it."""

    adapter: Adapter[Any]
    changed: asyncio.Event
    inventory: Inventory | None = None
    trouble: SpanwayError | None = None
    findings: list[Finding] = field(default_factory=list)
    """About its settings. Those about the backend are in the inventory."""

    @property
    def warnings(self) -> list[str]:
        """The findings, each as a line that says what it is about."""
        return [one.message if one.subject in one.message else f"{one.subject}: {one.message}" for one in self.findings]


class Sources:
    def __init__(self, loaded: Loaded, settled: Callable[[], Awaitable[None]]) -> None:
        """`settled` returns when the calls now in flight have ended."""
        self.catalog = Catalog(loaded, {})
        self.attempts: dict[str, Attempt] = {}
        self.listeners: list[Callable[[], Coroutine[Any, Any, None]]] = []
        self._settled = settled
        self._keepers: list[asyncio.Task[None]] = []
        self._chores: set[asyncio.Task[None]] = set()
        self._retiring: set[Attempt] = set()

    async def load(self, loaded: Loaded, *, patience: float | None = None, afresh: bool = False) -> None:
        """Switch to `loaded`, or raise and stay as before.

        A source whose settings are the same keeps its connections and its document, unless `afresh`.
        """
        settings = loaded.config.sources
        same = {name: one for name, one in self.attempts.items() if one.adapter.source.settings == settings.get(name)}
        attempts = {name: _attempt(loaded, name, None if afresh else same.get(name)) for name in settings}
        tries = {name: asyncio.create_task(_discover(loaded, attempt)) for name, attempt in attempts.items()}
        # One that was out already must not hold up, or fail, an edit to something else, such as a revoked key.
        awaited = [name for name in attempts if name not in same or same[name].inventory]
        try:
            await asyncio.wait([tries[name] for name in awaited] or tries.values(), timeout=patience if awaited else 0)
            partial_start = not self.attempts and any(attempt.inventory for attempt in attempts.values())
            for name in awaited:
                _insist(attempts[name], was_serving=afresh and name in same, spare_remote=partial_start)
        except BaseException:
            await _cancel(*tries.values())
            self._retire(attempts, self.attempts)
            raise
        await _cancel(*self._keepers)
        self._retire(self.attempts, attempts)
        self.attempts = attempts
        self._publish(loaded)
        late = {name: task for name, task in tries.items() if not task.done()}
        self._keepers = [asyncio.create_task(self._keep(loaded, attempts[name], late.get(name))) for name in attempts]

    async def aclose(self) -> None:
        await _cancel(*self._keepers, *self._chores)
        adapters = [attempt.adapter for attempt in (*self.attempts.values(), *self._retiring)]
        await asyncio.gather(*(adapter.aclose() for adapter in adapters), return_exceptions=True)

    async def _keep(self, loaded: Loaded, attempt: Attempt, first_try: asyncio.Task[None] | None) -> None:
        """Tries a source again while it is down, and discovers it again when it says it has changed."""
        name, delay = attempt.adapter.source.name, _FIRST_RETRY
        if first_try:
            await first_try
            self._publish(loaded)
            _tell(name, attempt.trouble, was="not yet answered")
        while True:
            earlier = attempt.trouble
            if earlier:
                await asyncio.sleep(delay)
            else:
                await attempt.changed.wait()
            delay = min(delay * 2, _SLOWEST_RETRY) if earlier else _FIRST_RETRY
            attempt.changed.clear()
            await _discover(loaded, attempt, again=True)
            _tell(name, attempt.trouble, was=earlier)
            if not (earlier and attempt.trouble):
                self._publish(loaded)

    def _publish(self, loaded: Loaded) -> None:
        up = {name: Found(one.adapter, one.inventory) for name, one in self.attempts.items() if one.inventory}
        self.catalog = Catalog(loaded, up)
        for listener in self.listeners:
            self._in_background(listener())

    def _retire(self, leaving: dict[str, Attempt], staying: dict[str, Attempt]) -> None:
        kept = [attempt.adapter for attempt in staying.values()]
        for attempt in leaving.values():
            if attempt.adapter not in kept:
                self._retiring.add(attempt)
                self._in_background(self._close_when_idle(attempt))

    async def _close_when_idle(self, attempt: Attempt) -> None:
        await self._settled()
        await attempt.adapter.aclose()
        self._retiring.discard(attempt)

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)


def _attempt(loaded: Loaded, name: str, before: Attempt | None) -> Attempt:
    if before and before.inventory:
        return Attempt(before.adapter, before.changed, before.inventory)
    settings, changed = loaded.config.sources[name], asyncio.Event()
    try:
        return Attempt(plugin_of(settings).open(Source(name, settings, loaded.origin.folder, changed.set)), changed)
    except ConfigError as error:
        raise loaded.origin.locate(error, "sources", name) from None


def _insist(attempt: Attempt, *, was_serving: bool, spare_remote: bool) -> None:
    """A source may be down, unless that would throw away a copy of it that works."""
    if isinstance(attempt.trouble, ConfigError) and not (attempt.trouble.remote and spare_remote):
        raise attempt.trouble
    if was_serving and attempt.inventory is None:
        why = attempt.trouble or "It did not answer in time."
        raise SpanwayError(f"The source {attempt.adapter.source.name} cannot be opened afresh. {why}")


async def _discover(loaded: Loaded, attempt: Attempt, *, again: bool = False) -> None:
    """A source whose rules no longer fit it, say after a masked column was renamed, is not served."""
    name, known = attempt.adapter.source.name, None if again else attempt.inventory
    if not again:
        attempt.inventory = None
    try:
        inventory = known or await _inventory(loaded, attempt.adapter)
        try:
            attempt.findings = await verify(loaded, attempt.adapter, inventory)
        except ConfigError:
            # A policy is often edited right after the migration that it is about.
            if not known or (fresh := await attempt.adapter.rediscover()) is None:
                raise
            inventory, attempt.findings = fresh, await verify(loaded, attempt.adapter, fresh)
    except SpanwayError as error:
        attempt.inventory, attempt.trouble = None, error
    except Exception as error:
        logger.debug("Discovering %s failed.", name, exc_info=True)
        message = f"Its adapter failed with {type(error).__name__}: {str(error)[:200]}."
        attempt.inventory, attempt.trouble = None, CallError("unavailable", message, "--log-level debug shows where.")
    else:
        attempt.inventory, attempt.trouble = inventory, None


async def _inventory(loaded: Loaded, adapter: Adapter[Any]) -> Inventory:
    try:
        return await adapter.discover()
    except ConfigError as error:
        raise loaded.origin.locate(error, "sources", adapter.source.name) from None


def _tell(name: str, trouble: SpanwayError | None, was: object) -> None:
    if str(trouble) == str(was):
        return
    if trouble:
        logger.warning("The source %s is not being served: %s", name, trouble)
    else:
        logger.info("The source %s is up.", name)


async def _cancel(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
