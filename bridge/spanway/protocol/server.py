"""The SDK's server, wired to a deployment: handlers, instructions for each caller, and news of changes."""

import asyncio
from importlib.metadata import version
from typing import Any

import anyio
import mcp_types as types
from mcp.server import CallNext, HandlerResult, InitializationOptions, NotificationOptions, Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ToolsListChanged,
)

from spanway.catalog import guidance
from spanway.deployment import Deployment
from spanway.policy.grants import Caller
from spanway.protocol import tracing
from spanway.protocol.handlers import Handlers, Request

_GREETINGS = frozenset({"initialize", "server/discover"})
_SLOWEST_SESSION = 2


class BridgeServer(Server[Any]):
    def __init__(self, deployment: Deployment, caller: Caller | None = None) -> None:
        self._bus = InMemorySubscriptionBus()
        self.listeners = ListenHandler(self._bus)
        # No tool mirrors an argument into a header, so the SDK need not list the tools to check for one.
        super().__init__(
            "spanway",
            title="Spanway",
            version=version("spanway"),
            get_tool_input_schema=lambda _: None,
            on_subscriptions_listen=self.listeners,
        )
        handlers = self._handlers = Handlers(deployment, caller)
        self._sessions: set[ServerSession] = set()
        self.add_request_handler("tools/list", types.PaginatedRequestParams, handlers.list_tools)
        self.add_request_handler("tools/call", types.CallToolRequestParams, handlers.call_tool)
        self.add_request_handler("resources/list", types.PaginatedRequestParams, handlers.list_resources)
        self.add_request_handler("resources/templates/list", types.PaginatedRequestParams, handlers.list_templates)
        self.add_request_handler("resources/read", types.ReadResourceRequestParams, handlers.read_resource)
        self.add_request_handler("prompts/list", types.PaginatedRequestParams, handlers.list_prompts)
        self.add_request_handler("prompts/get", types.GetPromptRequestParams, handlers.get_prompt)
        self.add_request_handler("completion/complete", types.CompleteRequestParams, handlers.complete)
        self.middleware = [tracing.in_span, self._greet] if tracing.is_on() else [self._greet]
        deployment.sources.listeners.append(self._announce)

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        changes = NotificationOptions(prompts_changed=True, resources_changed=True, tools_changed=True)
        return super().create_initialization_options(changes)

    async def _greet(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        """The SDK has one text of instructions for everyone, and ours names only the caller's own sources."""
        result = await call_next(ctx)
        if ctx.method not in _GREETINGS or not isinstance(result, dict):
            return result
        if ctx.method == "initialize":
            self._keep(ctx.session)
        return result | {"instructions": guidance.instructions(self._handlers.view(ctx))}

    def _keep(self, session: ServerSession) -> None:
        self._sessions.add(session)
        # The SDK offers a low-level server no public hook for the end of a session.
        session._connection.exit_stack.callback(self._sessions.discard, session)

    async def _announce(self) -> None:
        for event in (ToolsListChanged(), ResourcesListChanged(), PromptsListChanged()):
            await self._bus.publish(event)
        await asyncio.gather(*map(_tell, list(self._sessions)), return_exceptions=True)


async def _tell(session: ServerSession) -> None:
    with anyio.move_on_after(_SLOWEST_SESSION):
        await session.send_tool_list_changed()
        await session.send_resource_list_changed()
        await session.send_prompt_list_changed()
