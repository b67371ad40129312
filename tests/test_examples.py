import os
import subprocess
import sys

import pytest
from mcp_types import ElicitResult

from tests.harness import spawn
from tests.servers.locations import CHECKOUT
from tests.servers.programs import free_port, running

EXAMPLES = CHECKOUT / "examples"
SHOWN = {
    "api": ["writes are off", '["Sencha","Assam"]', "DELETE http://127.0.0.1"],
    "database": ["- customer.email", '["Ines Duarte","***"]', '"mcpServers"'],
    "team": ['"rows":[[5]]', '"rows":[["Kenji Mori","***"]]', "HTTP 401", "desk-japan"],
    "embedding": ["Mounted at /assistant\nserver", "on stdio\nserver"],
    "jsonrpc-adapter": ['"email":"***"', '"method":"account.credit"', "\tloyalty_account_get\tok"],
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*/run")), ids=lambda script: script.parent.name)
def test_an_example_shows_what_it_says(script):
    env = {**os.environ, "PORT": str(free_port())}
    done = subprocess.run([script], env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=240)
    assert done.returncode == 0, done.stdout
    assert [part for part in SHOWN[script.parent.name] if part not in done.stdout] == [], done.stdout


async def test_an_adapter_from_outside_gets_approval_from_the_core(tmp_path):
    example, port, asked = EXAMPLES / "jsonrpc-adapter", free_port(), []
    install = ["-m", "uv", "pip", "install", "-q", "--python", sys.executable, "--target", tmp_path, "--no-deps"]
    subprocess.run([sys.executable, *install, "--no-build-isolation", example], check=True)

    async def approve_the_second(context, params):
        asked.append(params.message)
        return ElicitResult(action="accept", content={"approve": len(asked) == 2})

    env = {"PYTHONPATH": str(tmp_path), "PORT": str(port)}
    with running([sys.executable, example / "service.py", port], tmp_path, ready=port, user=None):
        async with spawn(
            "--config", example / "spanway.yaml", env=env, elicitation_callback=approve_the_second
        ) as client:
            assert (await client.error("loyalty_account_credit", id=1, points=500))["code"] == "declined"
            assert await client.data("loyalty_account_credit", id=1, points=5, _select="points") == 125
            assert (await client.error("loyalty_account_get", id=2))["code"] == "upstream_error"
    assert '"points":500' in asked[0]
