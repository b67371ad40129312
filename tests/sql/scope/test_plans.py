"""A plan must not show what is hidden, and hiding it must not change an honest answer."""

import pytest

from tests.sql.scope.shop import affected, crowded_shop, governed, rows, shop

SHOW_THE_PLAN = [
    "select memo, id from invoice order by 1",
    "select customer_id from invoice where total < 7 limit 5",
    "select upper(memo) from invoice where total = 70 or memo = 'c' limit 5",
    "select count(id), min(rep_id) from customer group by country",
    "select c.id, i.id from invoice i join customer c on c.id = i.customer_id where c.name = 'Ada'",
    "select abs(p.id), c.id from product p cross join customer c where c.name = 'Ada' and c.country = 'UK'",
    "select (select id from invoice where customer_id > 4 limit 1)",
]
_MYSQL = [
    "select total as first, 1e-18 as last from invoice where id in (5, 9999) and total > 899 order by first div last",
    "select id from invoice where id = 5 and memo = 0xff",
    "select count(*) from invoice limit 1 rows examined 100",
]
LOOK_PLAIN = {
    "postgresql": [
        "select i.id, (row(row_number() over ())).* from invoice i join customer c on c.id = i.customer_id",
    ],
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
}
KINDS = {
    "postgresql": "a mood, b json, c numeric(6, 2), d char(3), e int[], f timestamptz, g bit(2), h point, i money",
    "duckdb": "a enum('low', 'high'), b json, c decimal(6, 2), d struct(x int), e int[], f timestamptz, g blob",
    "sqlite": "a text collate nocase, b json, c numeric, d blob, e real, f datetime, g",
    "mysql": "a enum('low', 'high'), b json, c decimal(6, 2), d char(3), e float, f datetime(3), g bit(2), h set('x')",
}
VALUES = {
    "postgresql": "'[1]', 1.5, 'a', '{1}', '2020-01-01', B'10', '(1,2)', 3",
    "duckdb": "'[1]', 1.5, {'x': 1}, [1], '2020-01-01', 'a'",
    "sqlite": "'[1]', 1.5, x'00', 0.1, '2020-01-01', 7",
    "mysql": "'[1]', 1.5, 'a', 0.1, '2020-01-01', b'10', 'x'",
}


async def test_rows_come_in_one_order_whatever_is_hidden(engine, one_thread):
    async with governed(crowded_shop(engine, 0)) as one, governed(crowded_shop(engine, 1)) as other:
        for sql in SHOW_THE_PLAN:
            assert await rows(one, sql) == await rows(other, sql), sql
        for sql in LOOK_PLAIN.get(engine.name, ()):
            assert (await one.call("db_query", sql=sql)).text == (await other.call("db_query", sql=sql)).text, sql


@pytest.mark.engines("postgresql")
async def test_a_table_after_in_is_a_join(engine):
    found = []
    for value in (1, 2):
        database = engine.create(
            "create table ids as select generate_series(60, 1, -1)",
            "create table t (id integer primary key, rep integer, v integer)",
            "insert into t select n, 3, 1 from generate_series(1, 300) n",
            f"insert into t select n, 4, {value} from generate_series(1000, 9000) n",
            "analyze",
        )
        async with governed(database, mask={}, exclude=[], row_rules={"t": "rep = :employee"}) as client:
            found.append(await rows(client, "select id from t where v = 1 and id in (table ids)"))
    assert found[0] == found[1]


@pytest.mark.engines("sqlite", "mariadb")
async def test_rows_that_no_key_tells_apart_do_not_come_in_masked_order(engine):
    table = "create table note (body text, team integer, pin integer not null unique, code text {})"
    table, start, found = table.format("primary key" * (engine.name == "sqlite")), "x" * 1100, []
    for first, second in ((1, 2), (2, 1)):
        fill = f"insert into note values ('{start}a', 1, {first}, null), ('{start}b', 1, {second}, null)"
        database = engine.create(table, "create index by_team on note (team, pin)", fill)
        async with governed(database, mask={"columns": ["note.pin"]}, exclude=[], row_rules={}) as client:
            found.append(
                [await rows(client, f"select {item} from note where team = 1") for item in ("body", "hex(body)")]
            )
    assert found[0] == found[1]


