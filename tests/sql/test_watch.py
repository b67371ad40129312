import pytest

from tests.harness import until


async def test_a_new_table_is_found_and_gets_its_tools(engine, serving):
    database = engine.create("create table old (id integer primary key)")
    async with serving(database, writes="allow") as client:
        database.run("create table fresh (id integer primary key)", "drop table old")

        async def described():
            return not (await client.call("db_describe_table", table="fresh")).failed

        async def listed():
            tools = await client.tools()
            return "db_read_fresh" in tools and "db_read_old" not in tools

        await until(described)
        await until(listed)


async def test_a_change_is_noticed_without_a_call_that_needs_it(engine, serving, monkeypatch):
    monkeypatch.setattr("spanway_adapters.sql.database._TICK_SECONDS", 0.05)
    database = engine.create("create table t (id integer primary key)")
    async with serving(database, writes="allow") as client:
        database.run("alter table t add column extra integer")

        async def told():
            return "extra" in (await client.tools())["db_read_t"].description

        await until(told)


async def test_a_dropped_column_does_not_break_the_table_tool(engine, serving):
    database = engine.create("create table t (id integer, extra integer)", "insert into t values (1, 2)")
    async with serving(database, writes="allow") as client:
        await client.data("db_read_t")
        database.run("alter table t drop column extra")
        await client.call("db_read_t")
        assert await client.data("db_read_t") == {"columns": ["id"], "rows": [[1]]}


async def test_a_large_schema_starts_with_its_names(engine, serving, monkeypatch):
    monkeypatch.setattr("spanway_adapters.sql.watch.REFLECTED_AT_START", 2)
    database = engine.create(*(f"create table t{n} (id integer primary key, note text)" for n in range(3)))
    async with serving(database) as client:
        assert "db_read_t2" in await client.tools()
        assert await client.data("db_read_t2") == {"columns": ["id", "note"], "rows": []}

        async def told():
            return "note" in (await client.tools())["db_read_t2"].description

        await until(told)


@pytest.mark.engines("postgresql")
async def test_a_function_that_was_just_made_can_be_called(engine, serving):
    database = engine.create()
    async with serving(database) as client:
        database.run("create function twice(integer) returns integer immutable language sql as 'select $1 * 2'")

        async def called():
            return not (await client.call("db_query", sql="select twice(2)")).failed

        await until(called)
