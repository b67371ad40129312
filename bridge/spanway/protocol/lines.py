"""One client on a byte stream of lines: frames, screens and batches messages for the SDK's server."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from mcp.server import Server

from spanway import exactjson
from spanway.observing.wire import WireLog
from spanway.protocol import messages
from spanway.protocol.conversation import Conversation
from spanway.protocol.messages import Message, RejectedError


@dataclass
class _Batch:
    replies: list[Message]
    waiting: int


class Lines:
    def __init__(self, server: Server[Any], write: Callable[[bytes], None], wire: WireLog) -> None:
        self.conversation = Conversation(server, self._reply)
        self._write = write
        self._wire = wire
        self._line = bytearray()
        self._head_of_overlong: bytes | None = None
        self._version: str | None = None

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
        if not messages.is_request(message):
            self.conversation.note(message)
            return
        if message["method"] == "initialize":
            self._version = (message.get("params") or {}).get("protocolVersion")
        self.conversation.request(message, partial(self._settle, batch))

    def _settle(self, batch: _Batch | None, reply: Message | None) -> None:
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