@pytest.mark.parametrize("key", ["primary key", ""])
async def test_values_keep_their_types(engine, serving, key):
    family = "mysql" if engine.name == "mariadb" else engine.name
    database = engine.create(
        *["create type mood as enum ('low', 'high')"] * (family == "postgresql"),
        f"create table thing (id integer {key}, {KINDS[family]})",
        f"insert into thing values (1, 'high', {VALUES[family]}), (2, 'low', {VALUES[family]})",
    )
    statements = [
        "select t.* from thing t join (select 1 as n) o on n = 1 order by a",
        "select abs(id) from (select * from thing) t where c = '1.50' and (a = 'low' or id = '1') order by a desc",
    ]
    statements += ["select id from (select * from thing) t where a = 'LOW'"] * (family in ("sqlite", "mysql"))
    async with serving(database) as plain, serving(database, row_rules={"thing": "id > 0"}) as ruled:
        for sql in statements:
            assert await rows(ruled, sql) == await rows(plain, sql) != [], sql


async def test_no_row_is_lost_past_the_estimate(engine):
    digits = "(" + " union all ".join(f"select {digit} as d" for digit in range(11)) + ")"
    numbers = " + ".join(f"{11**place} * d{place}.d" for place in range(5))
    fill = f"insert into many select {numbers} from {', '.join(f'{digits} d{place}' for place in range(5))}"
    database = engine.create("create table many (id integer primary key)", fill)
    async with governed(database, mask={}, exclude=[], row_rules={"many": "id >= :employee"}) as client:
        assert await rows(client, "select count(distinct abs(id)) from many") == [[11**5 - 3]]


async def test_an_order_or_a_limit_that_we_add_keeps_the_callers_own(engine):
    answers = {
        "select id from invoice order by total desc": [[1], [3], [2], [4]],
        "select id from invoice limit 2 offset 1;": [[2], [3]],
        "select abs(id) from invoice where total > 60 -- a note": [[1], [3]],
        "select distinct customer_id from invoice order by 1 desc": [[3], [2], [1]],
        "select customer_id, count(*) as n from invoice group by 1 order by n desc limit 1": [[1, 2]],
        "select count(*) from invoice group by customer_id order by customer_id": [[2], [1], [1]],
    }
    if engine.name in ("postgresql", "mariadb"):
        answers["select customer_id from invoice order by 1 fetch first 1 rows with ties"] = [[1], [1]]
        answers["select id from invoice offset 1 rows fetch next 1 rows only"] = [[2]]
    if engine.name not in ("sqlite", "mariadb"):
        answers["(with c as (select id from invoice) select max(id) from c)"] = [[4]]
    async with governed(shop(engine)) as client:
        for sql, wanted in answers.items():
            assert await rows(client, sql) == wanted, sql
    async with governed(shop(engine), limits={"rows": 3}) as client:
        for sql in ("select id from invoice", "select abs(id) from invoice"):
            assert "truncated" in (await client.call("db_query", sql=sql)).notices


@pytest.mark.engines("mysql")
async def test_a_large_document_can_be_sorted(engine):
    fill = "insert into page values (json_array(repeat('a', 900000))), ('[]')"
    database = engine.create("create table page (body json)", fill)
    async with governed(database, mask={}, exclude=[], row_rules={"page": "body is not null"}) as client:
        assert sorted(await rows(client, "select json_length(body) from page")) == [[0], [1]]


@pytest.mark.engines("mysql")
async def test_a_huge_hidden_document_fails_no_statement(engine):
    database = crowded_shop(engine, 1)
    database.run(
        "alter table invoice add doc json", "update invoice set doc = json_array(repeat('x', 2e7)) where id = 7"
    )
    async with governed(database) as client:
        assert await rows(client, "select length(doc) from invoice where memo between 'a can' and 'a cao'") == []
        assert await rows(client, "select id, doc from invoice where id in (7, 1) order by memo") == [[1, None]]


@pytest.mark.engines("duckdb")
async def test_rows_without_columns_do_not_come_in_telling_batches(engine):
    found = []
    for hidden in (0, 7):
        fill = f"insert into t select n, if(n >= 300 and n < 300 + {hidden}, 4, 3) from range(3300 + {hidden}) r (n)"
        database = engine.create("create table t (id integer primary key, rep integer)", fill)
        async with governed(database, mask={}, exclude=[], row_rules={"t": "rep = :employee"}) as client:
            found.append(await rows(client, "select list_position(list(r), 1) from t, range(2) two (r)"))
    assert found[0] == found[1]


