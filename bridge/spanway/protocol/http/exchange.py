"""Carries the messages of an admitted caller to the SDK's transport, after the same screening as on stdio."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Message as Event
from starlette.types import Receive, Scope, Send

from spanway import exactjson
from spanway.deployment import Deployment
from spanway.observing.wire import WireLog
from spanway.protocol import messages
from spanway.protocol.handlers import CALLER, MESSAGE
from spanway.protocol.messages import Message, RejectedError
from spanway.protocol.server import BridgeServer


class Exchange:
    def __init__(self, deployment: Deployment) -> None:
        self._supervisor = deployment.dispatcher.supervisor
        self._server = BridgeServer(deployment)
        self._manager = StreamableHTTPSessionManager(self._server, max_request_body_size=messages.MOST_BYTES)
        self._wire = WireLog(lambda: deployment.catalog.every_mask)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._manager.run():
            try:
                yield
            finally:
                self._server.listeners.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        version = headers.get("mcp-protocol-version", messages.BATCH_VERSION)
        if self._supervisor.draining and "mcp-session-id" not in headers:
            return await Response(status_code=503, headers={"Retry-After": "1"})(scope, receive, send)
        if version not in MODERN_PROTOCOL_VERSIONS:
            # With this the SDK lets only the caller who opened a session use it.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=scope[CALLER].name, scopes=[]))
        if self._wire.is_on:
            send = _tapped(send, lambda message: self._wire.note("out", message))
        if scope["method"] != "POST":
            return await self._manager.handle_request(scope, receive, send)
        try:
            return await self._post(scope, receive, send, version)
        except RejectedError as rejection:
            return await _json(rejection.reply, rejection.status)(scope, receive, send)

    async def _post(self, scope: Scope, receive: Receive, send: Send, version: str) -> None:
        body = await _body(receive)
        value = messages.parse(body)
        self._wire.note("in", value)
        if isinstance(value, list):
            response = await self._batch(scope, *messages.screen_batch(value, version))
        elif message := messages.screen(value):
            return await self._manager.handle_request({**scope, MESSAGE: message}, _replaying(body, receive), send)
        else:
            response = Response(status_code=400)
        return await response(scope, receive, send)

    async def _batch(self, scope: Scope, members: list[Message], replies: list[Message]) -> Response:
        """The SDK takes one message at a time, so each goes in as a request of its own."""
        for status, said in await asyncio.gather(*(self._member(scope, member) for member in members)):
            if status >= 400:  # No session, or a wrong header: true of the whole batch.
                return _json(said[0], status) if said else Response(status_code=status)
            replies += [message for message in said if "method" not in message]
        return _json(replies, 200) if replies else Response(status_code=202)

    async def _member(self, scope: Scope, message: Message) -> tuple[int, list[Message]]:
        statuses: list[int] = []
        said: list[Message] = []

        async def note_status(event: Event) -> None:
            statuses.extend(filter(None, [event.get("status")]))

        receive = _replaying(exactjson.encode(message), asyncio.Future)
        await self._manager.handle_request({**scope, MESSAGE: message}, receive, _tapped(note_status, said.append))
        return statuses[0], said


async def _body(receive: Receive) -> bytes:
    body = bytearray()
    while True:
        event = await receive()
        body += event.get("body", b"")
        if len(body) > messages.MOST_BYTES:
            raise messages.too_long(bytes(body), b"")
        if not event.get("more_body"):
            return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    events: list[Event] = [{"type": "http.request", "body": body}]

    async def replay() -> Event:
        return events.pop() if events else await receive()

    return replay


def _tapped(send: Send, hear: Callable[[Any], None]) -> Send:
    """Hears each JSON-RPC message of a response, which the SDK sends whole: as the body, or as one event."""

    async def tapped(event: Event) -> None:
        for line in event.get("body", b"").splitlines():
            with suppress(ValueError):
                hear(exactjson.loads(line.removeprefix(b"data:")))
        await send(event)

    return tapped


def _json(value: Any, status: int) -> Response:
    return Response(exactjson.encode(value), status, media_type="application/json")
