import asyncio

import duckdb
import pytest

from spanway.adapter import CallError, Source
from spanway_adapters.sql import plugin, pool
from tests.harness import until
from tests.servers.databases import SERVERS


def running(database, word):
    return sum(word in (statement or "") for statement in database.sessions())


async def test_two_hundred_calls_at_once_share_a_few_connections(engine, serving):
    database = engine.create()
    async with serving(database, pool_size=4) as client:
        answers = await asyncio.gather(*(client.data("db_query", sql="select :n", params={"n": n}) for n in range(200)))
        assert [answer["rows"] for answer in answers] == [[[n]] for n in range(200)]
        if engine.name in SERVERS:
            assert len(database.sessions()) <= 5


@pytest.mark.engines("postgresql")
async def test_a_full_queue_answers_unavailable(engine, serving, monkeypatch):
    monkeypatch.setattr(pool, "LONGEST_QUEUE", 0)
    database = engine.create()
    async with serving(database, pool_size=1) as client, client.calling("db_query", sql="select pg_sleep(30)"):
        await until(lambda: running(database, "pg_sleep"))
        error = await client.error("db_query", sql="select 1")
    assert (error["code"], error["message"]) == ("unavailable", "All 1 connections to the database are busy.")


async def test_a_long_wait_answers_unavailable():
    class Idle:
        usable = True

        def is_orphaned(self):
            return False

    async def connect():
        return Idle()

    one, release = pool.Pool(connect, 1), asyncio.Event()
    holder = asyncio.create_task(one.use(lambda _: release.wait(), 1))
    await asyncio.sleep(0)
    with pytest.raises(CallError, match="busy"):
        await one.use(lambda _: release.wait(), 0.01)
    release.set()
    assert await holder
    assert await one.use(lambda _: release.wait(), 0.01)


@pytest.mark.engines(*SERVERS)
async def test_lost_connections_are_replaced_unnoticed(engine, serving):
    database = engine.create("create table t (n integer)")
    async with serving(database, writes="allow") as client:
        for n in range(2):
            await asyncio.gather(*(client.data("db_query", sql="select 1") for _ in range(4)))
            assert await client.data("db_insert_t", rows=[{"n": n}]) == {"affected": 1}
            database.drop_sessions()
    assert database.rows("select n from t order by n") == [[0], [1]]


@pytest.mark.engines(*SERVERS)
async def test_a_restart_costs_only_the_calls_in_flight(engine, serving):
    database = engine.create()
    sleep = (
        "select pg_sleep(25)" if engine.name == "postgresql" else "select 1 from (select sleep(25) as s) d where s = 0"
    )
    async with serving(database) as client, client.calling("db_query", sql=sleep) as in_flight:
        await until(lambda: running(database, "sleep"))
        await client.data("db_query", sql="select 1")
        await asyncio.to_thread(engine.stop)
        try:
            assert (await in_flight).error["code"] == "unavailable"
            down = await client.error("db_query", sql="select 1")
        finally:
            await asyncio.to_thread(engine.start)
        assert down["code"] == "unavailable"
        assert str(engine.port) in down["message"]
        assert (await client.data("db_query", sql="select 1"))["rows"] == [[1]]


@pytest.mark.engines("duckdb")
async def test_an_idle_bridge_lets_go_of_the_file(engine, serving, monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0)
    monkeypatch.setattr("spanway_adapters.sql.watch._ACTIVE_SECONDS", 0)
    monkeypatch.setattr("spanway_adapters.sql.database._TICK_SECONDS", 0.05)
    database = engine.create("create table t (n integer)")

    def write():
        try:
            with duckdb.connect(engine.folder / f"{database.name}.duckdb") as connection:
                return connection.execute("insert into t values (1)").fetchall()
        except duckdb.ConnectionException:
            return None

    async with serving(database) as client:
        assert (await client.data("db_read_t"))["rows"] == []
        await until(write)
        assert (await client.data("db_read_t"))["rows"] == [[1]]


@pytest.mark.engines("duckdb")
async def test_writes_work_once_a_read_only_source_of_the_same_file_has_gone(engine, serving):
    database = engine.create("create table t (n integer)")
    reading = plugin.open(Source("old", plugin.settings(database=database.url)))
    await reading.discover()
    async with serving(database, writes="allow") as client:
        assert (await client.data("db_read_t"))["rows"] == []
        assert "reading only" in (await client.error("db_insert_t", rows=[{"n": 1}]))["message"]
        await reading.aclose()

        async def written():
            return not (await client.call("db_insert_t", rows=[{"n": 1}])).failed

        await until(written)
