"""Bridges for tests, each behind the SDK's own client.

`bridge` runs in this process and is quick. `spawn` and `listen` run the real command, on stdio and over HTTP.
Further keyword arguments go to the SDK's Client: `mode="legacy"` speaks the handshake era.
"""

import asyncio
import inspect
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitResult

from spanway.config import loading
from spanway.deployment import Deployment
from spanway.policy.grants import Caller
from spanway.protocol.server import BridgeServer

DECLINE = ElicitResult(action="decline")

SPANWAY = [sys.executable, "-m", "spanway"]


@dataclass
class Reply:
    blocks: list
    failed: bool

    @property
    def text(self):
        return self.blocks[0].text

    @property
    def data(self):
        assert not self.failed, self.text
        return json.loads(self.text, parse_float=Decimal)

    @property
    def notices(self):
        return json.loads(self.blocks[-1].text) if len(self.blocks) > 1 else {}

    @property
    def error(self):
        return json.loads(self.text)["error"] if self.failed else None


class BridgeClient:
    def __init__(self, mcp, deployment=None):
        self.mcp = mcp
        self.deployment = deployment

    async def call(self, tool, /, **arguments):
        result = await self.mcp.call_tool(tool, arguments)
        return Reply(result.content, result.is_error)

    async def data(self, tool, /, **arguments):
        return (await self.call(tool, **arguments)).data

    async def error(self, tool, /, **arguments):
        reply = await self.call(tool, **arguments)
        assert reply.failed, reply.blocks
        return reply.error

    async def tools(self):
        found, cursor = {}, None
        while True:
            page = await self.mcp.list_tools(cursor=cursor)
            found |= {tool.name: tool for tool in page.tools}
            if not (cursor := page.next_cursor):
                return found

    async def read(self, uri):
        return (await self.mcp.read_resource(uri)).contents[0].text

    @asynccontextmanager
    async def calling(self, tool, /, **arguments):
        """Yields the call as a task: await it for its Reply, or cancel it."""
        task = asyncio.create_task(self.call(tool, **arguments))
        try:
            yield task
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)


@asynccontextmanager
async def connected(server, deployment=None, **options):
    """A failure in the test comes out as itself, and not inside the client's exception groups."""
    failure = None
    async with Client(server, cache=None, **options) as client:
        try:
            yield BridgeClient(client, deployment)
        except BaseException as error:
            failure = error
    if failure:
        raise failure


@asynccontextmanager
async def bridge(config, role=None, claims=None, name="tester", **options):
    """`config` is a dict, with the audit off unless it says otherwise, or the Path of a file."""
    loaded = loading.from_file(config) if isinstance(config, Path) else loading.from_mapping({"audit": False, **config})
    async with Deployment(loaded).serving() as deployment:
        server = BridgeServer(deployment, Caller(name, role, claims or {}))
        async with connected(server, deployment, **options) as client:
            yield client


@asynccontextmanager
async def spawn(*arguments, env=None, cwd=None, stderr=None, **options):
    words = [*SPANWAY[1:], "serve", *map(str, arguments)]
    command = StdioServerParameters(command=SPANWAY[0], args=words, env={**os.environ, **(env or {})}, cwd=cwd)
    async with connected(stdio_client(command, stderr or sys.__stderr__), **options) as client:
        yield client


@dataclass
class Listening:
    process: subprocess.Popen
    port: int
    _log: object

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    @asynccontextmanager
    async def client(self, key=None, headers=None, **options):
        headers = {**({"Authorization": f"Bearer {key}"} if key else {}), **(headers or {})}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            connected(streamable_http_client(f"{self.url}/mcp", http_client=http), **options) as client,
        ):
            yield client


@contextmanager
def listen(*arguments, env=None, cwd=None):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*SPANWAY, "serve", *map(str, arguments), "--http", str(port)]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **(env or {})}, cwd=cwd)
        server = Listening(process, port, log)
        try:
            _wait_for(server)
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
            process.wait()


def _wait_for(server):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline and server.process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", server.port), 1):
            return
        time.sleep(0.05)
    raise AssertionError(f"the server did not start: {server.log()}")


def cli(*arguments, env=None, cwd=None, input=""):
    command, env = [*SPANWAY, *map(str, arguments)], {**os.environ, **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=env, cwd=cwd, input=input, timeout=120)


def person(answer, asked=None):
    """Gives that answer to each request for an approval, and adds its message to `asked`."""

    async def respond(context, params):
        if asked is not None:
            asked.append(params.message)
        return answer

    return respond


async def until(holds, seconds=20):
    """Polls a function, plain or async, until it gives something true."""
    deadline = time.monotonic() + seconds
    while True:
        value = holds()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        await asyncio.sleep(0.02)
