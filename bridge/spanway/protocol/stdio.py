"""Serves one client on standard input and output, until it leaves or a signal says to stop."""

import asyncio
from contextlib import suppress

from spanway.deployment import Deployment
from spanway.observing.wire import WireLog
from spanway.policy.grants import Caller
from spanway.protocol import pipes
from spanway.protocol.lines import Lines
from spanway.protocol.server import BridgeServer
from spanway.signals import on_signals

# Input that is piped in ends at once, and its quick requests still deserve their replies.
_LAST_REPLIES = 0.4


async def serve_stdio(deployment: Deployment, caller: Caller) -> None:
    server, ended = BridgeServer(deployment, caller), asyncio.Event()
    async with pipes.standard_output(ended.set) as write:
        lines = Lines(server, write, WireLog(lambda: deployment.catalog.every_mask))
        with on_signals(ended.set, "SIGTERM", "SIGINT"):
            async with lines.conversation.running(), pipes.standard_input(lines.received, ended.set):
                await ended.wait()
                lines.end_line()
                with suppress(TimeoutError):
                    await asyncio.wait_for(lines.conversation.until_answered(), _LAST_REPLIES)
