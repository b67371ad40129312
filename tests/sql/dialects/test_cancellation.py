import asyncio
import contextlib
import json
import random
import sqlite3
import subprocess
import threading
import time

import pytest

from tests.harness import SPANWAY, spawn, until
from tests.servers.databases import SERVERS

ENDLESS = "select sum(a.n + b.n + c.n + d.n) as endless from numbers a, numbers b, numbers c, numbers d"
BRIEF = "select count(*), sum(a.n * b.n) from numbers a, numbers b where b.n < 100"
NUMBERS = ("create table numbers (n integer)", "insert into numbers values " + ", ".join(f"({n})" for n in range(1000)))


async def is_working(database):
    """Asks the database itself, past the bridge."""
    if database.engine.name in SERVERS:
        return any("endless" in (statement or "") for statement in database.sessions())
    if database.engine.name == "sqlite":
        with contextlib.closing(database.engine.connect(database.name)) as connection:
            connection.execute("pragma busy_timeout = 0")
            try:
                connection.execute("begin exclusive")
            except sqlite3.OperationalError:
                return True
        return False
    # DuckDB lists no running queries, but it works on this process's other threads.
    before = time.process_time() - time.thread_time()
    await asyncio.sleep(0.2)
    return time.process_time() - time.thread_time() - before > 0.005


async def is_idle(database):
    return not await is_working(database)


async def test_cancelling_a_call_stops_its_query(engine, serving):
    database = engine.create(*NUMBERS)
    async with serving(database, pool_size=1) as client:
        async with client.calling("db_query", sql=ENDLESS) as call:
            await until(lambda: is_working(database))
            call.cancel()
        await until(lambda: is_idle(database))
        assert (await client.data("db_query", sql="select 1"))["rows"] == [[1]]


async def test_a_deadline_stops_the_query(engine, serving):
    database = engine.create(*NUMBERS)
    async with serving(database, limits={"timeout": 1}) as client:
        assert (await client.error("db_query", sql=ENDLESS))["code"] == "timeout"
        await until(lambda: is_idle(database))


async def test_a_slow_call_does_not_hold_up_another(engine, serving):
    database = engine.create(*NUMBERS)
    async with serving(database) as client, client.calling("db_query", sql=ENDLESS) as slow:
        await until(lambda: is_working(database))
        assert (await client.data("db_query", sql="select 1"))["rows"] == [[1]]
        assert not slow.done()


async def test_cancellations_at_random_moments_leak_nothing_and_spare_other_calls(engine, serving):
    database, chance = engine.create(*NUMBERS), random.Random(7)

    async def cancel_some(client):
        for _ in range(50):
            async with client.calling("db_query", sql=chance.choice([ENDLESS, BRIEF, "select 1"])):
                await asyncio.sleep(chance.random() ** 2 * 0.03)

    async with serving(database, pool_size=3) as client:
        cancelling = asyncio.gather(cancel_some(client), cancel_some(client))
        while not cancelling.done():
            assert (await client.data("db_query", sql=BRIEF))["rows"] == [[100_000, 499_500 * 4950]]
        await cancelling
        await until(lambda: is_idle(database))
        if engine.name in SERVERS:
            await until(lambda: len(database.sessions()) <= 4)  # The pool, and the one that watches the schema.
        await asyncio.gather(*(client.data("db_query", sql=BRIEF) for _ in range(6)))
    await until(lambda: not any(thread.name == "spanway-sql" for thread in threading.enumerate()))
    if engine.name in SERVERS:
        await until(lambda: not database.sessions())


@pytest.mark.engines("postgresql")
async def test_the_server_stops_the_query_of_a_bridge_that_was_killed(engine):
    if engine.version < 14:
        pytest.skip("PostgreSQL notices a dead client from version 14.")
    database = engine.create(*NUMBERS)
    with subprocess.Popen([*SPANWAY, "call", database.url, "query", json.dumps({"sql": ENDLESS})]) as process:
        try:
            await until(lambda: is_working(database), 60)
        finally:
            process.kill()
    await until(lambda: not database.sessions())


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_client_that_leaves_stops_its_query(engine):
    database = engine.create(*NUMBERS)
    async with spawn(database.url) as client:
        call = asyncio.create_task(client.call("query", sql=ENDLESS))
        await until(lambda: is_working(database))
    await asyncio.gather(call, return_exceptions=True)
    await until(lambda: not database.sessions())


async def test_a_cancelled_write_is_rolled_back(engine, serving):
    database = engine.create(*NUMBERS, "create table t (n bigint)")
    async with serving(database, writes="allow", pool_size=1) as client:
        async with client.calling("db_execute", sql=f"insert into t select 1 union all {ENDLESS}"):
            await until(lambda: is_working(database))
        await until(lambda: is_idle(database))
        assert await client.data("db_insert_t", rows=[{"n": 2}]) == {"affected": 1}
    assert database.rows("select n from t") == [[2]]
