"""Every value is stored by the engine, and compared as the JSON text that a model would read."""

from datetime import datetime
from decimal import Decimal

import pytest

from spanway import exactjson

LONG = "12345678901234567890.123456789012345678"
DOCUMENT = '{"id":123456789012345678901234567890,"tags":["a",null,true]}'
EVERYWHERE = [
    ("bigint", "9223372036854775807", "9223372036854775807"),
    ("double precision", "0.30000000000000004", "0.30000000000000004"),
    ("integer", "null", "null"),
    ("varchar(20)", "'007'", '"007"'),
    ("varchar(20)", """'{"a": 1}'""", r'"{\"a\": 1}"'),
    ("varchar(20)", "'👩‍👧 naïve\n語 '", '"👩‍👧 naïve\\n語 "'),
    ("date", "'2024-02-29'", '"2024-02-29"'),
]
DECIMALS = [
    ("decimal(38, 18)", LONG, LONG),
    ("decimal(6, 2)", "19.90", "19.90"),
    ("decimal(9, 8)", "1e-8", "0.00000001"),
]
STANDARD = [
    *DECIMALS,
    ("boolean", "true", "true"),
    ("real", "3.7", "3.7"),
    ("double precision", "'NaN'", '"NaN"'),
    ("double precision", "'-Infinity'", '"-Infinity"'),
    ("date", "'infinity'", '"Infinity"'),
    ("date", "'12345-01-02'", '"+12345-01-02"'),
    ("timestamp", "'2024-03-10 02:30:00.123456'", '"2024-03-10T02:30:00.123456"'),
    ("time", "'24:00:00'", '"24:00:00"'),
    ("timetz", "'13:45:00+05'", '"13:45:00+05:00"'),
    ("interval", "'1 year 2 months 3 days 04:05:06.5'", '"P1Y2M3DT4H5M6.5S"'),
    ("interval", "'-90 minutes'", '"PT-1H-30M"'),
    ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", '"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"'),
    ("json", f"'{DOCUMENT}'", DOCUMENT),
    ("integer[][]", "array[array[1, 2], array[3, null]]", "[[1,2],[3,null]]"),
    ("text[]", r"""array['NULL', null, '', 'a"b\c', '{,}']""", r'["NULL",null,"","a\"b\\c","{,}"]'),
    ("interval[]", "array[interval '1 month']", '["P1M"]'),
    ("mood[]", "array['sad', 'so, so']::mood[]", '["sad","so, so"]'),
]
MYSQL = [
    *DECIMALS,
    ("bigint unsigned", "18446744073709551615", "18446744073709551615"),
    ("decimal(6, 2) zerofill", "1.5", "1.50"),
    ("tinyint(1)", "7", "7"),
    ("bit(9)", "b'100000001'", "257"),
    ("year", "2024", "2024"),
    ("datetime(6)", "'2024-03-10 02:30:00.123456'", '"2024-03-10T02:30:00.123456"'),
    ("time", "'09:05:00'", '"09:05:00"'),
    ("time", "'-838:59:59'", '"PT-838H-59M-59S"'),
    ("blob", "'abc'", '"YWJj"'),
    ("varchar(9) collate utf8mb4_bin", "'abc'", '"abc"'),
    ("set('a', 'b')", "'a,b'", '"a,b"'),
]
CASES = {
    "sqlite": [
        ("real", "9e999", '"Infinity"'),
        ("integer", "'n/a'", '"n/a"'),
        ("text", "x'00ff'", '"AP8="'),
        ("text", "cast(x'636166e9' as text)", '"caf\ufffd"'),
        ("decimal(6, 2)", "1.23456", "1.23456"),
    ],
    "postgresql": [
        *STANDARD,
        ("date", "'0044-03-15 BC'", '"-0043-03-15"'),
        ("numeric", "'NaN'", '"NaN"'),
        ("numeric[]", f"'[0:1]={{{LONG},1}}'", f"[{LONG},1]"),
        ("jsonb[]", """array['{"a": 1.10}'::jsonb]""", '[{"a":1.10}]'),
        ("bytea", r"'\x00ff'", '"AP8="'),
        ("int4range", "'[3,10)'", '"[3,10)"'),
        ("box[]", "array[box '(1,1),(0,0)']", '["(1,1),(0,0)"]'),
    ],
    "duckdb": [
        *STANDARD,
        ("date", "'0044-03-15 (BC)'", '"-0043-03-15"'),
        ("hugeint", str(2**100), str(2**100)),
        ("bignum", f"'{10**50}'", str(10**50)),
        ("timestamp_ns", "'2024-01-01 00:00:00.123456789'", '"2024-01-01T00:00:00.123456789"'),
        ("blob", r"'\x00\xff'", '"AP8="'),
        ('struct("a b" date, n decimal(4, 2))', "{'a b': 'infinity', n: 1.1}", '{"a b":"Infinity","n":1.10}'),
        ("map(integer, interval)", "map {1: interval 1 month}", '{"1":"P1M"}'),
    ],
    "mysql": [*MYSQL, ("json", """'{"a": [1, null]}'""", '{"a":[1,null]}')],
    "mariadb": [*MYSQL, ("date", "'0000-00-00'", '"0000-00-00"')],
}
MOOD = {name: ["create type mood as enum ('sad', 'so, so')"] for name in ("postgresql", "duckdb")}


