import json
import signal
import subprocess

import pytest

from spanway.demo.shop import open_shop
from tests.harness import SPANWAY, cli, listen

KEY = "a-key-that-is-long-enough"


def test_spanway_is_probed_over_http_with_a_key_and_nothing_is_called():
    with open_shop() as config:
        config.write_text(config.read_text() + f"auth: {{keys: [{{name: probe, key: {KEY}}}]}}\n")
        with listen("--config", config) as server:
            refused = cli("probe", f"{server.url}/mcp")
            header = "Authorization: Bearer ${KEY}"
            done = cli("probe", f"{server.url}/mcp", "--json", "--header", header, env={"KEY": KEY})
        methods = {
            json.loads(line)["method"] for line in cli("audit", "--config", config, "--json").stdout.splitlines()
        }
    assert (refused.returncode, "HTTP 401" in refused.stderr) == (1, True)
    report = json.loads(done.stdout)
    assert (report["ok"], report["protocol_version"], report["tools"], report["prompts"]) == (True, "2026-07-28", 10, 2)
    assert methods == {"login"}


def test_a_servers_name_cannot_steer_the_terminal(old_server):
    done = cli("probe", "--", *old_server())
    assert "old\\u001b[2J[red] 1.0" in done.stdout


def test_a_history_shows_availability_and_when_the_tools_changed(old_server, tmp_path):
    history = ["--history", tmp_path / "history.jsonl"]
    cli("probe", *history, "--", *old_server({"name": "a"}))
    done = cli("probe", *history, "--every", 0.1, "--count", 2, "--", *old_server({"name": "b"}))
    assert done.returncode == 0
    assert done.stdout.count("added b; removed a") == 2
    assert "100.00%" in done.stdout
    summary = json.loads(cli("probe", *history, "--json", "--", *old_server({"name": "b"})).stdout)["history"]
    assert sum(day["up"] for day in summary["days"]) == 4


def test_ctrl_c_ends_a_watch_with_its_summary(old_server):
    command = [*SPANWAY, "probe", "--every", "600", "--", *old_server()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert " up " in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert "availability" in process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert process.returncode == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["ws://127.0.0.1/mcp"],
        ["--count", "2", "true"],
        ["--header", "A: b", "true"],
        ["--header", "A b: c", "http://127.0.0.1/mcp"],
    ],
)
def test_bad_usage_is_explained(arguments):
    done = cli("probe", *arguments)
    assert (done.returncode, done.stderr.startswith("spanway: A") or "--" in done.stderr) == (2, True)
