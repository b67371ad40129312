"""What is on record when a server is stopped, is killed, or has nowhere to write."""

import asyncio

import httpx
import pytest

from tests.deployment.team import configure, post, records
from tests.harness import cli, listen, spawn, until


@pytest.fixture
def config(tmp_path, api):
    return configure(tmp_path, sources={"notes": api.source(tmp_path, writes="allow")})


async def test_a_client_that_leaves_at_once_loses_no_record(config):
    async with spawn(*config) as client:
        await client.data("notes_deleteNote", id="first")
        await client.data("notes_getNote", id="last")
    assert [(record["arguments"]["id"], record["verdict"]) for record in records(config)] == [
        ("first", "ok"),
        ("last", "ok"),
    ]


async def test_a_write_in_flight_stays_on_record_when_the_server_is_killed(config, api):
    with listen(*config) as server:
        call = asyncio.create_task(asyncio.to_thread(post, server.url, None, "notes_deleteNote", {"id": "stuck"}))
        await until(lambda: "/notes/stuck" in api.deleted(), 60)
        server.process.kill()
        with pytest.raises(httpx.TransportError):
            await call
    assert [(record["tool"], record["verdict"]) for record in records(config)] == [("notes_deleteNote", "unknown")]
    assert cli("audit", "verify", *config).returncode == 0


async def test_without_a_home_to_write_in_reads_work_and_writes_are_refused(tmp_path, api):
    (tmp_path / "not-a-folder").touch()
    config = configure(tmp_path, sources={"notes": api.source(tmp_path, writes="allow")}, audit={}, secret=None)
    with listen(*config, env={"XDG_STATE_HOME": str(tmp_path / "not-a-folder")}) as server:
        async with server.client() as client:
            assert await client.data("notes_getNote", id="homeless") == {"path": "/notes/homeless"}
            assert (await client.error("notes_deleteNote", id="homeless"))["code"] == "unavailable"
        await until(lambda: "Cannot use the audit store" in server.log())
    assert "/notes/homeless" not in api.deleted()
