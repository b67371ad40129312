"""Calls a second over HTTP, from many callers that each wait for one reply before they ask again."""

import asyncio
import itertools
import statistics
from contextlib import AsyncExitStack, ExitStack
from time import perf_counter

import uvloop

from benchmarks.compare.contestants import FASTMCP, FOR_APIS, SPANWAY
from benchmarks.compare.figures import Measure, Target, attempt
from benchmarks.compare.stage import Stage, expect_item, item_tool
from benchmarks.rig.http import HttpClient
from benchmarks.rig.process import BenchmarkError, launched
from benchmarks.rig.protocol import HANDSHAKE, STATELESS, result_of, text_of
from tests.servers.programs import free_port

CALLERS = 64
SECONDS = 2.0
WARM_UP_SECONDS = 3.0
_PATIENCE = 60


def stateless(stage: Stage) -> list[Measure]:
    """Throughput and p99 over HTTP, in the revision without sessions."""
    return _race(stage, STATELESS, "stateless")


def sessions(stage: Stage) -> list[Measure]:
    """Throughput and p99 over HTTP, with a session for each caller."""
    return _race(stage, HANDSHAKE, "sessions")


def _race(stage: Stage, version: str, era: str) -> list[Measure]:
    title = f"HTTP, {CALLERS} callers, {era}"
    rate = Measure(f"{title}: throughput", "calls/s", (Target(SPANWAY, FASTMCP, 2),), more_is_better=True)
    tail = Measure(f"{title}: p99", "ms", (Target(SPANWAY, FASTMCP, 1),))
    # openapi-mcp-server answers a call with 202 and sends its result on another stream, against the specification.
    ports = {name: free_port() for name in filter(stage.enters, (SPANWAY, FASTMCP))}
    with ExitStack() as stack:
        processes = {}
        for name, port in ports.items():
            with attempt(name, rate, tail):
                command = FOR_APIS[name](stage.api_document, stage.api_url, port)
                processes[name] = stack.enter_context(launched(command))
                processes[name].await_port(port)
                uvloop.run(press(port, version, WARM_UP_SECONDS))
        for _, name in itertools.product(range(stage.rounds), ports):
            if name not in rate.failures:
                with attempt(name, rate, tail):
                    waits, seconds = uvloop.run(press(ports[name], version, SECONDS))
                    rate.add(name, len(waits) / seconds)
                    tail.add(name, statistics.quantiles(waits, n=100, method="inclusive")[98] * 1000)
                    processes[name].settle()
    return [rate, tail]


async def press(port: int, version: str, seconds: float) -> tuple[list[float], float]:
    """How long each call took, and how long all did."""
    keys = itertools.count(1)
    waits: list[float] = []

    async def keep_calling(client: HttpClient) -> None:
        while True:
            key, sent = next(keys), perf_counter()
            reply = await client.call(tool, {"id": key})
            waits.append(perf_counter() - sent)
            expect_item(text_of(reply), key)
            if perf_counter() > started + seconds:
                return

    try:
        async with asyncio.timeout(_PATIENCE), AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(HttpClient(port, version)) for _ in range(CALLERS)]
            tool = item_tool(result_of(await clients[0].request("tools/list", {}))["tools"])
            started = perf_counter()
            await asyncio.gather(*map(keep_calling, clients))
            return waits, perf_counter() - started
    except OSError as error:
        raise BenchmarkError(f"it stopped answering: {error!r}") from None
