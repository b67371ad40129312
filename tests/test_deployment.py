import signal
import sqlite3
from contextlib import ExitStack, closing

import pytest
from mcp_types import ToolListChangedNotification

from spanway.errors import ConfigError
from tests.harness import bridge, listen, until
from tests.servers.notes import NOTE, notes_api, people_database
from tests.servers.programs import free_port


async def names(client):
    return set(await client.tools())


async def lacks(client, name):
    return name not in await names(client)


async def has(client, name):
    return name in await names(client)


async def test_an_edit_is_announced_in_both_eras_and_a_call_in_flight_finishes(notes):
    heard = []

    async def hear(message):
        heard.append(type(message))

    with listen("--config", notes.config_file(notes.config())) as server:
        async with (
            server.client(mode="legacy", message_handler=hear) as old,
            server.client() as new,
            new.mcp.listen(tools_list_changed=True) as events,
            new.calling("notes_heldRead") as call,
        ):
            await until(lambda: notes.requests)
            notes.config_file(notes.config(exclude=["held*"]))
            await anext(aiter(events))
            await until(lambda: ToolListChangedNotification in heard)
            assert await lacks(old, "notes_heldRead")
            notes.release.set()
            assert (await call).data == NOTE


@pytest.mark.parametrize(
    "broken", ["sources: [", '{"sources": {"notes": {"openapi": "notes.json", "exclude": ["nothing"]}}}']
)
async def test_a_broken_edit_is_reported_and_the_old_config_stays(notes, caplog, broken):
    file = notes.config_file(notes.config())
    async with bridge(file) as client:
        file.write_text(broken)
        await until(lambda: "spanway.yaml:1:" in caplog.text)
        assert await client.data("notes_getNote", id=1) == NOTE
        notes.config_file(notes.config(writes="allow"))
        await until(lambda: has(client, "notes_deleteNote"))


async def test_a_rotated_secret_file_takes_effect(notes, tmp_path):
    (tmp_path / "token").write_text("first-token")

    async def sends_second():
        await client.data("notes_getNote", id=1)
        return notes.requests[-1].headers["Authorization"] == "Bearer second-token"

    async with bridge(notes.config_file(notes.config(credential={"bearer": "${file:token}"}))) as client:
        assert not await sends_second()
        (tmp_path / "token").write_text("second-token")
        await until(sends_second)


async def test_a_removed_key_stops_working(notes):
    keys = [{"name": name, "key": f"{name}-0123456789abcdef"} for name in ("ann", "bob")]
    with listen("--config", notes.config_file(notes.config() | {"auth": {"keys": keys}})) as server:
        async with server.client(keys[0]["key"]) as client:
            await client.data("notes_getNote", id=1)
            notes.config_file(notes.config() | {"auth": {"keys": keys[1:]}})
            await until(lambda: "Reloaded" in server.log())
            with pytest.raises(Exception, match=r"(?i)401|unauthorized|error"):
                await client.call("notes_getNote", id=1)
    assert len(notes.requests) == 1


async def test_sighup_reads_the_document_again(notes):
    with listen(notes.document) as server:
        notes.document.write_text(notes.document.read_text().replace("getNote", "fetchNote"))
        server.process.send_signal(signal.SIGHUP)
        async with server.client() as client:
            await until(lambda: has(client, "fetchNote"))


async def test_a_source_that_is_down_joins_when_it_is_back(tmp_path):
    port = free_port()
    late = {"openapi": f"http://127.0.0.1:{port}/openapi.json"}
    async with bridge({"sources": {"late": late, "db": {"database": str(people_database(tmp_path))}}}) as client:
        assert (await client.data("db_query", sql="select 1"))["rows"] == [[1]]
        assert (await client.error("late_getNote", id=1))["code"] == "unavailable"
        with notes_api(tmp_path, port):
            await until(lambda: has(client, "late_getNote"), 40)
            assert await client.data("late_getNote", id=1) == NOTE


async def test_a_source_whose_rules_stop_fitting_is_taken_out(tmp_path, caplog):
    file = people_database(tmp_path)

    async def taken_out():
        assert "ada@" not in (await client.call("db_query", sql="select * from person")).text
        return await lacks(client, "db_query")

    async with bridge({"sources": {"db": {"database": str(file), "mask": {"columns": ["person.email"]}}}}) as client:
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("alter table person rename column email to mail")
        await until(taken_out, 60)
    assert "person.email" in caplog.text


async def test_a_veto_keeps_an_edit_out(notes, caplog):
    def veto(config):
        raise ConfigError("Not this one.")

    async with bridge(notes.config_file(notes.config())) as client:
        client.deployment.vetoes.append(veto)
        notes.config_file(notes.config(writes="allow"))
        await until(lambda: "Not this one." in caplog.text)
        assert await lacks(client, "notes_deleteNote")


async def test_a_document_that_cannot_be_read_again_keeps_being_served(notes, tmp_path, caplog):
    (tmp_path / "host").mkdir()
    with ExitStack() as stack:
        host = stack.enter_context(notes_api(tmp_path / "host"))
        async with bridge(
            {"sources": {"notes": {"openapi": f"{host.url}/openapi.json", "base_url": notes.url}}}
        ) as client:
            stack.close()
            client.deployment.reload_wanted.set()
            await until(lambda: "cannot be opened afresh" in caplog.text)
            assert await client.data("notes_getNote", id=1) == NOTE


async def test_an_edit_applies_once_the_file_that_it_names_is_there(notes, tmp_path, caplog):
    async with bridge(notes.config_file(notes.config())) as client:
        notes.config_file(notes.config(writes="allow", credential={"bearer": "${file:late}"}))
        await until(lambda: "Cannot read" in caplog.text)
        (tmp_path / "late").write_text("a-token")
        await until(lambda: has(client, "notes_deleteNote"))


async def test_a_fetched_document_that_is_no_document_leaves_the_others_serving(notes):
    wrong = {"openapi": f"{notes.url}/notes/404"}
    async with bridge({"sources": {"wrong": wrong, "notes": notes.source()}}) as client:
        assert await client.data("notes_getNote", id=1) == NOTE
    with pytest.raises(ConfigError, match="404"):
        async with bridge({"sources": {"wrong": wrong}}):
            pass