def stocked(engine):
    cases = [*EVERYWHERE, *CASES[engine.name]]
    columns = ", ".join(f"c{at} {declared}" for at, (declared, _, _) in enumerate(cases))
    literals = ", ".join(literal for _, literal, _ in cases)
    table = f"create table t (id integer primary key, {columns})"
    return engine.create(*MOOD.get(engine.name, ()), table, f"insert into t values (1, {literals})"), cases


def cells(reply, row=0):
    assert not reply.failed, reply.text
    return [exactjson.dumps(value) for value in exactjson.loads(reply.text)["rows"][row][1:]]


async def test_values_arrive_exact(engine, serving):
    database, cases = stocked(engine)
    async with serving(database) as client:
        assert cells(await client.call("db_query", sql="select * from t")) == [shown for *_, shown in cases]
        assert cells(await client.call("db_read_t")) == [shown for *_, shown in cases]


async def test_a_value_that_was_read_can_be_written_back(engine, serving):
    database, cases = stocked(engine)
    # A JSON client would round the long numbers itself, and SQLite's strays do not say what type they had.
    lossy = (LONG, DOCUMENT, "19.90", "1.10", "0.00000001", '"Infinity"' * (engine.name == "sqlite") or "?")
    kept = [at for at, (*_, shown) in enumerate(cases) if not any(part in shown for part in lossy)]
    kept = [at for at in kept if not cases[at][0].startswith(("interval[", "map", "struct"))]
    async with serving(database, writes="allow") as client:
        row = {f"c{at}": exactjson.loads(cases[at][2]) for at in kept}
        assert await client.data("db_insert_t", rows=[{"id": 2, **row}]) == {"affected": 1}
        written = cells(await client.call("db_read_t"), row=1)
    assert [written[at] for at in kept] == [cases[at][2] for at in kept]


@pytest.mark.engines("postgresql", "duckdb")
async def test_an_instant_keeps_its_offset(engine, serving):
    async with serving(engine.create()) as client:
        [[instant]] = (await client.data("db_query", sql="select timestamptz '2024-03-10 12:00:00.5+05:45'"))["rows"]
    assert datetime.fromisoformat(instant) == datetime.fromisoformat("2024-03-10T06:15:00.5+00:00")


@pytest.mark.engines("postgresql")
async def test_the_databases_own_formats_do_not_matter(engine, serving):
    database = engine.create()
    odd = ("datestyle = 'German'", "intervalstyle = sql_standard", "bytea_output = escape", "extra_float_digits = -5")
    database.run(*(f"alter database {database.name} set {setting}" for setting in odd))
    async with serving(database) as client:
        data = await client.call(
            "db_query", sql="select 0, date '2024-01-31', interval '1 day', 'a'::bytea, 1 / 3::float8"
        )
    assert cells(data) == ['"2024-01-31"', '"P1D"', '"YQ=="', "0.3333333333333333"]


@pytest.mark.engines("postgresql", "mysql", "mariadb", "duckdb")
async def test_a_decimal_is_stored_digit_for_digit(engine, serving):
    database = engine.create("create table t (id integer primary key, n decimal(38, 18))")
    written = [LONG, f"-{LONG}", "1.2345678901234567890123456789012345678e19", "0.000000000000000001"]
    async with serving(database, writes="allow") as client:
        for key, number in enumerate(written):
            await client.data("db_insert_t", rows=[{"id": key, "n": number}])
        assert (await client.data("db_read_t", where={"n": LONG}, columns=["id"]))["rows"] == [[0], [2]]
    assert database.rows("select n from t order by id") == [[Decimal(number)] for number in written]


@pytest.mark.engines("mysql", "mariadb")
async def test_mysqls_bits_and_long_lists_survive_an_expression(engine, serving):
    database = engine.create("create table t (b bit(8), flag bit(1))", "insert into t values (5, 0), (53, 1)")
    expressions = {
        "select b, coalesce(flag) from t order by b": [[5, 0], [53, 1]],
        "select max(b), min(b), (select b from t where b = 53) from t": [[53, 5, 53]],
        "select b from t union select b from t order by 1": [[5], [53]],
        "select length(group_concat(repeat('x', 1000))) from t": [[2001]],
    }
    async with serving(database) as client:
        for sql, rows in expressions.items():
            assert (await client.data("db_query", sql=sql))["rows"] == rows, sql
