"""The commit, on PostgreSQL, where a deferred trigger can hold it open."""

import asyncio
from pathlib import Path

import pytest

from spanway.config.sources import Limits
from spanway_adapters.sql.address import locate
from spanway_adapters.sql.dialects import dialect_for
from spanway_adapters.sql.settings import DatabaseSettings
from spanway_adapters.sql.statement import Statement
from spanway_adapters.sql.transaction import transact
from tests.harness import until

pytestmark = pytest.mark.engines("postgresql")

HELD_COMMIT = (
    "create table t (n integer)",
    "create function hold() returns trigger language plpgsql"
    " as 'begin perform pg_advisory_xact_lock(1); return null; end'",
    "create constraint trigger hold after insert on t initially deferred for each row execute function hold()",
)


async def test_a_write_cancelled_during_its_commit_reports_the_outcome(engine):
    database = engine.create(*HELD_COMMIT)
    url = locate(database.url, Path.cwd())
    connection = await dialect_for(url, {}, DatabaseSettings(database=database.url)).connect(url, writes=True)
    with engine.connect(database.name) as holder:
        holder.execute("select pg_advisory_lock(1)")
        statements = [Statement(("insert into t values (1)",))]
        write = asyncio.create_task(transact(connection, statements, Limits(), lambda: asyncio.sleep(0)))
        await until(lambda: "COMMIT" in database.sessions())
        write.cancel()
        await asyncio.sleep(0.05)
    assert (await write).affected == 1
    assert database.rows("select n from t") == [[1]]
    connection.close()


async def test_a_commit_without_an_answer_is_not_repeated(engine, serving):
    database = engine.create(*HELD_COMMIT)
    with engine.connect(database.name) as holder:
        holder.execute("select pg_advisory_lock(1)")
        async with serving(database, writes="allow") as client, client.calling("db_insert_t", rows=[{"n": 1}]) as call:
            await until(lambda: "COMMIT" in database.sessions())
            database.drop_sessions()
            assert "may or may not" in (await call).error["message"]
    assert database.rows("select n from t") == []


async def test_a_constraint_that_fails_at_the_commit_is_a_plain_refusal(engine, serving):
    database = engine.create("create table t (n integer unique initially deferred)")
    async with serving(database, writes="allow", pool_size=1) as client:
        assert (await client.error("db_insert_t", rows=[{"n": 1}, {"n": 1}]))["code"] == "invalid_arguments"
        assert await client.data("db_insert_t", rows=[{"n": 1}]) == {"affected": 1}
