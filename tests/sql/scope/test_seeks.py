"""Hidden rows decide whether an index is used, so no index may change an answer."""

from itertools import product
from types import SimpleNamespace

import pytest

from tests.sql.scope.shop import governed, rows

BLANK = "\u200b"  # Most collations ignore it.
TEXTS = ["abc", "ABC", "ab", "ab ", "ßß", "ss", "1", ""]
FAMILIES = {
    "text": (
        [
            "varchar(3)",
            "char(3)",
            "varchar(3) collate utf8mb4_unicode_ci",
            "varchar(3) collate utf8mb4_bin",
            "varchar(9) collate utf8mb4_unicode_ci",
            "tinytext collate utf8mb4_unicode_ci",
            "enum('abc', 'ab', 'ss', '1', '')",
            "enum('abc', 'ab', 'ss') collate utf8mb4_bin",
            "set('abc', 'ab', 'ss') collate utf8mb4_bin",
        ],
        [*TEXTS, f"a{BLANK * 4}bc", "a\u0301bc", "abc  ", "ssss", "2", "+1", "ab,abc"],
        [],
    ),
    "number": (
        ["tinyint", "bigint", "bigint unsigned", "decimal(20, 2)", "decimal(30, 20)", "decimal(6, 2)", "double"],
        ["5", "5.0", "5.01", "-1", "127", "123456789012345678", "123456789012345679", "9223372036854775807"],
        ["123456789012345678.01", "5.00000000000000000001", "9223372036854775808", "128"],
    ),
    "moment": (
        ["date", "datetime", "datetime(3)"],
        ["2020-01-01", "2020-01-01 00:00:00", "2020-01-01 00:00:00.4", "2020-01-01 10:00"],
        ["0000-00-00", "2020-02-30"],
    ),
}


def twins(engine, family):
    kinds, values, more = FAMILIES[family]
    filler = {"text": "'ss'", "number": "77", "moment": "'1999-01-01'"}[family]
    stored = [f"({2**n}, 3, '{value}')" for n, value in enumerate(values + more)]
    stored += [f"({-n}, 4, {filler})" for n in range(1, 60)]
    tables, indexes = [], []
    for n, kind in enumerate(kinds):
        tables += [f"create table t{n} (id bigint, rep int, v {kind}) charset utf8mb4"]
        tables += [f"insert ignore into t{n} values {', '.join(stored)}"]
        indexes += [f"create index i on t{n} (v{'(2)' * ('text' in kind)}, rep, id)", f"analyze table t{n}"]
    return engine.create(*tables), engine.create(*tables, *indexes)


def statements(family):
    kinds, values, more = FAMILIES[family]
    constants = [f"'{value}'" for value in values + more] + (values + more) * (family == "number")
    other = constants[0]
    forms = ["= {}", "< {}", f"in ({{}}, {other})", f"in ({{}}, {constants[-1]})", f"between {other} and {{}}"]
    for n, constant, form in product(range(len(kinds)), constants, forms):
        yield f"select sum(id) from t{n} where v {form.format(constant)}"
    for one, other in product(range(len(kinds)), repeat=2):
        yield f"select a.id, sum(b.id) from t{one} a left join t{other} b on a.v = b.v group by a.id order by 1"


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize("family", FAMILIES)
async def test_an_index_changes_no_answer(engine, family):
    bare, indexed = twins(engine, family)
    policy = {"mask": {}, "exclude": [], "row_rules": {f"t{n}": "rep = 3" for n in range(len(FAMILIES[family][0]))}}
    differing, answered = [], 0
    async with governed(bare, **policy) as one, governed(indexed, **policy) as other:
        for sql in statements(family):
            first, second = [await client.call("db_query", sql=sql) for client in (one, other)]
            differing += [(sql, first.text, second.text)] * (first.text != second.text)
            answered += not first.failed
    assert not differing
    assert answered > 40


async def assert_no_index_shows(engine, kind, values, conditions, setup=(), options=""):
    stored = [f"({n}, 3, '{value}')" for n, value in enumerate(values)] + [f"({n}, 4, null)" for n in range(10, 90)]
    database = engine.create(
        *setup, f"create table t (id int, rep int, v {kind} null)", f"insert into t values {', '.join(stored)}"
    )
    found = []
    for change in ("analyze table t", "create index i on t (v, rep, id)"):
        database.run(change)
        policy = {"mask": {}, "exclude": [], "row_rules": {"t": "rep = 3"}}
        async with governed(SimpleNamespace(url=database.url + options), **policy) as client:
            found.append([await rows(client, f"select sum(id), count(*) from t where v {each}") for each in conditions])
    assert found[0] == found[1]


