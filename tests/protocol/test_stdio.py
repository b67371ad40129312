import json
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.harness import SPANWAY, spawn, until
from tests.servers.notes import NOTE

ERAS = pytest.mark.parametrize("mode", ["auto", "legacy"])


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def hello(version):
    return request(0, "initialize", protocolVersion=version, capabilities={}, clientInfo={"name": "t", "version": "1"})


class Raw:
    def __init__(self, process):
        self.process = process

    def send(self, message):
        self.process.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
        self.process.stdin.flush()

    def ask(self, message):
        self.send(message)
        return json.loads(self.process.stdout.readline())


@contextmanager
def raw(*arguments, version="2025-11-25"):
    with subprocess.Popen(
        [*SPANWAY, "serve", *map(str, arguments)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        try:
            server = Raw(process)
            assert server.ask(hello(version))["result"]["protocolVersion"] == version
            server.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
            yield server
        finally:
            process.kill()


@ERAS
async def test_a_lone_source_has_no_prefix_and_a_cancellation_arrives(notes, mode):
    async with spawn(notes.document, "--header", "X-Key: ${KEY}", env={"KEY": "k3y-k3y"}, mode=mode) as client:
        assert await client.data("getNote", id=1) == NOTE
        assert notes.requests[0].headers["X-Key"] == "k3y-k3y"
        async with client.calling("heldRead"):
            await until(lambda: len(notes.requests) == 2)
        await until(lambda: notes.hung_up)
        assert await client.data("getNote", id=1) == NOTE


@pytest.mark.parametrize(
    "leave",
    [lambda process: process.stdin.close(), lambda process: process.send_signal(signal.SIGTERM)],
    ids=["eof", "sigterm"],
)
async def test_leaving_aborts_the_request_and_ends_the_server(notes, leave):
    with raw(notes.document) as server:
        server.send(request(1, "tools/call", name="heldRead"))
        await until(lambda: notes.requests)
        leave(server.process)
        await until(lambda: notes.hung_up)
        assert server.process.wait(20) == 0


def test_what_is_not_a_request_gets_its_error_and_the_connection_goes_on(notes):
    with raw(notes.document) as server:
        for message, id, code in [
            (b"{nope", None, -32700),
            (b"\xff\xfe\xfd", None, -32700),
            (b"5", None, -32600),
            ({"jsonrpc": "1.0", "id": 1, "method": "ping"}, 1, -32600),
            ({"jsonrpc": "2.0", "id": None, "method": "ping"}, None, -32600),
            ([request(2, "ping")], None, -32600),
            (request(3, "ping", pad="x" * 5_000_000), 3, -32600),
            (request(4, "no/such"), 4, -32601),
            (request(5, "tools/call"), 5, -32602),
            (request(6, "tools/call", name="getNote", arguments=[1]), 6, -32602),
            (request(7, "ping") | {"params": [1]}, 7, -32602),
        ]:
            reply = server.ask(message)
            assert (reply["id"], reply["error"]["code"]) == (id, code)
        for silent in (
            {"method": "no/such"},
            {"method": "notifications/cancelled", "params": 5},
            {"id": 9, "result": 5},
        ):
            server.send({"jsonrpc": "2.0", **silent})
        assert server.ask(request("last", "ping")) == {"jsonrpc": "2.0", "id": "last", "result": {}}


def test_a_batch_is_answered_as_one_without_its_cancelled_member(notes):
    with raw(notes.document, version="2025-03-26") as server:
        server.send([request("a", "ping"), request("b", "tools/call", name="heldRead"), 5, request("a", "ping")])
        replies = server.ask({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "b"}})
        assert sorted((str(reply["id"]), "error" in reply) for reply in replies) == [
            ("None", True),
            ("a", False),
            ("a", True),
        ]
        assert server.ask([])["error"]["code"] == -32600


def test_an_argument_keeps_every_digit(notes):
    with raw(notes.document, "--allow-writes") as server:
        call = json.dumps(
            request(1, "tools/call", name="createNote", arguments={"body": {"title": "a", "weight": 0.5}})
        )
        assert not server.ask(call.replace("0.5", "0.12345678901234567890").encode())["result"]["isError"]
    assert b"0.12345678901234567890" in notes.requests[0].body


def test_files_in_place_of_pipes(notes, tmp_path):
    (tmp_path / "in").write_text(json.dumps(hello("2025-06-18")))
    with open(tmp_path / "in") as given, open(tmp_path / "out", "w") as taken:
        subprocess.run([*SPANWAY, "serve", notes.document], stdin=given, stdout=taken, check=True, timeout=60)
    assert json.loads((tmp_path / "out").read_text())["result"]["serverInfo"]["name"] == "spanway"
    assert subprocess.run([*SPANWAY, "serve", notes.document], stdin=subprocess.DEVNULL, timeout=60).returncode == 0


def test_requests_piped_in_by_a_script_get_their_replies_however_early_it_ends(notes):
    lines = [hello("2025-11-25"), request(2, "tools/call", name="heldRead")]
    with subprocess.Popen(
        [*SPANWAY, "serve", notes.document], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.write("\n".join(map(json.dumps, lines)).encode())
        process.stdin.close()
        process.stdout.readline()
        time.sleep(1)
        notes.release.set()
        assert json.loads(json.loads(process.stdout.readline())["result"]["content"][0]["text"]) == NOTE
        assert process.wait(60) == 0
