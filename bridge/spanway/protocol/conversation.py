"""One client's messages on their way to the SDK's server, each request in a task of its own.

The SDK's own loop for this passes every message through two memory streams and a task group, which takes a third
of the CPU time of a whole call. Validation, the handshake and the shape of results are still the SDK's.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.runner import ServerRunner, aclose_shielded, modern_error_data, serve_one
from mcp.shared.dispatcher import coerce_request_id
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request
from mcp.shared.jsonrpc_dispatcher import cancelled_request_id_from_params, progress_token_from_params
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from spanway.protocol.messages import Message
from spanway.protocol.peer import Origin, Params, Peer

Settle = Callable[[Message | None], None]
"""Takes a request's reply, or None when the client has cancelled it."""

_CLOSED = types.ErrorData(code=types.CONNECTION_CLOSED, message="Connection closed")


class Conversation:
    def __init__(self, server: Server[Any], send: Callable[[Message], None]) -> None:
        self._server = server
        self._peer = Peer(send)
        self._session = ServerRunner(server, Connection.for_loop(self._peer), {})
        self._stateless: bool | None = None
        """The era, which the first request settles."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._wanted: dict[types.RequestId, asyncio.Task[None]] = {}
        self._cut_short: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving it cancels what is unanswered."""
        try:
            yield
        finally:
            self._cut_short = {task for task in self._tasks if not task.cancelling()}
            for task in self._cut_short:
                _cancel(task)
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await aclose_shielded(self._session.connection)

    async def until_answered(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def request(self, request: Message, settle: Settle) -> None:
        if self._stateless is None:
            self._stateless = request["method"] != "initialize" and _has_envelope(request.get("params"))
        key = coerce_request_id(request["id"])
        self._wanted[key] = self._start(self._answer(request, key, settle))

    def note(self, message: Message) -> None:
        """A notification, or the response to a question."""
        method, params = message.get("method"), message.get("params")
        if method is None:
            self._peer.responded(message)
        elif method == "notifications/cancelled":
            id = cancelled_request_id_from_params(params)
            if id is not None and (task := self._wanted.get(coerce_request_id(id))):
                _cancel(task)
        elif not self._stateless:
            self._start(self._session.on_notify(Origin(self._peer, None, None, True), method, params))

    def _start(self, work: Awaitable[None]) -> asyncio.Task[None]:
        """Tasks begin in order and `initialize` never waits, so a request sent right behind it finds the session."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _answer(self, request: Message, key: types.RequestId, settle: Settle) -> None:
        id, task, reply = request["id"], asyncio.current_task(), None
        assert task is not None
        try:
            reply = {"jsonrpc": "2.0", "id": id, "result": await self._serve(request)}
        except Exception as error:
            reply = _failure(id, modern_error_data(error))
        finally:
            if self._wanted.get(key) is task:
                del self._wanted[key]
            if task in self._cut_short:
                settle(reply or _failure(id, _CLOSED))
            else:
                settle(None if task.cancelling() else reply)

    async def _serve(self, request: Message) -> dict[str, Any]:
        method, params = request["method"], request.get("params")
        origin = Origin(self._peer, request["id"], progress_token_from_params(params), not self._stateless)
        if self._stateless:
            connection = self._connection_of(request)
            return await serve_one(self._server, origin, method, params, connection=connection, lifespan_state={})
        if method != "initialize" and _has_envelope(params):
            raise MCPError(types.INVALID_REQUEST, "This connection began with a handshake, so it takes no envelope.")
        return await self._session.on_request(origin, method, params)

    def _connection_of(self, request: Message) -> Connection:
        if request["method"] == "initialize":
            asked = (request.get("params") or {}).get("protocolVersion")
            data = {"supported": list(MODERN_PROTOCOL_VERSIONS)} | ({"requested": asked} if type(asked) is str else {})
            raise MCPError(types.UNSUPPORTED_PROTOCOL_VERSION, "This connection began without a handshake.", data)
        route = classify_inbound_request(request)
        if isinstance(route, InboundLadderRejection):
            raise MCPError(route.code, route.message, route.data)
        return Connection.from_envelope(route.protocol_version, route.client_info, route.client_capabilities)


def _has_envelope(params: Params) -> bool:
    meta = params.get("_meta") if params else None
    return isinstance(meta, dict) and types.PROTOCOL_VERSION_META_KEY in meta


def _failure(id: types.RequestId, error: types.ErrorData) -> Message:
    return {"jsonrpc": "2.0", "id": id, "error": error.model_dump(mode="json", exclude_none=True)}


def _cancel(task: asyncio.Task[None]) -> None:
    """After its first step, so that the call is on record, and only once, so that its clean-up is left alone."""
    task.get_loop().call_soon(lambda: task.cancelling() or task.cancel())
