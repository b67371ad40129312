"""A small API on loopback that costs next to nothing, and its OpenAPI document. Run as a module, it serves."""

import asyncio
import contextlib
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

import httptools
import uvloop
from msgspec import json

from benchmarks.rig.process import CHECKOUT, Command, launched
from tests.servers.programs import free_port

FAULTS = ("error", "busy", "drop", "half", "slow", "stall")
"""What the `fault` parameter can ask for."""


def item(id: int) -> dict[str, Any]:
    owner = {"id": id % 97, "login": f"user{id % 97}"}
    return {"id": id, "name": f"item {id}", "price": id % 1000 + 0.5, "tags": ["red", "small"], "owner": owner}


def document(url: str, copies: int = 0) -> dict[str, Any]:
    """Three operations, and `copies` more that each have a path and a body schema of their own."""
    id = _parameter("id", "path", type="integer")
    fault = _parameter("fault", "query", type="string", enum=list(FAULTS))
    count = _parameter("count", "query", type="integer")
    paths = {
        "/items/{id}": {"get": _operation("getItem", [id, fault], _reference("Item"))},
        "/items": {
            "get": _operation("listItems", [count], {"type": "array", "items": _reference("Item")}),
            "post": _operation("createItem", [fault], _reference("Item"), _reference("Item")),
        },
    }
    schemas = {"Item": _item_schema()}
    for number in range(copies):
        schema, schemas[f"Kind{number}"] = _reference(f"Kind{number}"), _item_schema()
        paths[f"/kind{number}/{{id}}"] = {"put": _operation(f"putKind{number}", [id, fault], schema, schema)}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Items", "version": "1"},
        "servers": [{"url": url}],
        "paths": paths,
        "components": {"schemas": schemas},
    }


def _parameter(name: str, place: str, **schema: Any) -> dict[str, Any]:
    return {"name": name, "in": place, "required": place == "path", "schema": schema}


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def _operation(name: str, parameters: list[Any], reply: Any, body: Any = None) -> dict[str, Any]:
    responses = {"200": {"description": "Done", "content": {"application/json": {"schema": reply}}}}
    sent = {"requestBody": {"content": {"application/json": {"schema": body}}}} if body else {}
    return {"operationId": name, "summary": f"Run {name}", "parameters": parameters, "responses": responses, **sent}


def _item_schema() -> dict[str, Any]:
    integer, string = {"type": "integer"}, {"type": "string"}
    properties = {
        "id": integer,
        "name": string,
        "price": {"type": "number"},
        "tags": {"type": "array", "items": string},
        "owner": {"type": "object", "properties": {"id": integer, "login": string}},
    }
    return {"type": "object", "required": ["id"], "properties": properties}


@contextlib.contextmanager
def serving() -> Iterator[str]:
    """Yields its URL."""
    port = free_port()
    with launched(Command([sys.executable, "-m", __name__, port], {"PYTHONPATH": str(CHECKOUT)})) as process:
        process.await_port(port)
        yield f"http://127.0.0.1:{port}"


class _Api(asyncio.Protocol):
    """The `on_` methods are called by the parser."""

    def __init__(self) -> None:
        self._parser = httptools.HttpRequestParser(self)
        self._url = self._body = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        path, _, query = self._url.decode().partition("?")
        asked, sent = dict(parse_qsl(query)), self._body
        self._url = self._body = b""
        if "count" in asked:
            self._write(_reply("200 OK", _listing(int(asked["count"]))))
        else:
            self._answer(_reply("200 OK", sent or json.encode(item(int(path.rpartition("/")[2])))), asked.get("fault"))

    def _answer(self, reply: bytes, fault: str | None) -> None:
        match fault:
            case None:
                self._write(reply)
            case "error":
                self._write(_reply("500 Internal Server Error", b'{"message":"broken"}'))
            case "busy":
                self._write(_reply("503 Service Unavailable", b'{"message":"busy"}'))
            case "drop":
                self._transport.abort()
            case "half":
                self._write(reply[:-20])
                self._transport.close()
            case "slow":
                asyncio.get_running_loop().call_later(0.1, self._write, reply)

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)


@cache
def _listing(count: int) -> bytes:
    return json.encode([item(id) for id in range(count)])


def _reply(status: str, body: bytes) -> bytes:
    return f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


async def _serve(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(_Api, "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve(int(sys.argv[1])))
