import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from spanway.probe.sample import take_sample
from spanway.protocol.client import Command, Endpoint
from tests.servers.programs import free_port


async def test_a_handshake_era_server_is_counted_and_never_called(old_server, tmp_path):
    sample = await take_sample(Command(old_server(*({"name": name} for name in "abcde"))), timeout=60)
    assert (sample.error, sample.protocol_version) == (None, "2025-03-26")
    assert sample.capabilities == ["resources", "tools"]
    assert (sample.tools, sample.resources, sample.resource_templates, sample.prompts) == (5, 1, 0, 0)
    lists = {"tools/list", "resources/list", "resources/templates/list"}
    greetings = {"server/discover", "initialize", "notifications/initialized"}
    assert set((tmp_path / "methods").read_text().split()) == lists | greetings


@pytest.mark.parametrize(
    ("words", "timeout", "says"),
    [
        (["no-such-program"], 60, "Cannot start no-such-program"),
        ([sys.executable, "-c", "print('hello')"], 60, "ended without answering"),
        ([sys.executable, "-c", "raise SystemExit('no licence key')"], 60, "It said: no licence key"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], 0.5, "No answer within 0.5 seconds"),
    ],
)
async def test_a_command_that_is_no_server_is_explained(words, timeout, says):
    assert says in (await take_sample(Command(words), timeout)).error


async def test_a_closed_port_is_explained():
    assert "The connection failed" in (await take_sample(Endpoint(f"http://127.0.0.1:{free_port()}/mcp"), 60)).error


@pytest.mark.parametrize(("status", "says"), [(401, "--header"), (404, "/mcp"), (502, "HTTP 502"), (200, "text/html")])
async def test_a_site_that_is_no_server_is_explained(status, says):
    class Page(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Page) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        sample = await take_sample(Endpoint(f"http://127.0.0.1:{site.server_port}/"), 60)
        site.shutdown()
    assert says in sample.error
