"""An operation as clients meet it: under its full name, with the config's changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from spanway.adapter import Entry, Operation, Schema
from spanway.catalog.names import distinct, fitted
from spanway.catalog.validation import Validator
from spanway.config.sources import SourceSettings, ToolSettings
from spanway.shaping.extras import extra_arguments

RESERVED = frozenset({"search_tools", "describe_tool", "call_read_tool", "call_write_tool"})
_UNCHANGED = ToolSettings()


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    source: str
    """Empty for a built-in tool."""
    operation: Operation[Any]
    settings: ToolSettings = field(default_factory=lambda: _UNCHANGED)

    @property
    def description(self) -> str:
        return self.settings.description or self.operation.description

    @cached_property
    def validator(self) -> Validator:
        return Validator(self.operation, self.settings.arguments)

    @cached_property
    def own_schema(self) -> Schema:
        """The operation's arguments, less those that the config has fixed."""
        schema, fixed = self.operation.input_schema(), self.settings.arguments
        if not fixed:
            return schema
        properties = {name: value for name, value in schema.get("properties", {}).items() if name not in fixed}
        required = [name for name in schema.get("required", ()) if name not in fixed]
        return schema | {"properties": properties, "required": required}

    @cached_property
    def listing(self) -> dict[str, Any]:
        """The entry of `tools/list`."""
        operation, schema = self.operation, self.own_schema
        listing = {
            "name": self.name,
            "title": operation.title,
            "description": self.description,
            "inputSchema": schema | {"properties": schema.get("properties", {}) | self._extra_arguments()},
            "annotations": {
                "readOnlyHint": not operation.writes,
                "destructiveHint": operation.destructive,
                "idempotentHint": operation.idempotent,
                "openWorldHint": operation.open_world,
            },
        }
        if self.settings.output_schema:
            # MCP wants an object at the root, and a reply may be anything. _select would change its shape.
            data = (not self.settings.select and operation.output_schema()) or {}
            listing["outputSchema"] = {"type": "object", "properties": {"data": data}}
        return listing

    def entry(self) -> Entry:
        """What search knows of it, with keys that are unique across sources."""
        entry = self.operation.entry()
        return replace(
            entry,
            key=self.key(entry.key),
            name=f"{self.settings.name} {entry.name}" if self.settings.name else entry.name,
            description=self.settings.description or entry.description,
            suppliers=[self.key(key) for key in entry.suppliers],
            neighbours=[self.key(key) for key in entry.neighbours],
        )

    def key(self, within_source: str) -> str:
        return f"{self.source}/{within_source}"

    def _extra_arguments(self) -> dict[str, Schema]:
        extra = extra_arguments(self.operation)
        return {name: extra[name] for name in extra if name != "_select" or not self.settings.output_schema}


def tools_of(
    source: str, prefix: str, settings: SourceSettings, operations: Sequence[Operation[Any]], taken: set[str]
) -> Iterator[Tool]:
    """Names each operation, adding the names to `taken`."""
    for operation in operations:
        changes = settings.tools.get(operation.name) or settings.tools.get(fitted(operation.name), _UNCHANGED)
        whole = prefix + (changes.name or operation.name)
        if (name := fitted(whole)) in taken or name in RESERVED:
            name = fitted(distinct(whole, f"{source} {operation.name}"))
        taken.add(name)
        yield Tool(name, source, operation, changes)
