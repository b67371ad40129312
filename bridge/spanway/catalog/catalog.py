"""Everything on offer at one moment. A reload or a schema change makes a new catalog; none is ever changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spanway.adapter import Adapter, Caller, Finding, Inventory
from spanway.catalog.tools import Tool, tools_of
from spanway.catalog.view import Offer, View
from spanway.config.loading import Loaded
from spanway.config.sources import Mask, Policy
from spanway.errors import did_you_mean
from spanway.policy.access import Access
from spanway.policy.grants import matches, united


@dataclass(frozen=True)
class Found:
    """A source that is up, and what it holds."""

    adapter: Adapter[Any]
    inventory: Inventory


class Catalog:
    def __init__(self, loaded: Loaded, found: Mapping[str, Found]) -> None:
        self.loaded = loaded
        self.found = found
        self._views: dict[str | None, View] = {}
        self._tools: dict[str, list[Tool]] = {}
        taken: set[str] = set()
        # Where db_main_query could come from db or from db_main, the source that it names outright keeps it.
        for name in sorted(found, reverse=True):
            settings, operations = loaded.config.sources[name], found[name].inventory.operations
            self._tools[name] = list(tools_of(name, self._prefix(name), settings, operations, taken))

    def view(self, caller: Caller) -> View:
        roles = self.loaded.config.roles
        role = caller.role if roles and caller.role in roles else None
        if (view := self._views.get(role)) is None:
            view = self._views[role] = self._view_for(role)
        return view

    def whole(self) -> View:
        """What the sources allow before any role narrows it. For an operator's reports, never for a call."""
        return self._view(dict.fromkeys(self.loaded.config.sources), None)

    @cached_property
    def every_mask(self) -> Mask:
        """All the config's masks in one, for text that belongs to no one source."""
        config = self.loaded.config
        narrowed = [policy for role in (config.roles or {}).values() for policy in role.sources.values()]
        return united(policy.mask for policy in (*config.sources.values(), *narrowed))

    def tools(self) -> list[Tool]:
        """Hidden ones too."""
        return [tool for name in self.found for tool in self._tools[name]]

    def findings(self) -> Iterator[Finding]:
        """About the settings that span all sources, once all are up."""
        config, names = self.loaded.config, [tool.name for tool in self.tools()]
        for index, glob in enumerate(config.pin if len(self.found) == len(config.sources) else ()):
            if not matches([glob], names):
                message = f'{self.loaded.origin.place(("pin", index))}pin "{glob}" matches nothing.'
                yield Finding("warning", "pin", f"{message} {did_you_mean(glob, names)}".strip())

    def _view_for(self, role: str | None) -> View:
        roles = self.loaded.config.roles
        if roles is None:
            return self.whole()
        return View(self.loaded.config, None, {}, {}) if role is None else self._view(roles[role].sources, role)

    def _view(self, narrowing: Mapping[str, Policy | None], role: str | None) -> View:
        config, offers, down = self.loaded.config, {}, {}
        for name in filter(narrowing.__contains__, config.sources):
            if (found := self.found.get(name)) is None:
                down[name] = self._prefix(name)
            else:
                access = Access.of(config.sources[name], narrowing[name])
                offers[name] = Offer(self._prefix(name), found.adapter, found.inventory, access, self._tools[name])
        return View(config, role, offers, down)

    def _prefix(self, source: str) -> str:
        return "" if self.loaded.origin.lone else f"{source}_"
