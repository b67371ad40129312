"""A condition that may meet hidden rows must not be able to fail on one, however late the engine works it out."""

import pytest

from tests.sql.scope.shop import affected, crowded_shop, governed, rows, shop

RULE = {"staff": "exists (select 1 from team where team.id = staff.team)"}


def staff(engine, *more):
    return engine.create(
        "create table team (id integer)",
        "insert into team values (1)",
        "create table staff (id integer primary key, team integer, pay integer, name text, hired date, big bigint)",
        "insert into staff values (1, 1, 10, 'a', '2020-01-01', 1), (2, 2, 7000, 'b', '2020-01-01', 5000000000)",
        *more,
    )


async def assert_hides_pay(database, sql, **params):
    async with governed(database, mask={}, exclude=[], row_rules=RULE) as client:
        below, above = [await client.call("db_query", sql=sql.format(pay), params=params) for pay in (6999, 7001)]
    assert below.text == above.text


@pytest.mark.engines("postgresql")
async def test_a_parameter_that_another_use_makes_a_text_is_not_cast_on_a_hidden_row(engine):
    await assert_hides_pay(
        staff(engine),
        "select h.id from staff h left join staff b"
        " on b.name = :p and b.hired = '2020-01-01' and b.hired = :p::date and b.id = h.id"
        " where h.id = 2 and h.pay > {} and b.id is null",
        p="junk",
    )


@pytest.mark.engines("postgresql")
async def test_a_join_does_not_make_an_oid_of_a_hidden_number(engine):
    files = ["create domain handle as oid", "create table file (id integer primary key, data handle)"]
    database = staff(engine, *files, "insert into file values (1, 1)")
    sql = "select s.id from staff s join file f on f.data = s.big where s.id = 2 and s.pay > {}"
    await assert_hides_pay(database, sql)


@pytest.mark.engines("sqlite")
async def test_a_hidden_row_does_not_trip_the_limit_on_a_values_length(engine):
    sql = "select id, id from staff where (id = 2 and pay > {} and (name in (:p, 'a', 'b') or id = 0)) or id = -1"
    await assert_hides_pay(staff(engine), sql, p="x" * 4_000_000)


@pytest.mark.engines("sqlite")
async def test_a_function_that_reports_no_memory_fails_only_its_call(engine):
    database = shop(engine, "create virtual table help using fts5(body)", "insert into help values ('how to')")
    async with governed(database) as client:
        reply = await client.call("db_query", sql="select snippet(help, 1, '', '', '', 9) from help")
        assert reply.failed
        assert await rows(client, "select * from help") == [["how to"]]


@pytest.mark.engines("mysql", "mariadb")
async def test_the_condition_of_a_write_is_not_tried_on_the_table_that_its_rule_reads(engine):
    database = crowded_shop(engine, 1)
    database.run("insert into customer (id, name, rep_id) values (9001, 'has no invoice', 3)")
    async with governed(database, writes="allow") as client:
        assert await affected(client, "delete from invoice where exp(1000 * (customer_id = 9001)) > 1") == 0
