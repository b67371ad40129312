"""The official inspector's check that every model vendor would accept the tools' schemas."""

import gzip
import json
import os
import subprocess

import pytest

from spanway.demo.shop import open_shop
from tests.harness import listen
from tests.servers.locations import CHECKOUT
from tests.servers.programs import free_port, node_package, program

GITHUB = CHECKOUT.parent / "shared/data/openapi/github.json.gz"


def strictly_listed(home, *arguments):
    inspector = node_package("@modelcontextprotocol/inspector").parents[1] / ".bin/mcp-inspector"
    env = {**os.environ, "HOME": str(home), "PATH": os.path.dirname(program("node"))}
    with listen(*arguments) as server:
        command = [inspector, "--cli", f"{server.url}/mcp", "--method", "tools/list", "--strict"]
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr[-4000:]
    return [tool["name"] for tool in json.loads(done.stdout)["tools"]]


@pytest.mark.parametrize(("mode", "tool"), [("direct", "store_refundOrder"), ("search", "call_write_tool")])
def test_the_demo_is_accepted(tmp_path, mode, tool):
    with open_shop() as config:
        assert tool in strictly_listed(tmp_path, "--config", config, "--mode", mode)


@pytest.mark.skipif(not GITHUB.exists(), reason="GitHub's OpenAPI document is not at hand")
def test_all_of_github_is_accepted(tmp_path):
    (document := tmp_path / "github.json").write_bytes(gzip.decompress(GITHUB.read_bytes()))
    flags = ["--base-url", f"http://127.0.0.1:{free_port()}", "--allow-writes", "--mode", "direct"]
    assert len(strictly_listed(tmp_path, document, *flags)) > 1000
