"""The guard against real engines: their functions, their idioms and their own reading of a text."""

import contextlib
import random

import pytest

from spanway.errors import CallError
from tests.sql.guard.idioms import SETUP, idioms

BUILT_IN = {
    "postgresql": [
        "select pg_advisory_lock(1)",
        'select * from pg_catalog."pg_try_advisory_lock"(1)',
        "select (1).pg_advisory_lock",
        "select (1).pg_try_advisory_lock.to_json",
        "select (array[1])[1].pg_try_advisory_lock.*",
        "select n.pg_advisory_lock from generate_series(1, 2) n",
        "select 1 from item tablesample system (setseed(0))",
        "select * from rows from (abs(1), lo_create(0))",
        "select set_config('role', 'none', false)",
        "select txid_current()",
        "select query_to_xml('select 1', true, true, '')",
        "select ts_stat('select 1')",
        "select nextval('s')",
        "select pg_read_file('x')",
    ],
    "duckdb": [
        "from read_blob('x')",
        "from query('select 1')",
        "from query_table(item)",
        "from histogram(item, id)",
        "from checkpoint()",
        "from duckdb_secrets()",
        "select (0.5).setseed()",
        "select id.write_log() from item",
        "select [1][1::setseed(0)]",
        "select json_serialize_plan('from item')",
    ],
}
ADDED = {
    "postgresql": [
        "create function calm(integer) returns integer stable language sql as 'select $1'",
        "create function wild(integer) returns integer language sql as 'select $1'",
        "create function abs(text) returns integer language sql as 'select 1'",
        "create function step(integer, integer) returns integer language sql as 'select $1'",
        "create schema aside",
        "create operator aside.<=> (function = step, leftarg = integer, rightarg = integer)",
        f"create function {'f' * 63}(integer) returns integer language sql as 'select 1'",
        "create aggregate fold(integer) (sfunc = step, stype = integer)",
        "create operator === (function = step, leftarg = integer, rightarg = integer)",
    ],
    "mariadb": [
        "create function calm(n integer) returns integer no sql return n",
        "create function wild(n integer) returns integer deterministic return n",
        "create function md5(n integer) returns integer return n",
    ],
    "duckdb": ["create macro wild(n) as n", "create macro abs(n) as n"],
}
DISGUISED = {
    "postgresql": [
        "select abs('a'::text)",
        "select fold(1)",
        "select 1 operator(aside.<=>) 2",
        f"select (1).{'f' * 65}",
        "select 1 === 2",
        "select (1).wild",
        "select public.wild(1)",
    ],
    "mariadb": ["select md5(1)", "select `WILD` (1)"],
    "duckdb": ["select abs(1)", "select (1).wild()"],
}


def test_idioms_are_admitted_and_keep_their_meaning(engine, guard_of):
    database = engine.create(*SETUP)
    guard = guard_of(database)
    with contextlib.closing(engine.connect(database.name)) as connection:
        cursor = connection.cursor()
        for sql in idioms(engine):
            cursor.execute(sql)
            wanted = cursor.fetchall()
            cursor.execute(guard.read(sql).pieces[0])
            assert cursor.fetchall() == wanted, sql


async def test_the_schema_can_be_asked_about_in_the_engines_own_words(engine, serving):
    mysql = [
        "show tables",
        "show full columns from `item` like 'n%'",
        "describe item",
        "show create table item",
        "select @@session.time_zone, @@version",
    ]
    inquiries = {
        "postgresql": ["show server_version"],
        "sqlite": ["pragma table_info('item')", "PRAGMA table_list", "pragma user_version"],
        "duckdb": [
            "show tables",
            "pragma table_info('item')",
            "describe item",
            "summarize item",
            "pivot tag on label in ('a') using count(*)",
        ],
    }
    database = engine.create(*SETUP)
    async with serving(database) as client, serving(database, exclude=["tag"]) as restricted:
        for sql in inquiries.get(engine.name, mysql):
            assert (await client.data("db_query", sql=sql))["rows"], sql
            assert (await restricted.error("db_query", sql=sql))["code"] == "denied"


