"""Large results are cut, and leave the connection fit for the next call."""

import tracemalloc

import pytest

from tests.harness import until
from tests.servers.databases import SERVERS

NUMBERS = ("create table numbers (n integer)", "insert into numbers values " + ", ".join(f"({n})" for n in range(1000)))
BILLION = "select a.n, b.n, c.n from numbers a, numbers b, numbers c"
LONG_TEXT = {"mysql": "longtext", "mariadb": "longtext"}


def zeros(engine, count):
    return f"hex(zeroblob({count // 2}))" if engine.name == "sqlite" else f"repeat('0', {count})"


@pytest.mark.parametrize("sql", [BILLION, f"{BILLION} limit 1000000000"])
async def test_an_endless_result_is_cut_and_stopped(engine, serving, sql):
    database = engine.create(*NUMBERS)
    async with serving(database, pool_size=1) as client:
        reply = await client.call("db_query", sql=sql)
        assert len(reply.data["rows"]) == 200
        assert "more rows" in reply.notices["truncated"]
        assert (await client.data("db_query", sql="select count(*) from numbers"))["rows"] == [[1000]]
        if engine.name in SERVERS:
            await until(lambda: not any("numbers" in (running or "") for running in database.sessions()))


async def test_a_result_of_exactly_the_limit_is_whole(engine, serving):
    async with serving(engine.create(*NUMBERS), limits={"rows": 5}) as client:
        exact, over = [await client.call("db_query", sql=f"select n from numbers where n < {n}") for n in (5, 6)]
    assert (len(exact.data["rows"]), exact.notices) == (5, {})
    assert (len(over.data["rows"]), list(over.notices)) == (5, ["truncated"])


async def test_a_huge_cell_is_cut_without_being_held(engine, serving):
    size = 50_000_000
    database = engine.create(
        f"create table t (id integer primary key, body {LONG_TEXT.get(engine.name, 'text')}, tail varchar(9))",
        f"insert into t values (1, {zeros(engine, size)}, 'end'), (2, 'short', null)",
    )
    async with serving(database) as client:
        await client.data("db_query", sql="select 1")
        tracemalloc.start()
        try:
            reply = await client.call(
                "db_query", sql="select id, body, tail, null from t where id >= :id order by id", params={"id": 1}
            )
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        [[key, body, tail, nothing]] = reply.data["rows"]
        assert (key, body[:4], tail, nothing, bool(reply.notices["truncated"])) == (1, "0000", "end", None, True)
        assert peak < size
        assert (await client.data("db_query", sql="select length(body) from t order by id"))["rows"] == [[size], [5]]
        page = await client.call("db_read_t")
        assert (await client.data("db_read_t", **page.notices["next"]))["rows"] == [[2, "short", None]]


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize("spare", [-1, 0, 1])
async def test_a_row_at_the_edge_of_a_packet_keeps_the_connection_in_step(engine, serving, spare):
    async with serving(engine.create(), pool_size=1) as client:
        reply = await client.call("db_query", sql=f"select repeat('0', {0xFFFFFF - 6 + spare}), 7")
        assert reply.data["rows"][0][1] == 7
        assert (await client.data("db_query", sql="select 1"))["rows"] == [[1]]


@pytest.mark.engines("postgresql", "mysql", "duckdb")
async def test_json_that_is_too_large_to_mask_is_withheld(engine, serving):
    document = f"""concat('{{"email": "a@b.example", "pad": "', {zeros(engine, 2_000_000)}, '"}}')"""
    database = engine.create("create table t (body json)", f"insert into t select cast({document} as json)")
    async with serving(database, mask={"fields": ["email"]}) as client:
        reply = await client.call("db_read_t")
    assert reply.data["rows"] == [["(too large to show)"]]
    assert reply.notices["truncated"]
