"""A loopback API that records what it is sent, and small documents for it."""

import json
import threading
from contextlib import asynccontextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

from spanway.adapter import Grant, Source
from spanway_adapters.openapi import plugin
from tests.harness import bridge

TEXT = {"type": "string"}
INTEGER = {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}
FILE = {"type": "string", "format": "binary"}
UNUSED_URL = "http://127.0.0.1:9"
"""For calls that are planned and never sent."""


@dataclass
class Seen:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._handle
        raise AttributeError(name)

    def _handle(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.seen = Seen(self.command, self.requestline.split(" ")[1], self.headers, body)
        self.server.seen.append(self.seen)
        self.server.answer(self)

    def reply(self, body=b"", status=200, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.begin(status, {"Content-Length": len(data), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(data)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()

    def hang_up(self):
        self.close_connection = True

    def wait_until_dropped(self):
        self.hang_up()
        self.connection.settimeout(60)
        self.connection.recv(1)
        self.server.dropped += 1

    def log_message(self, *_):
        pass


class Backend(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.seen, self.dropped = [], 0
        self.replies({"ok": True})
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def replies(self, *reply):
        self.answer = lambda exchange: exchange.reply(*reply)

    def answers_in_turn(self, *answers):
        """Each is the arguments of a reply, or a function of the exchange. The last one repeats."""
        waiting = list(answers)

        def answer(exchange):
            turn = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            turn(exchange) if callable(turn) else exchange.reply(*turn)

        self.answer = answer

    def handle_error(self, *_):
        """Many tests have the bridge hang up."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def parameter(name, location="query", schema=TEXT, **keys):
    return {"name": name, "in": location, "schema": schema, **keys}


def an_object(*required, **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def operation(*parameters, name="op", body=None, media="application/json", encoding=None, reply=None, **keys):
    success = {"description": "Done", **({"content": {"application/json": {"schema": reply}}} if reply else {})}
    made = {"operationId": name, "parameters": list(parameters), "responses": {"200": success}, **keys}
    content = {media: {"schema": body, **({"encoding": encoding} if encoding else {})}}
    return made if body is None else made | {"requestBody": {"required": True, "content": content}}


def document(routes, schemas=None, schemes=None, **keys):
    """`routes` maps "GET /path" to an operation."""
    paths = {}
    for route, node in routes.items():
        method, path = route.split(" ", 1)
        paths.setdefault(path, {})[method.lower()] = node
    head = {"info": {"title": "Shop", "version": "1"}, "paths": paths, **keys}
    components = {"schemas": schemas or {}, "securitySchemes": schemes or {}}
    return head if "swagger" in keys else {"openapi": "3.0.3", "components": components, **head}


def saved(folder, content, name="openapi.json"):
    file = Path(folder, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(file)


@asynccontextmanager
async def opened(location, **settings):
    adapter = plugin.open(Source("api", plugin.settings(openapi=location, **settings)))
    try:
        yield adapter
    finally:
        await adapter.aclose()


async def discover(location, **settings):
    async with opened(location, **settings) as adapter:
        return await adapter.discover()


async def planned(tool, **arguments):
    return await tool.plan(arguments, Grant(), {})


def serving(location, **settings):
    """A bridge whose tools are `api_...`."""
    return bridge({"mode": "direct", "sources": {"api": {"openapi": location, "writes": "allow", **settings}}})
