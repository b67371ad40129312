import asyncio
import json

import pytest
from mcp import MCPError

from tests.harness import bridge, until
from tests.servers.notes import NOTE, audit_rows, people_database


@pytest.fixture
def audited(notes, tmp_path):
    return lambda **settings: notes.config(**settings) | {"audit": {"url": f"sqlite:///{tmp_path}/audit.db"}}


async def test_a_slow_call_blocks_no_other_and_its_cancellation_arrives(notes, audited, tmp_path):
    async with bridge(audited()) as client, client.calling("notes_heldRead") as call:
        await until(lambda: notes.requests)
        assert await client.data("notes_getNote", id=1) == NOTE
        call.cancel()
        await until(lambda: notes.hung_up)
    assert audit_rows(tmp_path / "audit.db") == [("notes_heldRead", "cancelled"), ("notes_getNote", "ok")]


async def test_a_deadline_reaches_the_backend(notes):
    async with bridge(notes.config(limits={"timeout": 0.5})) as client:
        assert (await client.error("notes_heldRead"))["code"] == "timeout"
        await until(lambda: notes.hung_up)


async def test_a_write_that_was_cut_off_is_of_unknown_outcome(notes, audited, tmp_path):
    async with bridge(audited(writes="allow", limits={"timeout": 1})) as client:
        assert "may have taken effect" in json.dumps(await client.error("notes_heldWrite"))
        async with client.calling("notes_heldWrite"):
            await until(lambda: len(notes.requests) == 2)
    assert notes.sent("POST") == ["/held", "/held"]
    assert audit_rows(tmp_path / "audit.db") == [("notes_heldWrite", "unknown")] * 2


async def test_a_write_is_refused_when_it_cannot_be_recorded(notes, tmp_path):
    (tmp_path / "audit.db").write_text("This is not a database. " * 100)
    async with bridge(notes.config(writes="allow") | {"audit": {"url": f"sqlite:///{tmp_path}/audit.db"}}) as client:
        assert (await client.error("notes_deleteNote", id=1))["code"] == "unavailable"
    assert notes.requests == []


async def test_a_long_call_reports_progress(notes):
    heard = []

    async def hear(progress, total, message):
        heard.append(message)
        notes.release.set()

    async with bridge(notes.config()) as client:
        assert not (await client.mcp.call_tool("notes_heldRead", {}, progress_callback=hear)).is_error
    assert heard[0].startswith("Still working")


async def test_every_way_in_leaves_one_record(notes, audited, tmp_path):
    config = audited(writes="allow", mask={"fields": ["email"]}) | {"mode": "search"}
    async with bridge(config) as client:
        await client.data("call_write_tool", name="notes_createNote", arguments={"body": NOTE})
        await client.error("notes_getNote", id="one")
        await client.error("notes_getNote", id=404)
        await client.data("search_tools", query="notes")
        await client.error("call_read_tool", name="nothing")
        await client.read("spanway://notes/get/notes/1")
        with pytest.raises(MCPError):
            await client.call("nothing", email="ada@example.com")
    assert audit_rows(tmp_path / "audit.db", "method, source, tool, verdict") == [
        ("tools/call", "notes", "notes_createNote", "ok"),
        ("tools/call", "notes", "notes_getNote", "failed"),
        ("tools/call", "notes", "notes_getNote", "failed"),
        ("tools/call", None, "search_tools", "ok"),
        ("tools/call", None, "call_read_tool", "denied"),
        ("resources/read", "notes", "notes_getNote", "ok"),
        ("tools/call", None, "nothing", "denied"),
    ]
    assert "ada@" not in str(audit_rows(tmp_path / "audit.db", "*"))


async def test_a_masked_column_is_masked_among_the_recorded_arguments(tmp_path):
    source = {"database": str(people_database(tmp_path)), "mask": {"columns": ["person.email"]}}
    async with bridge({"sources": {"db": source}, "audit": {"url": f"sqlite:///{tmp_path}/audit.db"}}) as client:
        await client.call("db_read_person", where={"email": "ada@example.com"})
    assert audit_rows(tmp_path / "audit.db", "arguments") == [('{"where":{"email":"***"}}',)]


async def test_an_error_body_is_masked(notes):
    async with bridge(notes.config(mask={"detect": ["email"]})) as client:
        error = await client.error("notes_getNote", id=404)
    assert error["status"] == 404
    assert "Milk" in str(error["body"])
    assert "ada@" not in str(error)


async def test_a_rate_holds_for_calls_at_once_and_for_resources(notes):
    roles = {"desk": {"rate": "3/hour", "sources": {"notes": {}}}}
    async with bridge(notes.config() | {"roles": roles}, "desk") as client:
        replies = await asyncio.gather(*(client.call("notes_getNote", id=1) for _ in range(6)))
        with pytest.raises(MCPError):
            await client.read("spanway://notes/get/notes/1")
    assert [reply.error["code"] for reply in replies if reply.failed] == ["rate_limited"] * 3
    assert len(notes.requests) == 3


async def test_a_write_that_landed_is_a_success_though_its_reply_ran_out_of_time(notes, monkeypatch):
    monkeypatch.setattr("spanway.dispatch.call.shape", lambda *_: asyncio.Future())
    async with bridge(notes.config(writes="allow", limits={"timeout": 3})) as client:
        reply = await client.call("notes_deleteNote", id=1)
    assert reply.data is None
    assert "succeeded" in reply.notices["truncated"]