@pytest.mark.engines("mysql", "mariadb")
async def test_an_hour_that_a_zone_skips_or_repeats_is_read_alike_by_an_index(engine):
    zone = [
        "insert ignore into mysql.time_zone values (9000, 'N')",
        "insert ignore into mysql.time_zone_name values ('Seasonal', 9000)",
        "insert ignore into mysql.time_zone_transition_type values (9000, 0, 3600, 0, 'W'), (9000, 1, 7200, 1, 'S')",
        "insert ignore into mysql.time_zone_transition values (9000, 1585443600, 1), (9000, 1603587600, 0)",
        "set time_zone = '+00:00'",
    ]
    instants = ["2020-03-29 01:00:00", "2020-10-25 00:45:00", "2020-10-25 01:15:00"]
    conditions = ["= '2020-03-29 02:30:00'", "= '2020-10-25 02:15:00'", ">= '2020-10-25 02:30:00'"]
    options = "?init_command=set+time_zone%3D'Seasonal'"
    await assert_no_index_shows(engine, "timestamp", instants, conditions, zone, options)


@pytest.mark.engines("mariadb")
async def test_a_fixed_text_that_is_not_padded_is_read_alike_by_an_index(engine):
    kind, conditions = "char(4) collate utf8mb4_general_nopad_ci", ["< 'a\\t'", ">= 'a\\t'", "< 'a'", ">= 'a'"]
    await assert_no_index_shows(engine, kind, ["a", "a\\t", "b", ""], conditions)


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("collation", ["rtrim", "'RTRIM'"])
async def test_a_join_that_ignores_trailing_spaces_finds_its_rows_under_any_plan(engine, collation):
    database = engine.create(
        f"create table a (id integer primary key, t text collate {collation})",
        f"create table b (id integer primary key, rep int, r text collate {collation}, k int)",
        "insert into a values " + ", ".join(f"({n}, 'a ')" for n in range(30)),
        "insert into b values (1, 3, 'a', 1), " + ", ".join(f"({n}, 4, 'zz', {n % 2})" for n in range(10, 300)),
        "analyze",
    )
    found = []
    for _ in range(2):
        async with governed(database, mask={}, exclude=[], row_rules={"b": "rep = :employee"}) as client:
            found.append(await rows(client, "select count(*) from a join b on a.t = b.r"))
        database.run("delete from b where rep = 4", "analyze")
    assert found[0] == found[1]


KEYS = {
    "sqlite": ["code text collate nocase not null, {}, primary key (CODE collate binary)"],
    "mysql": ["code varchar(700) collate utf8mb4_bin primary key, {}", "code varchar(700) primary key, {}"],
    "mariadb": ["code varchar(700) collate utf8mb4_bin primary key, {}"],
}


@pytest.mark.engines(*KEYS)
async def test_keys_that_a_sort_takes_for_equal_do_not_come_in_masked_order(engine):
    codes = (
        ["abc", "Abc", "aBc", "abC", "ABc", "ABC"] if engine.name == "sqlite" else [f"{'x' * 600}{n}" for n in range(6)]
    )
    for columns in KEYS[engine.name]:
        found = []
        for sign in (1, -1):
            database = engine.create(
                f"create table note ({columns.format('id int, team int, pin int')})",
                "create index by_pin on note (team, pin)",
                "insert into note values "
                + ", ".join(f"('{code}', {n}, 1, {sign * n})" for n, code in enumerate(codes)),
            )
            policy = {"mask": {"columns": ["note.pin"]}, "exclude": [], "row_rules": {"note": "team = 1"}}
            async with governed(database, **policy) as client:
                found.append([await rows(client, f"select {item} from note") for item in ("id", "abs(id)")])
        assert found[0] == found[1]


@pytest.mark.engines("postgresql")
async def test_an_index_on_the_whole_row_does_not_show_a_masked_order(engine):
    database = engine.create(
        "create table note (pin int, id int, team int)",
        "create index on note (team, (note))",
        "insert into note values (2, 1, 1), (1, 2, 1)",
        "insert into note select 0, n, n from generate_series(3, 5000) n",
        "analyze",
    )
    async with governed(database, mask={"columns": ["note.pin"]}, exclude=[], row_rules={}) as client:
        assert await rows(client, "select id from note where team = 1") == [[1], [2]]


@pytest.mark.parametrize("rules", [{}, {"staff": "staff.team > 0"}])
async def test_an_alias_does_not_take_the_place_of_a_column_in_order_by(engine, rules):
    database = engine.create(
        "create table staff (id int primary key, name varchar(20), team int, salary int)",
        "create index by_pay on staff (team, salary)",
        "insert into staff values (1, 'Ada', 2, 30), (2, 'Bo', 2, 10), (3, 'Cy', 1, 0), "
        + ", ".join(f"({n}, 'x', 3, 0)" for n in range(4, 60)),
    )
    async with governed(database, mask={"columns": ["staff.salary"]}, exclude=[], row_rules=rules) as client:
        assert await rows(client, "select team as id, name from staff where team = 2") == [[2, "Ada"], [2, "Bo"]]
        for item in ["team as id", "(team) ID", "staff.team id"] + ["team 'id'"] * (engine.name == "mysql"):
            found = await rows(client, f"select {item}, upper(name) from staff order by staff.id limit 1")
            assert found == [[2, "ADA"]], item