@pytest.mark.engines("duckdb")
async def test_a_nearest_join_is_filtered_after_it_has_matched(engine):
    sql = "select p.id from product p join {} approx nearest 1 by distance abs(p.id - {}.id) where {}.id = 1"
    async with governed(shop(engine)) as client:
        assert await rows(client, sql.format("customer c", "c", "c")) == [[1]]
        assert await rows(client, sql.format(*["customer"] * 3)) == [[1]]
        named = await client.data("db_query", sql="select (select max(id) from invoice)::double precision")
        assert "rep_id" not in str(named)


@pytest.mark.engines("mysql", "duckdb")
async def test_values_that_look_alike_do_not_keep_a_masked_order(engine):
    kind, values = (
        ("float", [51.50735, 51.50738]) if engine.name == "mysql" else ("text collate nocase", ["'a'", "'A'"])
    )
    sql, found = "select v + 0e0 from spot" if engine.name == "mysql" else "select v from ranked", []
    for first, second in (values, values[::-1]):
        database = engine.create(
            f"create table spot (pin integer, v {kind}, pad varchar(200))",
            "create index by_pin on spot (pin, v)",
            "create view ranked as select * from spot order by pin",
            f"insert into spot values (1, {first}, ''), (2, {second}, '')",
        )
        async with governed(
            database, mask={"columns": ["*.pin"]}, exclude=[], row_rules={}, trusted=["ranked"]
        ) as client:
            found.append(await rows(client, sql))
    assert found[0] == found[1]


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize(
    "rule", ["team in (select name from team where rep = :employee)", "total < 9 or from_unixtime(total) > sysdate()"]
)
async def test_a_statement_that_is_too_wide_fails_whatever_is_hidden(engine, rule):
    columns = [f"c{number}" for number in range(190)]
    database = engine.create(
        "create table team (name varchar(20), rep integer)",
        "insert into team values ('theirs', 4), " + ", ".join(f"('mine {number}', 3)" for number in range(300)),
        "create table doc (id integer primary key, team varchar(20), total integer)",
        "insert into doc values (1, 'mine 1', 5), (50, 'theirs', 900)",
        f"create table wide (id integer primary key, {' text, '.join(columns)} text)",
        "insert into wide (id) values (1), (2)",
        "analyze table team, doc, wide",
    )
    rules = {"doc": rule}
    sql = f"select w.id from doc d, wide w where d.id = 50 and d.total > :least order by {', '.join(columns)}"
    async with governed(database, mask={}, exclude=[], row_rules=rules) as client:
        below, above = [await client.call("db_query", sql=sql, params={"least": least}) for least in (899, 900)]
    assert below.text == above.text


@pytest.mark.engines("mariadb")
async def test_an_error_does_not_count_the_sessions_temporary_tables(engine):
    table = f"create table wide (id integer primary key, {', '.join(f'c{n} text' for n in range(11))})"
    sql = f"select {', '.join(['x.*'] * 400)} from wide x, wide y order by x.c1, y.c1"
    async with governed(shop(engine, table, "insert into wide (id) values (1), (2)")) as client:
        first, second = [await client.error("db_query", sql=sql) for _ in range(2)]
    assert "(temporary)" in first["message"]
    assert first == second


@pytest.mark.engines("mysql", "mariadb")
async def test_long_texts_come_in_one_order_however_many_rows_are_hidden(engine):
    own = [f"({n}, 3, concat(repeat('x', {size}), {9 - n % 5}))" for n, size in enumerate([300] * 3 + [600] * 3)]
    database = engine.create(
        "create table note (id integer primary key, rep integer, body text)",
        f"insert into note values {', '.join(own)}",
    )
    found = []
    for change in ("do 0", f"insert into note values {', '.join(f'({n}, 4, null)' for n in range(10, 30000))}"):
        database.run(change, "analyze table note")
        async with governed(database, mask={}, exclude=[], row_rules={"note": "rep = :employee"}) as client:
            found.append([await rows(client, f"select id from note order by body limit {n}") for n in (1, 9, 100, 900)])
    assert found[0] == found[1]


