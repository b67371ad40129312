import asyncio
import contextlib
import sqlite3
import stat
import subprocess
import sys

import pytest

from spanway.audit import Audit, recorder, writer
from spanway.audit.store import Store as ChainStore
from spanway.config.audit import AuditSettings
from spanway.errors import CallError, SpanwayError
from tests.audit.stores import SECRET, Store, call
from tests.harness import until
from tests.servers.databases import PASSWORD

WRITER = """
import asyncio, pathlib, sys
from spanway.audit import Audit, Record
from spanway.config.audit import AuditSettings

async def main(url, secret, name):
    audit = Audit(AuditSettings(url=url), pathlib.Path(), secret.encode())
    assert "sqlalchemy" not in sys.modules
    for number in range(200):
        record = Record(name, None, "tools/call", tool=str(number), verdict="ok")
        if number % 20 == 19:
            await audit.begin_write(record)
        audit.submit(record)
    await audit.aclose()

from spanway.audit import recorder
recorder.WRITE_PATIENCE = recorder.CLOSE_PATIENCE = 120
asyncio.run(main(*sys.argv[1:]))
"""


async def test_a_record_comes_back_as_it_was_submitted(store):
    fields = {"source": "shop", "statement": "select 'é😀\t\\N'", "duration_ms": 1.235, "bytes": 2**40, "reason": "why"}
    record = call(arguments={"id": [1]}, time=0, **fields)
    audit = store.audit()
    audit.submit(record)
    record.arguments["id"].append("a later change")
    await audit.aclose()
    assert store.records() == [
        {"time": "1970-01-01T00:00:00.000Z", "caller": "ada", "role": "support", "method": "tools/call", "tool": "get"}
        | {"arguments": {"id": [1]}, "verdict": "ok", "chain": 1, "position": 1}
        | fields
    ]
    assert store.problems() == []


async def test_hostile_text_is_stored_and_verifies(store):
    text = "a\0b\ud800'); drop table calls; --\n\\.\n"
    await store.keep(call(text, caller=text, statement=text, arguments={text: text}), call("", role=None))
    assert store.tools() == [text.replace("\0", "\ufffd").replace("\ud800", "\ufffd"), ""]
    assert store.problems() == []


async def test_reads_are_stored_without_waiting_for_the_end(store):
    async with contextlib.aclosing(store.audit()) as audit:
        audit.submit(call())
        await until(lambda: not audit.waiting)
        assert store.tools() == ["get"]


async def test_a_write_is_unknown_until_its_outcome_replaces_it(store):
    async with contextlib.aclosing(store.audit()) as audit:
        await audit.begin_write(record := call("delete"))
        assert [found["verdict"] for found in store.records()] == ["unknown"]
        audit.submit(record)
    assert [found["verdict"] for found in store.records()] == ["ok"]
    assert store.records(verdict=["unknown"]) == []
    assert store.database.rows("select verdict from calls order by position") == [["unknown"], ["ok"]]
    assert store.problems() == []


async def test_a_caller_that_gives_up_waiting_does_not_stop_the_others(store):
    async with contextlib.aclosing(store.audit()) as audit:
        writes = [asyncio.create_task(audit.begin_write(call(str(number)))) for number in range(30)]
        await asyncio.sleep(0)
        writes.pop(0).cancel()
        await asyncio.gather(*writes)
        assert len(store.records()) == 30


def test_processes_that_start_together_share_a_new_store(store):
    command = [sys.executable, "-c", WRITER, store.database.url, SECRET.decode()]
    processes = [subprocess.Popen([*command, name]) for name in "abcd"]
    assert [process.wait(200) for process in processes] == [0] * 4
    assert store.database.rows("select count(distinct chain) from calls") == [[4]]
    assert len(store.records()) == 800
    assert store.problems() == []


async def test_an_outage_refuses_writes_and_keeps_reads_for_later(postgres, caplog):
    store = Store(postgres.create())
    async with contextlib.aclosing(store.audit()) as audit:
        await audit.begin_write(call("before"))
        postgres.stop()
        try:
            audit.submit(call("read"))
            with pytest.raises(CallError) as refusal:
                await audit.begin_write(write := call("write", verdict="failed"))
            audit.submit(write)
            await until(lambda: "Cannot use the audit store" in caplog.text)
        finally:
            postgres.start()
        await until(lambda: not audit.waiting)
    assert refusal.value.code == "unavailable"
    assert [(r["tool"], r["verdict"]) for r in store.records()][1:] == [("read", "ok"), ("write", "failed")]
    assert store.problems() == []
    assert PASSWORD not in caplog.text


async def test_a_write_does_not_wait_for_ever_for_a_store_that_is_locked(postgres, monkeypatch):
    store = Store(postgres.create())
    async with contextlib.aclosing(store.audit()) as audit:
        await audit.begin_write(call("before"))
        monkeypatch.setattr(recorder, "WRITE_PATIENCE", 0.2)
        with postgres.connect(store.database.name) as other, other.transaction():
            other.execute("lock table calls")
            with pytest.raises(CallError, match="was not sent"):
                await audit.begin_write(write := call("write", verdict="failed"))
        audit.submit(write)
    assert [record["verdict"] for record in store.records(tool=["write"])] == ["failed"]


