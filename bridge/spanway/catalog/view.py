"""What one role may see and call. Every way in asks a view, so what is hidden here is hidden everywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spanway import exactjson
from spanway.adapter import Adapter, Arguments, Inventory
from spanway.catalog import builtin
from spanway.catalog.finder import Finder
from spanway.catalog.tools import Tool
from spanway.config.models import Config
from spanway.errors import CallError, NotFoundError
from spanway.policy.access import Access
from spanway.policy.grants import matches

MOST_DIRECT_TOOLS = 40
MOST_DIRECT_BYTES = 40_000
WRITES_ARE_OFF = "writes are off"
_NO_BACKEND = Access()


class SourceDownError(CallError):
    def __init__(self, source: str) -> None:
        super().__init__("unavailable", f"The source {source} is down.", "Try again in a while.")
        self.source = source


@dataclass(frozen=True)
class Offer:
    """One source as a role gets it."""

    prefix: str
    adapter: Adapter[Any]
    inventory: Inventory
    access: Access
    tools: Sequence[Tool]
    """Hidden ones too."""

    def reason_to_hide(self, tool: Tool) -> str | None:
        if not tool.operation.offered(self.access.grant):
            return "left out by include or exclude"
        if tool.operation.writes and self.access.grant.writes == "deny":
            return WRITES_ARE_OFF
        return None


class View:
    def __init__(self, config: Config, role: str | None, offers: Mapping[str, Offer], down: Mapping[str, str]) -> None:
        self.config = config
        self.role = role
        self.rate = config.roles[role].rate if config.roles and role is not None else None
        self.offers = offers
        self.down = down
        """The prefix of each source that the role would see if it were up."""
        self.tools = {
            tool.name: tool for offer in offers.values() for tool in offer.tools if not offer.reason_to_hide(tool)
        }
        self.finder = Finder(self.tools)
        self._builtin = builtin.tools_for(self.finder)

    @cached_property
    def searches(self) -> bool:
        if self.config.mode != "auto":
            return self.config.mode == "search"
        if len(self.tools) > MOST_DIRECT_TOOLS:
            return True
        return len(exactjson.encode([tool.listing for tool in self.tools.values()])) > MOST_DIRECT_BYTES

    @cached_property
    def listed(self) -> Sequence[Tool]:
        if not self.searches:
            return list(self.tools.values())
        pin = self.config.pin
        always = [tool for tool in self.tools.values() if tool.operation.general or matches(pin, [tool.name])]
        return [*self._builtin.values(), *always]

    def find(self, name: str, arguments: Arguments) -> tuple[Tool, Arguments]:
        """The tool that a call is really for, and its arguments."""
        if tool := self.tools.get(name):
            return tool, arguments
        if tool := self._builtin.get(name):
            if isinstance(tool.operation, builtin.CallTool):
                return tool.operation.unwrap(arguments, tool.validator)
            return tool, arguments
        for source, prefix in self.down.items():
            if name.startswith(prefix) and not any(name.startswith(up.prefix) for up in self._longer_than(prefix)):
                raise SourceDownError(source)
        raise NotFoundError(f"Unknown tool: {name[:80]}")

    def access(self, tool: Tool) -> Access:
        return self.offers[tool.source].access if tool.source else _NO_BACKEND

    def _longer_than(self, prefix: str) -> list[Offer]:
        return [offer for offer in self.offers.values() if len(offer.prefix) > len(prefix)]
