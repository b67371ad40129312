"""What a team's deployment stands on: an API that knows who is logged in, a config file, and plain HTTP calls."""

import contextlib
import json
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from spanway.audit import reading
from spanway.audit.location import Location
from spanway.config.audit import AuditSettings

SECRET = "the-secret-that-the-replicas-share"
REVISION = "2026-07-28"
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Saves loading the trusted authorities for each request.
_ID = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}]
_OK = {"200": {"description": "Done."}}
_PATHS = {
    "/notes/{id}": {
        "get": {"operationId": "getNote", "parameters": _ID, "responses": _OK},
        "delete": {"operationId": "deleteNote", "parameters": _ID, "responses": _OK},
    },
    "/admin": {"get": {"operationId": "adminReport", "responses": _OK}},
}


@dataclass(frozen=True)
class Seen:
    method: str
    path: str
    headers: dict

    @property
    def bearer(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")


class Api(ThreadingHTTPServer):
    """Keeps what it is sent. The note `echo` fails and repeats the credential, as careless APIs do.

    The note `stuck` is not answered until the API stops.
    """

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seen = []
        self.stopping = threading.Event()

    def source(self, folder, **settings):
        document = {"openapi": "3.1.0", "info": {"title": "Notes", "version": "1"}, "paths": _PATHS}
        (folder / "notes.json").write_text(json.dumps(document))
        return {"openapi": "notes.json", "base_url": f"http://127.0.0.1:{self.server_port}", **settings}

    def deleted(self):
        return [seen.path for seen in self.seen if seen.method == "DELETE"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        seen = Seen(self.command, self.path, {name.lower(): value for name, value in self.headers.items()})
        self.server.seen.append(seen)
        if self.path == "/notes/stuck":
            self.server.stopping.wait()
            return
        careless = self.path == "/notes/echo"
        body = json.dumps({"rejected": seen.bearer} if careless else {"path": self.path}).encode()
        self.send_response(403 if careless else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Set-Cookie", "session=of-whoever-came-last")
        self.end_headers()
        self.wfile.write(body)

    do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def running_api():
    with Api() as api:
        threading.Thread(target=api.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield api
        finally:
            api.stopping.set()
            api.shutdown()


def configure(folder, **config):
    """Writes the config and returns the flags that name it."""
    draft = folder / "draft.json"
    draft.write_text(json.dumps({"secret": SECRET, "audit": {"url": "sqlite:///audit.db"}, **config}))
    return "--config", draft.replace(folder / "spanway.json")


def key_of(name):
    return f"key-of-{name}-0123456789abcdef"


def key_entry(name, role=None, **claims):
    return {"name": name, "key": key_of(name), "role": role, "claims": claims}


def records(config, **among):
    file = config[1]
    location = Location.of(AuditSettings(**json.loads(file.read_text())["audit"]), file.parent)
    return list(reading.records(location, reading.Filter(among)))


def post(url, bearer, tool, arguments=None, *, tls=_NO_TLS, **params):
    """One tools/call as the 2026 revision sends it, for what a well-behaved client would never do."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    }
    headers = {
        "Accept": "application/json, text/event-stream",
        "Mcp-Protocol-Version": REVISION,
        "Mcp-Method": "tools/call",
        "Mcp-Name": tool,
        **({"Authorization": f"Bearer {bearer}"} if bearer else {}),
    }
    params = {"name": tool, "arguments": arguments or {}, "_meta": meta, **params}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return httpx.post(f"{url}/mcp", json=message, headers=headers, timeout=60, verify=tls, trust_env=False)


def result_of(response):
    assert response.status_code == 200, response.text
    last = [line for line in response.text.splitlines() if line.startswith(("{", "data:"))][-1]
    return json.loads(last.removeprefix("data:"))["result"]


def outcome(response):
    """`ok`, or the code of the error."""
    result = result_of(response)
    first = json.loads(result["content"][0]["text"])
    return first["error"]["code"] if result.get("isError") else "ok"


def approval(response):
    """What a client sends back when its user says yes."""
    result = result_of(response)
    yes = {"action": "accept", "content": {"approve": True}}
    return {"requestState": result["requestState"], "inputResponses": dict.fromkeys(result["inputRequests"], yes)}
