"""The SDK's client, for the commands that talk to an MCP server. Whatever goes wrong becomes a `PeerError`."""

import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, TextIO

import httpx2
import mcp_types as types
from mcp import Client, MCPError
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from spanway.errors import SpanwayError

Kind = Literal["tools", "resources", "resource_templates", "prompts"]
Approver = Callable[[str], bool]
"""Is shown what a server asks the user, and answers yes or no."""

MOST_PAGES = 1000
_STATUS_HINTS = {
    401: "Pass a key with --header 'Authorization: Bearer ${KEY}'.",
    403: "Check the key, and that the server accepts this host.",
    404: "Check the path, which is often /mcp.",
    405: "Check the path, which is often /mcp.",
    421: "The server does not accept this host name.",
}


class PeerError(SpanwayError):
    """The other side could not be reached, or did not speak MCP."""


@dataclass(frozen=True)
class Endpoint:
    """A server on Streamable HTTP."""

    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Command:
    """A server on stdio. It inherits this process's environment."""

    words: Sequence[str]


@dataclass(frozen=True)
class Reply:
    failed: bool
    texts: Sequence[str]


class Connection:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.protocol_version = client.protocol_version
        self.capabilities = sorted(client.server_capabilities.model_dump(exclude_none=True))
        self.server = f"{info.name} {info.version}".strip() if (info := client.server_info) else None

    async def listing(self, kind: Kind) -> list[dict[str, Any]]:
        """Every page of a list, as it is on the wire. A list that the server does not offer is empty."""
        if kind.replace("_templates", "s") not in self.capabilities:
            return []
        fetch: Callable[..., Awaitable[Any]] = getattr(self._client, f"list_{kind}")
        items: list[dict[str, Any]] = []
        cursor = None
        for _ in range(MOST_PAGES):
            try:
                page = await fetch(cursor=cursor)
            except MCPError as error:
                if error.code == types.METHOD_NOT_FOUND and kind == "resource_templates":
                    return []  # Many servers that have resources leave this method out.
                raise
            items += (item.model_dump(mode="json", by_alias=True, exclude_none=True) for item in getattr(page, kind))
            if not (cursor := page.next_cursor):
                return items
        raise PeerError(f"The list of {kind} did not end after {MOST_PAGES} pages.")

    async def call(self, tool: str, arguments: dict[str, Any]) -> Reply:
        result = await self._client.call_tool(tool, arguments)
        return Reply(result.is_error, [block.text for block in result.content if isinstance(block, types.TextContent)])


@asynccontextmanager
async def connect(target: Endpoint | Command, approver: Approver | None = None) -> AsyncIterator[Connection]:
    """Connect in whichever era the server speaks. There is no time limit but the caller's own."""

    async def elicit(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        if approver and isinstance(params, types.ElicitRequestFormParams) and approver(params.message):
            boxes = params.requested_schema.get("properties", {})
            return types.ElicitResult(action="accept", content=dict.fromkeys(boxes, True))
        return types.ElicitResult(action="decline")

    opened = _over_http(target) if isinstance(target, Endpoint) else _over_stdio(target)
    async with (
        opened as transport,
        Client(transport, cache=None, elicitation_callback=elicit if approver else None) as client,
    ):
        yield Connection(client)


@asynccontextmanager
async def _over_http(endpoint: Endpoint) -> AsyncIterator[Any]:
    status = 200

    async def note(response: httpx2.Response) -> None:  # The SDK's errors leave the status out.
        nonlocal status
        if response.request.method == "POST":
            status = response.status_code

    try:
        async with httpx2.AsyncClient(headers=endpoint.headers, timeout=None, event_hooks={"response": [note]}) as http:
            yield streamable_http_client(endpoint.url, http_client=http)
    except (Exception, BaseExceptionGroup) as error:
        match _first(error):
            case httpx2.HTTPError() | httpx2.InvalidURL() as cause:
                reason = str(cause) or type(cause).__name__
                raise PeerError(f"The connection failed: {reason}.", "Check the URL and that it is running.") from error
            case MCPError() if status >= 400:
                raise PeerError(f"The server answered HTTP {status}.", _STATUS_HINTS.get(status, "")) from error
            case cause:
                raise _translated(cause) from error


@asynccontextmanager
async def _over_stdio(command: Command) -> AsyncIterator[Any]:
    program, *arguments = command.words
    with tempfile.TemporaryFile("w+", errors="replace") as stderr:
        try:
            yield stdio_client(StdioServerParameters(command=program, args=arguments, env=dict(os.environ)), stderr)
        except (Exception, BaseExceptionGroup) as error:
            match _first(error):
                case OSError() as cause:
                    raise PeerError(f"Cannot start {program}: {cause.strerror}.", "Check the command.") from error
                case ConnectionClosedError():
                    raise PeerError(f"{program} ended without answering.", _last_words(stderr)) from error
                case cause:
                    raise _translated(cause) from error


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _translated(error: BaseException) -> BaseException:
    if isinstance(error, MCPError):
        return PeerError(f"The server failed a request: {error.message[:300].rstrip('.')} ({error.code}).")
    if isinstance(error, ValidationError | RuntimeError):  # The SDK reports an unknown version as the latter.
        return PeerError(f"The server's answer is not valid MCP: {str(error).splitlines()[0][:300]}.")
    return error


def _last_words(stderr: TextIO) -> str:
    stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - 2000))
    lines = stderr.read().strip().splitlines()
    return f"It said: {lines[-1]}" if lines else "Check that the command starts an MCP server on stdio."
