import asyncio
import json
import signal
import socket

import httpx
import pytest

from spanway.protocol import messages
from tests.harness import cli, listen, until
from tests.servers.notes import NOTE, notes_api

ERAS = pytest.mark.parametrize("mode", ["auto", "legacy"])
ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
KEYS = [{"name": "ann", "key": "ann-0123456789abcdef"}, {"name": "bob", "key": "bob-0123456789abcdef"}]


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def post(server, message, **headers):
    content = message if isinstance(message, bytes) else json.dumps(message)
    return httpx.post(f"{server.url}/mcp", content=content, headers=ACCEPT | headers, trust_env=False, timeout=30)


def get(server, path, **headers):
    return httpx.get(server.url + path, headers=headers, trust_env=False, timeout=30)


def session(server, version="2025-03-26", **headers):
    hello = request(0, "initialize", protocolVersion=version, capabilities={}, clientInfo={"name": "t", "version": "1"})
    return {"Mcp-Session-Id": post(server, hello, **headers).headers["Mcp-Session-Id"]}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    http = {"public_url": "https://mcp.example.com/mcp", "allowed_origins": ["https://app.example.com"]}
    with (
        notes_api(tmp_path_factory.mktemp("notes")) as notes,
        listen("--config", notes.config_file(notes.config(writes="allow") | {"http": http})) as server,
    ):
        server.notes = notes
        yield server


@ERAS
async def test_a_call_and_its_cancellation_arrive(shared, mode):
    notes, before = shared.notes, shared.notes.hung_up
    async with shared.client(mode=mode) as client:
        assert await client.data("notes_getNote", id=1) == NOTE
        async with client.calling("notes_heldRead"):
            await until(lambda: notes.requests[-1].target == "/held")
        await until(lambda: notes.hung_up > before)


async def test_the_end_of_a_session_cancels_its_calls(shared):
    headers, before = session(shared), shared.notes.hung_up
    shared.notes.requests.clear()
    held = asyncio.create_task(
        asyncio.to_thread(post, shared, request(1, "tools/call", name="notes_heldRead"), **headers)
    )
    await until(lambda: shared.notes.requests)
    httpx.delete(f"{shared.url}/mcp", headers=headers, trust_env=False)
    await until(lambda: shared.notes.hung_up > before)
    await held


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "MCP.example.com"}, 200),
        ({"Host": "rebound.example"}, 421),
        ({"Host": "localhost.rebound.example"}, 421),
        ({"Host": "rebound.example@localhost"}, 421),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Origin": "https://app.example.com"}, 200),
        ({"Origin": "http://app.example.com"}, 403),
        ({"Origin": "http://localhost.rebound.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_host_and_origin_are_checked(shared, headers, status):
    assert post(shared, request(1, "ping"), **session(shared), **headers).status_code == status


def test_an_allowed_page_passes_its_preflight(shared):
    headers = {"Origin": "https://app.example.com", "Access-Control-Request-Method": "POST"}
    reply = httpx.options(f"{shared.url}/mcp", headers=headers, trust_env=False)
    assert reply.headers["Access-Control-Allow-Origin"] == "https://app.example.com"


@pytest.mark.parametrize(
    ("message", "status", "code"),
    [
        (b"{nope", 400, -32700),
        (b"", 400, -32700),
        ({"jsonrpc": "2.0", "id": 1, "method": 5}, 400, -32600),
        (request(1, "ping", pad="x" * messages.MOST_BYTES), 413, -32600),
        (b"[" * 100_000, 400, -32600),
        ([request(1, "ping")], 400, -32600),
    ],
    ids=["not json", "empty", "no method", "long", "deep", "batch"],
)
def test_what_is_not_a_request_gets_its_error(shared, message, status, code):
    reply = post(shared, message, **{"MCP-Protocol-Version": "2026-07-28"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)


def test_a_batch_in_the_revision_that_has_them(shared):
    headers, notice = session(shared), {"jsonrpc": "2.0", "method": "notifications/initialized"}
    call = request("b", "tools/call", name="notes_getNote", arguments={"id": 1})
    replies = {reply["id"]: reply for reply in post(shared, [notice, request("a", "ping"), call, 5], **headers).json()}
    assert set(replies) == {"a", "b", None}
    assert json.loads(replies["b"]["result"]["content"][0]["text"]) == NOTE
    assert post(shared, [notice], **headers).status_code == 202
    assert post(shared, [request(1, "ping")], **{"Mcp-Session-Id": "gone"}).status_code == 404


def test_an_argument_keeps_every_digit(shared):
    call = json.dumps(
        request(1, "tools/call", name="notes_createNote", arguments={"body": {"title": "a", "weight": 0.5}})
    )
    post(shared, call.replace("0.5", "0.12345678901234567890").encode(), **session(shared))
    assert b"0.12345678901234567890" in shared.notes.requests[-1].body


async def test_health_is_public_while_metrics_and_sessions_belong_to_key_holders(notes):
    ann, bob = ({"Authorization": f"Bearer {entry['key']}"} for entry in KEYS)
    with listen("--config", notes.config_file(notes.config() | {"auth": {"keys": KEYS}})) as server:
        assert [get(server, path).status_code for path in ("/healthz", "/readyz", "/metrics", "/x")] == [
            200,
            200,
            401,
            404,
        ]
        async with server.client(KEYS[0]["key"]) as client:
            await client.data("notes_getNote", id=1)
        metrics = get(server, "/metrics", **ann).text
        assert 'spanway_calls_total{method="tools/call",source="notes",verdict="ok"} 1.0' in metrics
        assert 'spanway_calls_total{method="login",source="",verdict="denied"} 1.0' in metrics
        opened = session(server, **ann)
        assert [post(server, request(1, "ping"), **opened, **who).status_code for who in (ann, bob)] == [200, 404]


@ERAS
async def test_sigterm_lets_a_call_finish_and_turns_new_ones_away(notes, mode):
    with listen(notes.document) as server:
        async with server.client(mode=mode) as client:
            await client.tools()
            async with client.calling("heldRead") as call:
                await until(lambda: notes.requests)
                server.process.terminate()
                await until(lambda: get(server, "/readyz").status_code == 503)
                assert post(server, request(1, "ping")).status_code == 503
                notes.release.set()
                assert (await call).data == NOTE
        assert server.process.wait(20) == 0
        assert "Traceback" not in server.log()


@pytest.mark.parametrize(("drain", "signals"), [(0, [signal.SIGTERM]), (600, [signal.SIGTERM, signal.SIGINT])])
async def test_what_outlasts_the_drain_is_cancelled_and_answered(notes, drain, signals):
    with listen("--config", notes.config_file(notes.config() | {"http": {"drain": drain}})) as server:
        async with server.client() as client, client.calling("notes_heldRead") as call:
            await until(lambda: notes.requests)
            for number in signals:
                server.process.send_signal(number)
            assert (await call).error["code"] == "unavailable"
        await until(lambda: notes.hung_up)
        assert server.process.wait(20) == 0


def test_listening_beyond_loopback_needs_auth(notes):
    done = cli("serve", notes.document, "--http", "0.0.0.0:0")
    assert done.returncode == 2
    assert "--no-auth" in done.stderr


def test_a_taken_port_is_named(notes):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", notes.document, "--http", taken.getsockname()[1])
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Cannot listen on 127.0.0.1" in done.stderr