@pytest.mark.engines("mysql", "mariadb")
async def test_an_assignment_cannot_read_what_the_plan_may_or_may_not_have_set(engine):
    more = "alter table invoice add twice int as (total * 2), add copy int default (total)"
    async with governed(shop(engine, more), writes="allow") as client:
        for later in ("memo = TOTAL", "memo = twice", "copy = default", "total = total + 1"):
            sql = f"update invoice set total = total + 1, {later} where id < 3"
            assert "old or the new" in (await client.error("db_execute", sql=sql))["message"], later
        assert await affected(client, "update invoice set memo = total, total = total + 1 where id < 3") == 2
        assert await rows(client, "select memo, total from invoice where id < 3") == [["100", 101], ["50", 51]]
        assert await affected(client, "update customer set name = 'Al', country = name where id < 3") == 2
        assert await rows(client, "select country from customer where id < 3") == [["Al"], ["Al"]]


@pytest.mark.engines("duckdb")
async def test_rows_that_an_update_stores_anew_keep_their_order(engine):
    for hidden in (0, 1, 7):
        database = engine.create(
            "create table t (x int, team int, v int[])",
            f"insert into t select n, 4, null from range({hidden}) r (n)",
            "insert into t select n, 3, null from range(6) r (n)",
        )
        async with governed(database, mask={}, exclude=[], row_rules={"t": "team = 3"}, writes="allow") as client:
            assert await affected(client, "update t set v = [1] where x >= 0") == 6
            assert await rows(client, "select x from t") == [[n] for n in range(6)]


@pytest.mark.engines("mysql", "mariadb")
async def test_long_texts_are_sorted_alike_by_a_parameter_and_in_groups(engine, on_disk):
    start, found = "x" * 690, []
    for hidden in (7, 8):
        values = [f"({n}, 1, 7, '{start}{end}')" for n, end in enumerate("baba", 1)]
        values += [f"({n}, 1, 9, 'z')" for n in range(10, 300)]
        values += [f"({n}, 2, {hidden}, 'z')" for n in range(1000, 3000)]
        database = engine.create(
            "create table t (id int primary key, own int, k int, v varchar(700) collate utf8mb4_unicode_ci,"
            " key (k), key (own, v, id, k))",
            f"insert into t values {', '.join(values)}",
            "analyze table t",
        )
        async with governed(database, mask={}, exclude=[], row_rules={"t": "own = 1"}) as client:
            first = await rows(client, "select id, v from t where k = 7 order by :p limit 2", p=2)
            found.append((first, await rows(client, "select count(distinct id) from t where k = 7 group by v")))
    assert found[0] == found[1]


@pytest.mark.engines("duckdb")
async def test_batches_do_not_show_how_many_hidden_rows_lie_between(engine, one_thread):
    samples = [f"select count(*) from t using sample 20% (system, {seed})" for seed in range(1, 6)]
    found = []
    for step in (1, 7):
        database = engine.create(f"create table t as select n as id, n % {step} as own from range({2000 * step}) r (n)")
        async with governed(database, mask={}, exclude=[], row_rules={"t": "own = 0"}) as client:
            found.append([await rows(client, sql) for sql in (*samples, "select sum(0.1::double) from t")])
    assert found[0] == found[1]


@pytest.mark.engines("postgresql")
async def test_an_index_does_not_lose_a_time_in_the_hour_that_a_zone_skips(engine):
    database = engine.create(
        "create table event (id integer primary key, own integer, at timestamp)",
        "insert into event values (1, 1, '2020-03-08 02:30'), (2, 1, '2020-03-08 03:00'), (3, 1, '2020-03-08 03:10')",
        "insert into event values (4, 1, '2020-03-08 04:00')",
        "insert into event select n, 1, date '2019-01-01' + n * interval '1 minute' from generate_series(100, 3000) n",
        "create index on event (at)",
        "analyze",
    )
    database.run(f"alter database {database.name} set timezone = 'America/New_York'")
    async with governed(database, mask={}, exclude=[], row_rules={"event": "own = 1"}) as client:
        assert await rows(client, "select id from event where at >= '2020-03-08 03:15-04'::timestamptz") == [[1], [4]]
