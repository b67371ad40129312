"""What the SDK's server says to a client besides replies: progress, news and questions."""

import asyncio
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import anyio
from mcp import MCPError
from mcp.shared.dispatcher import CallOptions, coerce_request_id
from mcp.shared.transport_context import TransportContext
from mcp_types import RequestId

from spanway.protocol.messages import Message

Params = Mapping[str, Any] | None


class Peer:
    """The client at the other end of a pipe, as the SDK's `Outbound`."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self._ids = itertools.count(1)
        self._asked: dict[RequestId, asyncio.Future[Message]] = {}

    async def notify(self, method: str, params: Params, opts: CallOptions | None = None) -> None:
        self._send(_message(method, params))

    async def send_raw_request(self, method: str, params: Params, opts: CallOptions | None = None) -> dict[str, Any]:
        id = next(self._ids)
        answer = self._asked[id] = asyncio.get_running_loop().create_future()
        self._send(_message(method, params) | {"id": id})
        try:
            response = await answer
        except asyncio.CancelledError:
            self._send(_message("notifications/cancelled", {"requestId": id}))
            raise
        finally:
            del self._asked[id]
        if error := response.get("error"):
            raise MCPError(error["code"], error["message"])
        result: dict[str, Any] = response["result"]
        return result

    def responded(self, response: Message) -> None:
        if (answer := self._asked.get(coerce_request_id(response["id"]))) and not answer.done():
            answer.set_result(response)


@dataclass
class Origin:
    """Where one message came from, as the SDK's `DispatchContext`."""

    peer: Peer
    request_id: RequestId | None
    progress_token: RequestId | None
    can_send_request: bool
    message_metadata: None = None

    @property
    def transport(self) -> TransportContext:
        return TransportContext(kind="stdio", can_send_request=self.can_send_request)

    @cached_property
    def cancel_requested(self) -> anyio.Event:
        """Never set: a handler learns of a cancellation by being cancelled."""
        return anyio.Event()

    async def notify(self, method: str, params: Params, opts: CallOptions | None = None) -> None:
        await self.peer.notify(method, params)

    async def send_raw_request(self, method: str, params: Params, opts: CallOptions | None = None) -> dict[str, Any]:
        return await self.peer.send_raw_request(method, params)

    async def progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        if self.progress_token is not None:
            said = {"progressToken": self.progress_token, "progress": progress, "total": total, "message": message}
            await self.notify("notifications/progress", {key: said[key] for key in said if said[key] is not None})


def _message(method: str, params: Params) -> Message:
    return {"jsonrpc": "2.0", "method": method, **({} if params is None else {"params": dict(params)})}
