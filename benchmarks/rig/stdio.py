"""A bare client on a server's standard input and output, one request at a time."""

import contextlib
import itertools
import threading
from collections.abc import Iterator

from msgspec import json

from benchmarks.rig.process import Command, Process, launched
from benchmarks.rig.protocol import HELLO, Message, message, result_of, text_of

_LONGEST_LIFE = 600


class StdioClient:
    def __init__(self, process: Process) -> None:
        self.process = process
        self._input, self._output = process.pipes
        self._ids = itertools.count(1)
        self.request("initialize", HELLO)
        self._send(message("notifications/initialized", {}))

    def call(self, tool: str, arguments: Message) -> str:
        return text_of(self.request("tools/call", {"name": tool, "arguments": arguments}))

    def tools(self) -> list[Message]:
        page = result_of(self.request("tools/list", {}))
        tools: list[Message] = page["tools"]
        while cursor := page.get("nextCursor"):
            page = result_of(self.request("tools/list", {"cursor": cursor}))
            tools += page["tools"]
        return tools

    def request(self, method: str, params: Message) -> Message:
        id = next(self._ids)
        self._send(message(method, params, id))
        for line in self._output:
            reply: Message = json.decode(line)
            if reply.get("id") == id and "method" not in reply:
                return reply
        raise self.process.failure("it ended")

    def _send(self, value: Message) -> None:
        try:
            self._input.write(json.encode(value) + b"\n")
            self._input.flush()
        except BrokenPipeError:
            raise self.process.failure("it ended") from None


@contextlib.contextmanager
def connected(command: Command) -> Iterator[StdioClient]:
    with contextlib.suppress(BrokenPipeError), launched(command, stdio=True) as process:
        # Reads block, so a server that hangs has to be ended from the side.
        watchdog = threading.Timer(_LONGEST_LIFE, process.child.kill)
        watchdog.start()
        try:
            yield StdioClient(process)
        finally:
            watchdog.cancel()
