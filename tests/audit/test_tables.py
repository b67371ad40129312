import contextlib
import sqlite3
from pathlib import Path

import pytest

from spanway.audit.record import Entry
from spanway.audit.tables import FORMAT, calls
from spanway.errors import ConfigError
from tests.audit.stores import Store, call
from tests.servers.databases import Sqlite


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
async def test_every_format_is_still_read_verified_and_added_to(version, tmp_path):
    store = Store(Sqlite("sqlite", tmp_path).create())
    with contextlib.closing(sqlite3.connect(store.location.path)) as connection:
        connection.executescript((Path(__file__).parent / f"formats/{version}.sql").read_text(encoding="utf-8"))
    await store.keep(call("new", time=1_900_000_000))
    assert [(record["tool"], record["verdict"]) for record in store.records()] == [
        ("read", "ok"),
        ("written", "ok"),
        ("interrupted", "unknown"),
        ("refused", "denied"),
        ("new", "ok"),
    ]
    assert store.problems() == []


async def test_a_later_format_is_neither_read_nor_written(store):
    await store.keep(call())
    store.database.run(f"update audit_format set version = {FORMAT + 1}")
    with pytest.raises(ConfigError, match=f"has format {FORMAT + 1}.*Upgrade Spanway"):
        store.records()
    await store.keep(call())
    assert store.database.rows("select count(*) from calls") == [[1]]


def test_a_row_is_an_entry_and_its_place_in_a_chain():
    assert calls.c.keys() == [*Entry._fields, "chain", "position", "seal"]
