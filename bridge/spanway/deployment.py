"""One running bridge: its sources, its dispatcher, and the audit and state behind them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Self

import anyio

from spanway import memory
from spanway.audit import Audit
from spanway.catalog.catalog import Catalog
from spanway.config import loading
from spanway.config.loading import Loaded
from spanway.config.models import Config
from spanway.dispatch.dispatcher import Dispatcher
from spanway.dispatch.ledger import Ledger
from spanway.dispatch.supervision import GRACE
from spanway.errors import ConfigError, SpanwayError
from spanway.observing.logs import log_call
from spanway.policy.sealing import Sealer
from spanway.policy.secret import load_secret
from spanway.policy.state import State
from spanway.sources import PATIENCE, Sources

logger = logging.getLogger(__name__)

_FIXED_AT_START: dict[str, Callable[[Config], object]] = {
    "audit": lambda config: config.audit,
    "state": lambda config: config.state,
    "secret": lambda config: config.secret,
    "http.tls": lambda config: config.http.tls,
}


class Deployment:
    """Use `opened` for one job and `serving` for a server. Both raise ConfigError for what a person must mend."""

    def __init__(self, loaded: Loaded) -> None:
        secret = load_secret(loaded.config.secret)
        try:
            self.state = State(loaded.config.state)
        except ConfigError as error:
            raise loaded.origin.locate(error) from None
        self.ledger = Ledger(Audit(loaded.config.audit, loaded.origin.folder, secret))
        self.ledger.observers.append(log_call)
        self.sources = Sources(loaded, self.ledger.settled)
        self.dispatcher = Dispatcher(lambda: self.sources.catalog, self.ledger, self.state, Sealer(secret))
        self.vetoes: list[Callable[[Config], None]] = []
        """Each sees a config before it is reloaded, and may refuse it by raising ConfigError."""
        self.reload_wanted = asyncio.Event()
        """Set it to read the config and every document again."""
        self._first = loaded

    @property
    def catalog(self) -> Catalog:
        return self.sources.catalog

    @property
    def config(self) -> Config:
        return self.sources.catalog.loaded.config

    @asynccontextmanager
    async def opened(self, patience: float | None = None) -> AsyncIterator[Self]:
        """A source that is down is left out; `sources.attempts` says why."""
        try:
            await self.sources.load(self._first, patience=patience)
            yield self
        finally:
            with anyio.CancelScope(shield=True):
                await self._close()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[Self]:
        """Also reports what is down and follows changes to the config. A lone SOURCE that is down is an error."""
        lone = self._first.origin.lone
        async with self.opened(None if lone else PATIENCE):
            for attempt in self.sources.attempts.values():
                if lone and attempt.trouble:
                    raise attempt.trouble
            self._report()
            follower = asyncio.create_task(self._follow())
            try:
                yield self
            finally:
                follower.cancel()
                with anyio.CancelScope(shield=True):
                    await asyncio.wait([follower])

    async def _follow(self) -> None:
        async for afresh in self._first.origin.watch.changes(self.reload_wanted):
            try:
                await self._reload(afresh)
            except SpanwayError as error:
                logger.error("%s The config that was running stays in force.", error)
            except Exception:
                logger.exception("The reload failed. The config that was running stays in force.")

    async def _reload(self, afresh: bool) -> None:
        origin = self._first.origin
        loaded = loading.from_file(origin.file, origin.mode, origin.watch) if origin.file else self._first
        try:
            for veto in self.vetoes:
                veto(loaded.config)
        except ConfigError as error:
            raise loaded.origin.locate(error) from None
        try:
            await self.sources.load(loaded, patience=PATIENCE, afresh=afresh)
        except SpanwayError as error:
            if not afresh:
                raise
            await self.sources.load(loaded, patience=PATIENCE)
            logger.error("%s The documents and connections that were in use stay so.", error)
        logger.info("Reloaded %s.", origin.file or "the source")
        for key, read in _FIXED_AT_START.items():
            if read(loaded.config) != read(self._first.config):
                logger.warning("The change to %s takes effect at the next start.", key)
        self._report()
        memory.give_back()

    def _report(self) -> None:
        for name, attempt in self.sources.attempts.items():
            if attempt.inventory is None:
                why = attempt.trouble or "It has not answered yet."
                logger.warning("The source %s is down, and joins when it is back. %s", name, why)
                continue
            for warning in attempt.warnings:
                logger.warning("%s", warning)
            if skipped := sum(finding.kind == "skipped" for finding in attempt.inventory.findings):
                logger.warning("%s: %d skipped; `spanway tools` says which and why.", name, skipped)
        for finding in self.catalog.findings():
            logger.warning("%s", finding.message)

    async def _close(self) -> None:
        self.dispatcher.supervisor.abort()
        async with AsyncExitStack() as stack:
            for close in (self.state.aclose, self.ledger.audit.aclose, self.sources.aclose):
                stack.push_async_callback(close)
            with anyio.move_on_after(GRACE + 1):
                await self.ledger.settled()
