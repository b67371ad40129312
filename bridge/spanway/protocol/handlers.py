"""One handler for each MCP method. They translate; the catalog and the dispatcher decide."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from spanway.catalog import guidance, resources
from spanway.catalog.view import View
from spanway.deployment import Deployment
from spanway.dispatch.channel import AskLaterError, CannotAskError, ForeignAnswerError
from spanway.errors import CallError, NotFoundError
from spanway.policy.grants import Caller
from spanway.protocol import rendering
from spanway.protocol.channel import ClientChannel, input_required, missing_capability
from spanway.protocol.rendering import Reply

Request = ServerRequestContext[Any]
T = TypeVar("T")

CALLER = "spanway.caller"
MESSAGE = "spanway.message"
"""Keys of an HTTP request's scope: who sent it, and its body parsed with exact numbers."""

PAGE = 200
_MOST_COMPLETIONS = 100
_RESOURCE_NOT_FOUND = -32002


class Handlers:
    def __init__(self, deployment: Deployment, caller: Caller | None) -> None:
        """`caller` is for a transport that has only one; over HTTP each request brings its own."""
        self._deployment = deployment
        self._dispatcher = deployment.dispatcher
        self._caller = caller

    def view(self, request: Request) -> View:
        return self._deployment.catalog.view(self._caller_of(request))

    async def list_tools(self, request: Request, params: types.PaginatedRequestParams) -> Reply:
        view = self.view(request)
        if view.searches:
            view.finder.prepare_soon()
        return _page("tools", view.listed, params, lambda tool: tool.listing)

    async def call_tool(self, request: Request, params: types.CallToolRequestParams) -> Reply:
        channel = ClientChannel(request, params)
        arguments = request.request.scope[MESSAGE]["params"].get("arguments") if request.request else params.arguments
        try:
            tool, result = await self._dispatcher.call(self._caller_of(request), params.name, arguments or {}, channel)
        except (NotFoundError, ForeignAnswerError) as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        except AskLaterError as asked:
            return input_required(asked.question)
        except CallError as error:
            if isinstance(error, CannotAskError) and channel.asks_later:
                raise missing_capability(error) from None
            return rendering.tool_error(error)
        return rendering.tool_result(tool, result)

    async def list_resources(self, request: Request, params: types.PaginatedRequestParams) -> Reply:
        plain = [one for one in resources.listed(self.view(request)) if not one.is_template]
        return _page("resources", plain, params, lambda one: _resource("uri", one))

    async def list_templates(self, request: Request, params: types.PaginatedRequestParams) -> Reply:
        templates = [one for one in resources.listed(self.view(request)) if one.is_template]
        return _page("resourceTemplates", templates, params, lambda one: _resource("uriTemplate", one))

    async def read_resource(self, request: Request, params: types.ReadResourceRequestParams) -> Reply:
        modern = request.protocol_version in MODERN_PROTOCOL_VERSIONS
        with _as_protocol_errors(types.INVALID_PARAMS if modern else _RESOURCE_NOT_FOUND, {"uri": params.uri}):
            result = await self._dispatcher.read(self._caller_of(request), params.uri, ClientChannel(request))
        return rendering.resource(params.uri, result)

    async def list_prompts(self, request: Request, params: types.PaginatedRequestParams) -> Reply:
        prompts = [
            {
                "name": name,
                "description": prompt.description,
                "arguments": [
                    {"name": key, "description": argument.description, "required": argument.default is None}
                    for key, argument in prompt.arguments.items()
                ],
            }
            for name, prompt in guidance.prompts(self.view(request)).items()
        ]
        return _page("prompts", prompts, params, dict)

    async def get_prompt(self, request: Request, params: types.GetPromptRequestParams) -> Reply:
        with _as_protocol_errors():
            prompt = guidance.prompt_named(self.view(request), params.name)
            content = {"type": "text", "text": guidance.fill(prompt, params.arguments or {})}
        return rendering.complete(description=prompt.description, messages=[{"role": "user", "content": content}])

    async def complete(self, request: Request, params: types.CompleteRequestParams) -> Reply:
        name, prefix = params.argument.name, params.argument.value
        values: Sequence[str]
        with _as_protocol_errors():
            if isinstance(params.ref, types.PromptReference):
                argument = guidance.prompt_named(self.view(request), params.ref.name).arguments.get(name)
                values = resources.starting_with(prefix, argument.choices if argument else ())
            else:
                given = (params.context and params.context.arguments) or {}
                values = await self._dispatcher.complete(self._caller_of(request), params.ref.uri, name, prefix, given)
        completion = {"values": list(values[:_MOST_COMPLETIONS]), "hasMore": len(values) > _MOST_COMPLETIONS}
        return rendering.complete(completion=completion)

    def _caller_of(self, request: Request) -> Caller:
        if self._caller is not None:
            return self._caller
        assert request.request is not None
        caller: Caller = request.request.scope[CALLER]
        return caller


def _page(key: str, items: Sequence[T], params: types.PaginatedRequestParams, render: Callable[[T], Any]) -> Reply:
    cursor = params.cursor or "0"
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise MCPError(types.INVALID_PARAMS, "This cursor is not one of ours. List again without it.")
    start, end = int(cursor), int(cursor) + PAGE
    more = {"nextCursor": str(end)} if end < len(items) else {}
    return rendering.private(**{key: [render(item) for item in items[start:end]]}, **more)


def _resource(key: str, listed: resources.Listed) -> Reply:
    return {key: listed.uri, "name": listed.name, "description": listed.description}


@contextmanager
def _as_protocol_errors(not_found: int = types.INVALID_PARAMS, data: Any = None) -> Iterator[None]:
    try:
        yield
    except NotFoundError as error:
        raise MCPError(not_found, str(error), data) from None
    except CallError as error:
        raise rendering.protocol_error(error) from None
