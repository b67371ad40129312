"""The tools of search mode. They are operations like any other, so they are validated, limited and recorded."""

from dataclasses import dataclass
from typing import Any, ClassVar

from spanway.adapter import Arguments, CallError, Claims, Context, Grant, Json, Operation, Plan, Result, Schema
from spanway.catalog.finder import Finder, account, hit
from spanway.catalog.tools import Tool
from spanway.catalog.validation import Validator

_NAME = {"type": "string", "description": "A tool's name, from search_tools"}


@dataclass(frozen=True, kw_only=True)
class _Question(Plan):
    arguments: Arguments


class _Builtin(Operation[_Question]):
    properties: ClassVar[dict[str, Any]]
    required: str

    def __init__(self, finder: Finder) -> None:
        self._finder = finder

    def input_schema(self) -> Schema:
        return {"type": "object", "properties": self.properties, "required": [self.required]}

    async def plan(self, arguments: Arguments, grant: Grant, claims: Claims) -> _Question:
        return _Question(statement="", arguments=arguments)


class SearchTools(_Builtin):
    name = "search_tools"
    title = "Search tools"
    description = "Find the tools for a task, best first. A hit lists its arguments; ? marks an optional one."
    required = "query"
    properties: ClassVar = {
        "query": {"type": "string", "maxLength": 4000, "description": "The task, in plain words"},
        "limit": {"type": "integer", "minimum": 1, "maximum": 50, "default": 8},
    }

    async def execute(self, plan: _Question, context: Context) -> Result:
        found = await self._finder.search(plan.arguments["query"], int(plan.arguments.get("limit", 8)))
        notices = {} if found else {"hint": "No tool has these words. Try others, or an empty query to see some."}
        return Result(Json({"tools": [hit(tool) for tool in found]}), notices)


class DescribeTool(_Builtin):
    name = "describe_tool"
    title = "Describe a tool"
    description = "A tool's full input schema and an outline of its reply."
    required = "name"
    properties: ClassVar = {"name": _NAME}

    async def execute(self, plan: _Question, context: Context) -> Result:
        return Result(Json(account(self._finder.named(plan.arguments["name"]))))


class CallTool(_Builtin):
    """A wrapper that the view takes off, so that the inner tool goes through the dispatcher as itself."""

    required = "name"
    open_world = True
    properties: ClassVar = {"name": _NAME, "arguments": {"type": "object", "description": "That tool's arguments"}}

    def unwrap(self, arguments: Arguments, validator: Validator) -> tuple[Tool, Arguments]:
        """Models often put `_select`, or every argument, beside `arguments`. Those count as inside it."""
        own = validator.validate({name: value for name, value in arguments.items() if name in self.properties})
        stray = {name: value for name, value in arguments.items() if name not in self.properties}
        tool = self._finder.named(own["name"])
        if tool.operation.writes and not self.writes:
            raise CallError("denied", f"{tool.name} changes data.", "Call it with call_write_tool.")
        return tool, stray | own.get("arguments", {})

    async def execute(self, plan: _Question, context: Context) -> Result:
        raise AssertionError(f"{self.name} is unwrapped before it is planned")


class CallReadTool(CallTool):
    name = "call_read_tool"
    title = "Call a tool that reads"
    description = (
        "Call a tool that only reads. Among its arguments, _select (JMESPath) trims the reply and _pages joins pages. "
        "A reply's `next` is the `arguments` for more."
    )


class CallWriteTool(CallTool):
    name = "call_write_tool"
    title = "Call a tool that writes"
    description = "Call a tool that creates, changes or deletes data."
    writes = True
    destructive = True
    idempotent = False


def tools_for(finder: Finder) -> dict[str, Tool]:
    """None for a caller who has no tools, and call_write_tool only for one who may write."""
    kinds: list[type[SearchTools | DescribeTool | CallTool]] = [SearchTools, DescribeTool, CallReadTool]
    if any(tool.operation.writes for tool in finder.tools.values()):
        kinds.append(CallWriteTool)
    return {kind.name: Tool(kind.name, "", kind(finder)) for kind in kinds if finder.tools}