async def test_records_that_find_no_room_are_counted_on_record(store, monkeypatch, caplog):
    monkeypatch.setattr(writer, "CAPACITY", 5_000)
    audit = store.audit()
    for _ in range(500):
        audit.submit(call())
    await audit.aclose()
    accounts = [int(r["reason"].split()[0]) for r in store.records() if r["method"] == "audit/lost"]
    assert sum(accounts) == audit.lost == 500 - len(store.records(tool=["get"])) > 0
    assert "being lost" in caplog.text


async def test_a_loss_goes_on_record_though_no_call_follows_it(postgres, monkeypatch):
    store = Store(postgres.create())
    monkeypatch.setattr(writer, "CAPACITY", 600)
    async with contextlib.aclosing(store.audit()) as audit:
        await audit.begin_write(call("before"))
        with postgres.connect(store.database.name) as other, other.transaction():
            other.execute("lock table calls")
            audit.submit(call("held up"))
            await until(lambda: store.database.rows("select 1 from pg_locks where not granted"))
            audit.submit(call("dropped"))
    assert [record["tool"] or record["method"] for record in store.records()] == ["before", "held up", "audit/lost"]


async def test_a_batch_whose_commit_went_unheard_is_stored_once(store, monkeypatch):
    extend, failures = ChainStore._extend, [OSError("connection lost")]

    def unheard(self, head, entries):
        done = extend(self, head, entries)
        if failures:
            self._head = head
            raise failures.pop()
        return done

    monkeypatch.setattr(ChainStore, "_extend", unheard)
    await store.keep(call())
    assert not failures
    assert store.tools() == ["get"]
    assert store.problems() == []


async def test_a_store_that_was_emptied_under_a_process_is_reported_and_used_again(store, caplog):
    async with contextlib.aclosing(store.audit()) as audit:
        await audit.begin_write(call("first"))
        store.database.run("delete from calls", "delete from chains")
        await audit.begin_write(call("second"))
    assert store.tools() == ["second"]
    assert "chain 1 was changed or removed" in caplog.text


async def test_a_deleted_file_is_made_again(tmp_path):
    async with contextlib.aclosing(Audit(AuditSettings(url="sqlite:///audit.db"), tmp_path, SECRET)) as audit:
        await audit.begin_write(call("first"))
        for file in tmp_path.glob("audit.db*"):
            file.unlink()
        await audit.begin_write(call("second"))
    with contextlib.closing(sqlite3.connect(tmp_path / "audit.db")) as connection:
        assert connection.execute("select tool from calls").fetchall() == [("second",)]


async def test_the_default_store_is_a_private_file_in_the_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    async with contextlib.aclosing(Audit(AuditSettings(), tmp_path / "elsewhere", SECRET)) as audit:
        assert not (tmp_path / "spanway").exists()
        await audit.begin_write(call())
        assert {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "spanway").glob("audit.db*")} == {0o600}


async def test_a_store_that_cannot_be_made_is_explained_and_does_not_hold_up_the_end(tmp_path, caplog):
    (tmp_path / "file").touch()
    audit = Audit(AuditSettings(url="sqlite:///file/audit.db"), tmp_path, SECRET)
    with pytest.raises(SpanwayError, match=r"Cannot use the audit store at .*audit\.db"):
        await audit.check()
    audit.submit(call())
    await audit.aclose()
    assert "1 audit records could not be stored" in caplog.text


async def test_a_table_of_someone_else_is_left_alone(store):
    store.database.run("create table calls (phone text)")
    with pytest.raises(SpanwayError, match="has calls, but is not a whole audit store"):
        await store.audit().check()


async def test_a_database_that_cannot_hold_unicode_is_refused(postgres):
    postgres.create().run("create database latin encoding 'LATIN1' template template0")
    with pytest.raises(SpanwayError, match="LATIN1"):
        await Audit(AuditSettings(url=postgres.url("latin")), postgres.folder, SECRET).check()


async def test_an_account_that_cannot_change_records_can_add_them(postgres):
    store = Store(postgres.create())
    await store.audit().check()
    store.database.run(
        f"create role appender login password '{PASSWORD}'",
        "grant select on audit_format to appender",
        "grant insert on calls to appender",
        "grant select, insert, update on chains to appender",
    )
    url = store.database.url.replace("//postgres:", "//appender:")
    async with contextlib.aclosing(Audit(AuditSettings(url=url), postgres.folder, SECRET)) as audit:
        await audit.begin_write(call())
    assert store.tools() == ["get"]


async def test_nothing_is_kept_when_the_audit_is_off(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    async with contextlib.aclosing(Audit(None, tmp_path, SECRET)) as audit:
        await audit.begin_write(record := call())
        audit.submit(record)
    assert list(tmp_path.iterdir()) == []
