import subprocess

from mcp.client.stdio import StdioServerParameters

from tests.harness import SPANWAY, cli, connected, until
from tests.servers.programs import free_port, listening


def test_the_tour_shows_each_promise_and_leaves_nothing_behind(tmp_path):
    proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": "", "NO_PROXY": ""}
    done = cli("demo", cwd=tmp_path, env={"TMPDIR": str(tmp_path), "XDG_STATE_HOME": str(tmp_path), **proxy})
    assert (done.returncode, done.stderr) == (0, "")
    shown = " ".join(done.stdout.split())
    for part in (
        "store_getOrder",
        '{"name": "Darjeeling First Flush", "stock": 3}',
        "Kenji Mori *** 106.75",
        "sales_query denied",
        "/orders/107/refund",
        '"refunded"',
        "sales_query cancelled",
        "install cursor",
    ):
        assert part in shown
    assert "deleteProduct" not in shown
    assert "\x1b" not in done.stdout
    assert not list(tmp_path.iterdir())


def test_a_reader_that_leaves_early_causes_no_traceback():
    with subprocess.Popen([*SPANWAY, "demo"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


async def test_an_assistant_that_starts_it_gets_stdio():
    async with connected(StdioServerParameters(command=SPANWAY[0], args=[*SPANWAY[1:], "demo", "--serve"])) as client:
        assert (await client.data("store_getOrder", id=102))["customer"] == {"name": "Kenji Mori", "email": "***"}
        assert (await client.error("store_getOrder", id=1))["status"] == 404


async def test_over_http_it_stays_up_until_it_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    port = free_port()
    with subprocess.Popen([*SPANWAY, "demo", "--serve", "--http", str(port)]) as process:
        try:
            await until(lambda: listening(port), 60)
            async with connected(f"http://127.0.0.1:{port}/mcp") as client:
                assert len(await client.data("store_listProducts", kind="green")) == 2
        finally:
            process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (0, [])
