"""Two writes at once must not do what neither could alone."""

import asyncio

import pytest

from tests.harness import until
from tests.sql.scope.shop import affected, governed, rows


async def test_two_updates_cannot_together_move_a_row_outside_its_rule(engine):
    database = engine.create(
        "create table task (id integer primary key, author integer, assignee integer)",
        "insert into task values " + ", ".join(f"({n}, 3, 3)" for n in range(10)),
    )
    rules = {"task": "author = :employee or assignee = :employee"}
    async with governed(database, mask={}, exclude=[], row_rules=rules, writes="allow") as client:
        for n in range(10):
            writes = [f"update task set {column} = 4 where id = {n}" for column in ("author", "assignee")]
            await asyncio.gather(*(client.call("db_execute", sql=sql) for sql in writes))
        assert await rows(client, "select count(*) from task where author + assignee = 7") == [[10]]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_callers_write_cannot_try_which_rows_its_other_write_has_locked(engine):
    database = engine.create(
        "create table task (id integer primary key, author integer)",
        "create table log (n integer)",
        "insert into task values (1, 3)",
    )
    rules = {"task": "author = :employee"}
    async with governed(database, mask={}, exclude=[], row_rules=rules, writes="allow") as client:
        slow = asyncio.create_task(affected(client, "insert into log values (sleep(1))"))
        while not database.rows("select 1 from information_schema.processlist where state = 'User sleep'"):
            assert not slow.done()
            await asyncio.sleep(0.01)
        assert await affected(client, "delete from task where id = 1") == 1
        assert await rows(client, "select count(*) from log") == [[1]]
        await slow


@pytest.mark.engines("postgresql")
async def test_a_hidden_namesake_does_not_let_one_write_make_up_for_another(engine):
    tables = [f"create table {schema}.task (id integer primary key, author integer)" for schema in ("public", "api")]
    database = engine.create("create schema api", *tables)
    database.run(f"alter database {database.name} set search_path = public, api")
    policy = {"mask": {}, "exclude": [], "include": ["api.*"], "row_rules": {"api.task": "author = :employee"}}
    async with governed(database, writes="allow", **policy) as client:
        slow = asyncio.create_task(client.call("db_execute", sql="insert into task select 1, 4 from pg_sleep(1)"))
        await until(lambda: slow.done() or database.rows("select 1 from pg_stat_activity where wait_event = 'PgSleep'"))
        assert await affected(client, "insert into task values (2, 3)") == 1
        assert (await slow).failed
    assert database.rows("select id from api.task") == [[2]]
