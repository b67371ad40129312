"""The official conformance suite, against a real server over HTTP."""

import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.harness import listen
from tests.servers.programs import node_package, program

HERE = Path(__file__).parent
REPLIES = {
    "/image": (200, "image/png", b"\x89PNG\r\n\x1a\n"),
    "/audio": (200, "audio/wav", b"RIFF\0\0\0\0WAVE"),
    "/file": (200, "application/pdf", b"%PDF-1.7\n\xff"),
    "/missing": (404, "text/plain", b"There is nothing here."),
}
SLOW = 7
"""Seconds, in which a call reports its progress three times."""


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(SLOW if self.path == "/slow" else 0)
        status, media_type, body = REPLIES.get(self.path, (200, "text/plain", b"Done."))
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        env = {"FIXTURE_URL": f"http://127.0.0.1:{api.server_port}"}
        with listen("--config", HERE / "spanway.yaml", env=env) as listening:
            yield listening
        api.shutdown()


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_only_the_listed_scenarios_fail(server, revision, tmp_path):
    suite = [program("node"), node_package("@modelcontextprotocol/conformance") / "dist/index.js", "server"]
    expected = HERE / "expected-failures" / f"{revision}.yaml"
    options = [
        "--url",
        f"{server.url}/mcp",
        "--requirements",
        revision,
        "--expected-failures",
        expected,
        "-o",
        tmp_path,
    ]
    for _ in range(2):  # Some of the suite's checks wait only half a second, which a busy machine can miss.
        done = subprocess.run([*suite, *options], capture_output=True, text=True, timeout=140)
        if done.returncode == 0:
            break
    assert done.returncode == 0, f"{done.stdout[-1500:]}{done.stderr[-1500:]}\nThe details are in {tmp_path}."
    assert "Traceback" not in server.log()
