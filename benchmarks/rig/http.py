"""A bare Streamable HTTP client for loopback. A full one would cost more than the servers that it measures."""

import asyncio
import itertools
from typing import Self

import httptools
from msgspec import json

from benchmarks.rig.process import BenchmarkError
from benchmarks.rig.protocol import ENVELOPE, HELLO, STATELESS, Message, message


class _Connection(asyncio.Protocol):
    """Kept alive, for one exchange at a time. The `on_` methods are called by the parser."""

    def __init__(self) -> None:
        self.transport: asyncio.Transport
        self.headers: dict[bytes, bytes] = {}
        self._parser = httptools.HttpResponseParser(self)
        self._body = b""
        self._done: asyncio.Future[bytes] | None = None

    def exchange(self, request: bytes) -> asyncio.Future[bytes]:
        self.headers, self._body, self._done = {}, b"", asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._done

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        if self._done and not self._done.done():
            self._done.set_exception(BenchmarkError("it closed the connection without an answer"))

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower()] = value

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        if self._done and not self._done.done():
            self._done.set_result(self._body)


class HttpClient:
    """One caller: a connection, and in the handshake era a session."""

    def __init__(self, port: int, version: str, key: str | None = None) -> None:
        self._port, self._version = port, version
        self._headers = (
            f"Host: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
            f"Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: {version}\r\n"
        ) + (f"Authorization: Bearer {key}\r\n" if key else "")
        self._ids = itertools.count(1)
        self._latest = 0
        self._connection: _Connection | None = None

    async def __aenter__(self) -> Self:
        connection = await self._connect()
        if self._version != STATELESS:
            await self.request("initialize", HELLO)
            if session := connection.headers.get(b"mcp-session-id"):
                self._headers += f"Mcp-Session-Id: {session.decode()}\r\n"
            await self._exchange("POST", message("notifications/initialized", {}))
        return self

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        if self._version != STATELESS and error is None:
            await self._exchange("DELETE", None)
        self._hang_up()

    async def call(self, tool: str, arguments: Message) -> Message:
        return await self.request("tools/call", {"name": tool, "arguments": arguments})

    async def request(self, method: str, params: Message) -> Message:
        id = self._latest = next(self._ids)
        routing = ""
        if self._version == STATELESS:
            name = params.get("name") or params.get("uri")
            routing = f"Mcp-Method: {method}\r\n" + (f"Mcp-Name: {name}\r\n" if name else "")
            params = {**params, "_meta": ENVELOPE}
        body = await self._exchange("POST", message(method, params, id), routing)
        events = [line[5:] for line in body.splitlines() if line.startswith(b"data:") and line[5:].strip()]
        for event in [body] if body.startswith(b"{") else events:
            reply: Message = json.decode(event)
            if reply.get("id") == id and "method" not in reply:
                return reply
        raise BenchmarkError(f"it answered {body[:400]!r}")

    async def cancel(self) -> None:
        """Give up the latest request in the way of the era. Nothing may be waiting for its reply any more."""
        self._hang_up()
        if self._version != STATELESS:
            await self._exchange("POST", message("notifications/cancelled", {"requestId": self._latest}))

    async def _exchange(self, verb: str, value: Message | None, routing: str = "") -> bytes:
        connection = await self._connect()
        body = b"" if value is None else json.encode(value)
        head = f"{verb} /mcp HTTP/1.1\r\n{self._headers}{routing}Content-Length: {len(body)}\r\n\r\n"
        return await connection.exchange(head.encode() + body)

    async def _connect(self) -> _Connection:
        if self._connection is None or self._connection.transport.is_closing():
            _, self._connection = await asyncio.get_running_loop().create_connection(
                _Connection, "127.0.0.1", self._port
            )
        return self._connection

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.transport.close()
            self._connection = None
