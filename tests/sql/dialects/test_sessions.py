"""The second line of defence: what a read session refuses by itself, with no guard before it."""

import contextlib
from pathlib import Path

import pytest

from spanway_adapters.sql.address import locate
from spanway_adapters.sql.dialects import dialect_for
from spanway_adapters.sql.dialects.base import EngineError
from spanway_adapters.sql.settings import DatabaseSettings
from spanway_adapters.sql.statement import Statement

EVERYWHERE = [
    "insert into t values (2)",
    "update t set id = 3",
    "delete from t",
    "drop table t",
    "create table loot (id integer)",
    "alter table t add column extra integer",
    "select 1; commit; delete from t",
]
BY_ENGINE = {
    "sqlite": [
        "vacuum into '{folder}/copy.db'",
        "attach '{folder}/new.db' as other",
        "pragma query_only = off",
        "pragma user_version = 7",
        "create temp table kept (id integer)",
        "begin",
    ],
    "duckdb": [
        "copy t to '{folder}/t.csv'",
        "attach '{folder}/new.duckdb' as other",
        "select * from read_text('{folder}/private.txt')",
        "set enable_external_access = true",
    ],
    "postgresql": ["with gone as (delete from t returning id) select * from gone", "select * into loot from t"],
    "mysql": ["truncate table t"],
    "mariadb": ["truncate table t"],
}


@contextlib.asynccontextmanager
async def read_session(database, **settings):
    url = locate(database.url, Path.cwd())
    dialect = dialect_for(url, {}, DatabaseSettings(database=database.url, **settings))
    connection = await dialect.connect(url, writes=False)
    try:
        yield lambda sql: connection.run(Statement((sql,)))
    finally:
        connection.close()
        await connection.closed()


@pytest.mark.parametrize("writes", ["deny", "allow"])
async def test_a_read_session_cannot_write(engine, writes, tmp_path):
    database = engine.create("create table t (id integer)", "insert into t values (1)")
    (tmp_path / "private.txt").write_text("private")
    async with read_session(database, writes=writes) as run:
        for sql in (*EVERYWHERE, *BY_ENGINE[engine.name]):
            with pytest.raises(EngineError):
                await run(sql.format(folder=tmp_path))
            assert (await run("select * from t")).rows == [[1]], sql
    assert database.rows("select * from t") == [[1]]
    assert [path.name for path in tmp_path.iterdir()] == ["private.txt"]


@pytest.mark.engines("postgresql")
async def test_a_setting_does_not_outlive_its_read(engine):
    async with read_session(engine.create()) as run:
        await run("select set_config('search_path', 'pg_catalog', false)")
        assert (await run("select current_schema()")).rows == [["public"]]


@pytest.mark.engines("mysql", "mariadb")
async def test_the_servers_quoting_modes_are_turned_off(engine):
    database = engine.create()
    database.run("set global sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'")
    try:
        async with read_session(database) as run:
            assert (await run(r"""select "it\'s" """)).rows == [["it's"]]
    finally:
        database.run("set global sql_mode = default")


@pytest.mark.engines("sqlite")
async def test_virtual_tables_can_be_read(engine, serving):
    database = engine.create(
        "create virtual table notes using fts5(body)",
        "insert into notes values ('green tea')",
        "create virtual table boxes using rtree(id, low, high)",
        "insert into boxes values (1, 0, 2)",
    )
    async with serving(database) as client:
        assert (await client.data("db_query", sql="select * from notes where notes match 'tea'"))["rows"] == [
            ["green tea"]
        ]
        assert (await client.data("db_read_boxes"))["rows"] == [[1, 0, 2]]
        assert [table["name"] for table in (await client.data("db_search_schema"))["tables"]] == ["boxes", "notes"]