async def test_a_write_cannot_reach_the_engines_own_tables(engine, serving):
    mysql = ["insert into mysql.db (host) values ('a')", "update onto_myisam set id = 2 where id = 1"]
    writes = {
        "postgresql": [
            "update pg_settings set setting = 'off' where name = 'standard_conforming_strings'",
            "update pg_catalog.pg_class set relname = 'other' where relname = 'item'",
        ],
        "sqlite": [
            "delete from found_data where id > 0",
            "insert into found (found) values ('optimize')",
            'delete from item where "typo" <> 1',
        ],
        "duckdb": ["delete from information_schema.tables where table_name = 'item'"],
    }
    more = {
        "postgresql": ["create table public.pg_settings (name text, setting text)"],
        "sqlite": ["create virtual table found using fts5(body)"],
        "duckdb": [],
    }
    myisam = ["create table loose (id integer) engine = MyISAM", "create view onto_myisam as select * from loose"]
    database = engine.create(*SETUP, *more.get(engine.name, myisam))
    async with serving(database, writes="allow") as client:
        for sql in writes.get(engine.name, mysql):
            assert (await client.error("db_execute", sql=sql))["code"] in ("denied", "invalid_arguments"), sql
    assert database.rows("select count(*) from item") == [[3]]


@pytest.mark.engines(*BUILT_IN)
def test_a_built_in_with_a_side_effect_is_refused(engine, guard_of):
    guard = guard_of(engine.create())
    for sql in BUILT_IN[engine.name]:
        with pytest.raises(CallError, match="reach beyond"):
            guard.read(sql)


@pytest.mark.engines(*ADDED)
def test_an_added_function_must_be_declared_free_of_side_effects(engine, guard_of):
    database = engine.create(*ADDED[engine.name])
    guard = guard_of(database)
    for sql in ["select wild(1)", *DISGUISED[engine.name]]:
        with pytest.raises(CallError, match="safe_functions"):
            guard.read(sql)
    assert guard_of(database, ["wi*"]).read("select wild(1)").verb == "select"
    assert engine.name == "duckdb" or guard.read("select calm(1)").verb == "select"


def test_the_engine_ends_strings_and_comments_where_the_guard_does(engine, guard_of):
    """Buries a refused call in random quoting. Whenever the guard sees no call, the engine must make none."""
    marker, call = ("31337", "unheard_of(31337)")
    pairs = [
        ("'", "'"),
        ('1 as "', '"'),
        ("1 as `", "`"),
        ("1 as [", "]"),
        ("E'", "'"),
        ("$$", "$$"),
        ("$a$", "$a$"),
        ("1 /*", "*/"),
        ("1 --", "\n"),
        ("1 -- ", "\r"),
        ("1 #", "\n"),
        ("x'", "'"),
        ("n'", "'"),
    ]
    noise = [
        "'",
        "''",
        "\\",
        "\\\\",
        '"',
        "`",
        "]",
        "$$",
        "$a$",
        "$",
        "/*",
        "*/",
        "--",
        "\n",
        "\r",
        " ",
        "e",
        "\u00a0",
        "#",
    ]
    database, chance, ran = engine.create(), random.Random(3), 0
    guard = guard_of(database)
    with contextlib.closing(engine.connect(database.name)) as connection:
        for _ in range(3000):
            opener, closer = chance.choice(pairs)
            before, after = ("".join(chance.choices(noise, k=chance.randint(0, 3))) for _ in range(2))
            try:
                [sent] = guard.read(f"select {opener}{before}, {call}, {after}{closer}").pieces
            except CallError:
                continue
            try:
                connection.cursor().execute(sent)
                ran += marker in sent
            except Exception as error:
                assert "function" not in str(error).partition("\n")[0].lower(), sent
    assert ran > 100
