"""Search over the tools of one view, and the short and the long account of a tool."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any

from spanway.adapter import Schema
from spanway.catalog.search import Index
from spanway.catalog.tools import Tool
from spanway.errors import CallError, did_you_mean

_SIGNATURE_ROOM = 240
_MOST_CHOICES = 5
_PAUSE = 0.2
_SENTENCE_END = re.compile(r"(?<=\.)\s|\n")


class Finder:
    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.tools = tools
        self._building: asyncio.Future[tuple[Index, dict[str, Tool]]] | None = None

    def prepare_soon(self) -> None:
        """Build the index in the pause before a model's first search, once the list of tools has gone out."""
        if self._building is None:
            asyncio.get_running_loop().call_later(_PAUSE, self._prepare)

    async def search(self, query: str, limit: int) -> list[Tool]:
        index, by_key = await asyncio.shield(self._prepare())
        return [by_key[key] for key in index.search(query, limit)]

    def named(self, name: str) -> Tool:
        if tool := self.tools.get(name):
            return tool
        located = (f'Its name is "{tool.name}".' for tool in self.tools.values() if tool.operation.locator == name)
        hint = next(located, "") or did_you_mean(name, self.tools, "Find its name with search_tools.")
        raise UnknownToolError("invalid_arguments", f'There is no tool "{name[:80]}".', hint)

    def _prepare(self) -> asyncio.Future[tuple[Index, dict[str, Tool]]]:
        if self._building is None:
            self._building = asyncio.get_running_loop().run_in_executor(None, self._build)
        return self._building

    def _build(self) -> tuple[Index, dict[str, Tool]]:
        entries = {tool: tool.entry() for tool in self.tools.values()}
        return Index(list(entries.values())), {entry.key: tool for tool, entry in entries.items()}


class UnknownToolError(CallError):
    """A built-in tool was given the name of one that is missing or hidden."""


def hit(tool: Tool) -> dict[str, Any]:
    """Enough to make a simple call without describe_tool."""
    operation = tool.operation
    said = tool.description if tool.settings.description or operation.title == operation.locator else operation.title
    found = {
        "name": tool.name,
        "operation": operation.locator or operation.name,
        "summary": _SENTENCE_END.split(said, 1)[0][:120],
        "arguments": _signature(tool.own_schema, _SIGNATURE_ROOM),
    }
    return found | {flag: True for flag in ("writes", "paged") if getattr(operation, flag)}


def account(tool: Tool) -> dict[str, Any]:
    operation, listing = tool.operation, tool.listing
    parts = {
        "name": tool.name,
        "operation": operation.locator,
        "description": tool.description,
        "writes": operation.writes,
        "input": listing["inputSchema"],
        "reply": operation.outline(),
        "default_select": tool.settings.select,
    }
    return {key: value for key, value in parts.items() if value}


def _signature(schema: Schema, room: int, *, nested: bool = False) -> str:
    """Such as `owner, repo, state?: open|closed, page?: integer`. What is required always stays; a string is bare."""
    properties, required = schema.get("properties", {}), schema.get("required", ())
    parts: list[str] = []
    for name in sorted(properties, key=lambda name: name not in required):
        left = room - sum(len(earlier) + 2 for earlier in parts)
        kind = _kind(properties[name], (left - len(name) - 10) // (1 if name == "body" else 2), nested=nested)
        part = name + ("" if name in required else "?") + (f": {kind}" if kind != "string" else "")
        if name not in required and len(part) > left:
            return ", ".join([*parts, "..."])
        parts.append(part)
    return ", ".join(parts)


def _kind(schema: Any, room: int, *, nested: bool) -> str:
    if not isinstance(schema, dict):
        return "any"
    if choices := schema.get("enum"):
        return "|".join(map(str, [*choices[:_MOST_CHOICES], *["..."][: len(choices) > _MOST_CHOICES]]))
    if schema.get("properties") and not nested:
        return f"{{{_signature(schema, room, nested=True)}}}"
    if "type" not in schema and (variants := schema.get("anyOf") or schema.get("oneOf")):
        return "|".join(dict.fromkeys(filter(None, (_kind(one, room, nested=True) for one in variants[:3])))) or "any"
    kinds = schema.get("type", "any")
    kind = kinds if isinstance(kinds, str) else next((one for one in kinds if one != "null"), "null")
    return f"[{_kind(schema.get('items'), room, nested=True)}]" if kind == "array" else str(kind)
