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

# Seconds that requests get once the input has ended. A client ends it to say that it is leaving. A script that
# pipes requests in has ended it before the server is up, and still wants the replies.
_AFTER_A_CLIENT, _AFTER_A_SCRIPT = 0.4, 30


async def serve_stdio(deployment: Deployment, caller: Caller) -> None:
    server, stopped, input_ended = BridgeServer(deployment, caller), asyncio.Event(), asyncio.Event()
    patience = _AFTER_A_SCRIPT if pipes.input_is_complete() else _AFTER_A_CLIENT
    async with pipes.standard_output(stopped.set) as write:
        lines = Lines(server, write, WireLog(lambda: deployment.catalog.every_mask))

        async def stop_after_input() -> None:
            await input_ended.wait()
            lines.end_line()
            with suppress(TimeoutError):
                await asyncio.wait_for(lines.conversation.until_answered(), patience)
            stopped.set()

        with on_signals(stopped.set, "SIGTERM", "SIGINT"):
            async with lines.conversation.running(), pipes.standard_input(lines.received, input_ended.set):
                stopper = asyncio.create_task(stop_after_input())
                try:
                    await stopped.wait()
                finally:
                    stopper.cancel()
