"""A small notes API on a real socket, with its document, for the tests of the core."""

import asyncio
import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

NOTE = {"id": 1, "title": "Milk", "author": {"email": "ada@example.com"}}
_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
_NOTE = {
    "type": "object",
    "required": ["title"],
    "properties": {
        "id": {"type": "integer"},
        "title": {"type": "string"},
        "weight": {"type": "number"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "author": {"type": "object", "properties": {"email": {"type": "string"}}},
    },
}


def _operation(name, summary, *parameters, **more):
    responses = {"200": {"description": "ok", "content": {"application/json": {"schema": _NOTE}}}}
    return {"operationId": name, "summary": summary, "parameters": list(parameters), "responses": responses, **more}


def _query(name, **schema):
    return {"name": name, "in": "query", "schema": schema}


PATHS = {
    "/notes": {
        "get": _operation(
            "listNotes",
            "List notes",
            _query("state", type="string", enum=["open", "done"]),
            _query("team", type="string"),
            _query("page", type="integer", minimum=1),
        ),
        "post": _operation(
            "createNote", "Create a note", requestBody={"content": {"application/json": {"schema": _NOTE}}}
        ),
    },
    "/notes/{id}": {
        "get": _operation("getNote", "Get a note", _ID),
        "delete": _operation("deleteNote", "Delete a note", _ID),
    },
    "/notes/secrets": {"get": _operation("adminSecrets", "Read the vault", tags=["admin"])},
    "/held": {"get": _operation("heldRead", "Wait"), "post": _operation("heldWrite", "Wait, writing")},
}


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes


@dataclass
class Notes:
    """`/held` answers once `release` is set, and counts the clients that hang up before."""

    url: str = ""
    document: Path | None = None
    requests: list = field(default_factory=list)
    hung_up: int = 0
    release: threading.Event = field(default_factory=threading.Event)

    def source(self, **settings):
        return {"openapi": str(self.document), **settings}

    def config(self, **settings):
        return {"sources": {"notes": self.source(**settings)}}

    def config_file(self, config):
        file = self.document.with_name("spanway.yaml")
        file.write_text(json.dumps(config, indent=1))
        return file

    def sent(self, method):
        return [request.target for request in self.requests if request.method == method]

    async def describe(self, request):
        return web.Response(body=self.document.read_bytes(), content_type="application/json")

    async def answer(self, request):
        self.requests.append(Request(request.method, request.path_qs, request.headers, await request.read()))
        if request.path == "/notes" and request.method == "GET":
            page = int(request.query.get("page", 1))
            more = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'} if page < 3 else {}
            return web.json_response([NOTE | {"id": page}], headers=more)
        try:
            while request.path == "/held" and not self.release.is_set():
                await asyncio.sleep(0.02)
        except asyncio.CancelledError:
            self.hung_up += 1
            raise
        return web.json_response(NOTE, status=404 if request.path == "/notes/404" else 200)


@contextmanager
def notes_api(folder, port=0):
    notes, loop = Notes(document=folder / "notes.json"), asyncio.new_event_loop()
    app = web.Application()
    app.router.add_get("/openapi.json", notes.describe)
    app.router.add_route("*", "/{path:.*}", notes.answer)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def wait(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result(30)

    wait(runner.setup())
    wait(web.TCPSite(runner, "127.0.0.1", port).start())
    notes.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    head = {"openapi": "3.1.0", "info": {"title": "Notes", "version": "1"}, "servers": [{"url": notes.url}]}
    notes.document.write_text(json.dumps({**head, "paths": PATHS}))
    try:
        yield notes
    finally:
        wait(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def people_database(folder):
    file = folder / "people.db"
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(
            "create table person (id integer primary key, name text, email text, team integer);"
            "insert into person values (1, 'Ada', 'ada@example.com', 1), (2, 'Bo', 'bo@example.com', 2);"
        )
    return file


def audit_rows(file, columns="tool, verdict"):
    """The last word on each call, straight from the table."""
    with closing(sqlite3.connect(file)) as connection:
        superseded = "select outcome_of from calls where outcome_of is not null"
        query = f"select {columns} from calls where intent is null or intent not in ({superseded}) order by time"
        return connection.execute(query).fetchall()
