"""One client on a byte stream of lines: frames, screens and batches messages for the SDK's server."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import anyio
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp_types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from spanway import exactjson
from spanway.observing.wire import WireLog
from spanway.protocol import messages
from spanway.protocol.messages import Message, RejectedError


@dataclass
class _Batch:
    replies: list[Message]
    waiting: int


class Lines:
    """Is itself the stream that the server writes to, and has the one that it reads as `incoming`."""

    def __init__(self, write: Callable[[bytes], None], wire: WireLog) -> None:
        self._deliver, self.incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._write = write
        self._wire = wire
        self._line = bytearray()
        self._head_of_overlong: bytes | None = None
        self._version: str | None = None
        self._unanswered: dict[str | int, _Batch | None] = {}

    def received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._add(end)
            self.end_line()
        self._add(rest)

    def end_line(self) -> None:
        line, head = bytes(self._line), self._head_of_overlong
        self._line.clear()
        self._head_of_overlong = None
        try:
            if head is not None:
                raise messages.too_long(head, line)
            if line and not line.isspace():
                self._take(messages.parse(line))
        except RejectedError as rejection:
            self._reply(rejection.reply)

    async def until_answered(self) -> None:
        while self._unanswered:
            await asyncio.sleep(0.01)

    def close(self) -> None:
        """Ends the server's input, which cancels whatever it is still working on."""
        self._deliver.close()

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        if isinstance(message, JSONRPCResponse):
            self._settle(message.id, {"jsonrpc": "2.0", "id": message.id, "result": message.result})
        elif isinstance(message, JSONRPCError) and message.id is not None:
            self._settle(message.id, message.model_dump(mode="json", by_alias=True, exclude_unset=True))
        else:
            self._reply(message.model_dump(mode="json", by_alias=True, exclude_unset=True))

    async def aclose(self) -> None:
        return

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        return

    def _add(self, data: bytes) -> None:
        self._line += data
        if self._head_of_overlong is None and len(self._line) > messages.MOST_BYTES:
            self._head_of_overlong = bytes(self._line[: messages.EDGE])
        if self._head_of_overlong is not None:
            del self._line[: -messages.EDGE]

    def _take(self, value: Any) -> None:
        self._wire.note("in", value)
        if not isinstance(value, list):
            if message := messages.screen(value):
                self._pass_on(message, None)
            return
        members, replies = messages.screen_batch(value, self._version)
        batch = _Batch(replies, sum(map(messages.is_request, members)))
        for member in members:
            self._pass_on(member, batch)
        if replies and not batch.waiting:
            self._reply(replies)

    def _pass_on(self, message: Message, batch: _Batch | None) -> None:
        if messages.is_request(message):
            if message["method"] == "initialize":
                self._version = (message.get("params") or {}).get("protocolVersion")
            self._unanswered[message["id"]] = batch
            metadata = ServerMessageMetadata(on_request_unanswered=partial(self._cancelled, message["id"]))
            item = SessionMessage(JSONRPCRequest.model_validate(message), metadata)
        else:
            kind = (
                JSONRPCNotification if "method" in message else JSONRPCError if "error" in message else JSONRPCResponse
            )
            item = SessionMessage(kind.model_validate(message))
        try:
            self._deliver.send_nowait(item)
        except (anyio.ClosedResourceError, anyio.BrokenResourceError):
            return  # The server is on its way out.

    async def _cancelled(self, id: str | int) -> None:
        self._settle(id, None)

    def _settle(self, id: str | int, reply: Message | None) -> None:
        batch = self._unanswered.pop(id, None)
        if batch is None:
            if reply:
                self._reply(reply)
            return
        batch.replies += filter(None, [reply])
        batch.waiting -= 1
        if batch.replies and not batch.waiting:
            self._reply(batch.replies)

    def _reply(self, value: Message | list[Message]) -> None:
        self._wire.note("out", value)
        self._write(exactjson.encode(value) + b"\n")
