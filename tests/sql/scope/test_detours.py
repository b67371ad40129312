"""The database's own views, types, casts and formulas are no way round a policy."""

import pytest

from tests.sql.scope.generator import TRAPS
from tests.sql.scope.shop import governed, rows, shop


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize("name", ["téléphone", "電話", "a\\b"])
async def test_a_formula_is_masked_whatever_its_column_is_called(engine, name):
    columns = f"`{name}` text, x text as (upper(`{name}`)), `prénom` text, y text as (upper(`prénom`))"
    database = engine.create(
        f"create table g ({columns})", f"insert into g (`{name}`, `prénom`) values ('canary', 'a')"
    )
    async with governed(database, mask={"columns": [f"g.{name}"]}, exclude=[], row_rules={}) as client:
        assert await rows(client, "select x, y from g") == [["***", "A"]]


async def test_a_trusted_view_does_not_show_the_rows_that_it_drops(engine):
    views = [
        "create view staff as select id, person from payroll where id + 9 in (select id from product)",
        "create view team as select * from staff",
    ]
    trap = TRAPS[engine.name][-1 if engine.name in ("mysql", "mariadb") else 0].format(str="person")
    async with governed(shop(engine, *views), trusted=["staff"]) as client:
        assert await rows(client, f"select * from staff where {trap}") == []
        assert (await client.error("db_explain", sql="select * from staff"))["code"] == "denied"
        assert "trusted" in (await client.error("db_query", sql="select * from team"))["hint"]


@pytest.mark.engines("mysql", "mariadb")
async def test_an_index_that_hidden_rows_favour_does_not_round_a_time(engine):
    own = ", ".join(f"({n}, 3, '2020-01-0{1 if n <= 40 else 2}', {n})" for n in range(1, 200))
    sql = "select count(*) from t where at = {} and (pay between 1 and 8 or pay between 450 and 550)"
    late, found = "2020-01-01 00:00:00.4", []
    for pay in (500, 900):
        database = engine.create(
            "create table t (id int primary key, rep int, at datetime, pay int, key (at), key (pay))",
            f"insert into t values {own}, (201, 4, null, {pay}), (202, 4, null, {pay})",
            "analyze table t",
        )
        async with governed(database, mask={}, exclude=[], row_rules={"t": "rep = :employee"}) as client:
            assert await rows(client, sql.format("'2020-01-01 00:00:00'")) == [[8]]
            found.append([await rows(client, sql.format(at), at=late) for at in (f"'{late}'", ":at")])
    assert found[0] == found[1]


@pytest.mark.engines("postgresql")
async def test_a_word_does_not_call_an_operator_that_its_symbol_may_not(engine):
    database = shop(
        engine,
        "create function paid(integer, text) returns bool stable language sql as 'select count(*) > $1 from payroll'",
        "create operator = (leftarg = integer, rightarg = text, function = paid)",
        "create operator ~~ (leftarg = integer, rightarg = text, function = paid)",
    )
    async with governed(database, row_rules={}) as client:
        for value in ("0 in (name)", "0 like name", "nullif(0, name)", "case 0 when name then 1 end"):
            assert "operator" in (await client.error("db_query", sql=f"select {value} from product"))["message"]


@pytest.mark.engines("postgresql")
async def test_an_implicit_cast_is_not_tried_on_a_hidden_row(engine):
    async with governed(shop(engine, "create cast (varchar as integer) with inout as implicit")) as client:
        assert await rows(client, "select id from invoice where id = 5 and memo = 1") == []


@pytest.mark.engines("postgresql")
async def test_a_type_that_leads_to_a_table_is_closed(engine):
    database = shop(
        engine,
        "create function taken(text) returns boolean stable language sql as 'select min(email) > $1 from customer'",
        "create domain free as text check (taken(value))",
        "create domain rel as regclass",
        "create domain slip as payroll",
        "create type wrap as (p payroll[])",
        "create domain positive as integer check (value > 0)",
    )
    async with governed(database) as client:
        for value in ("'a'::free", "('a'::text).free", "1259::oid::rel", "(null::slip).*", "null::wrap"):
            assert "No type" in (await client.error("db_query", sql=f"select {value}"))["message"], value
        assert await rows(client, "select 1::positive") == [[1]]


@pytest.mark.engines("sqlite")
async def test_a_view_cannot_call_a_hidden_table_that_is_named_like_a_function(engine):
    more = ["create virtual table log using fts5(line)", "create view errors as select line from log('error')"]
    async with governed(shop(engine, *more), exclude=["log"]) as client:
        assert "trusted" in (await client.error("db_query", sql="select * from errors"))["hint"]


@pytest.mark.engines("mysql", "mariadb")
async def test_an_index_that_hidden_rows_favour_does_not_round_a_number(engine):
    hidden = [f"({n}, 4, {127 if n < 13 else n + 200}, {77 if 20 <= n < 25 else n + 200})" for n in range(10, 400)]
    database = engine.create(
        "create table t (id int primary key, rep int, total int, k int, key (total), key (k))",
        f"insert into t values (1, 3, 127, 9), {', '.join(hidden)}",
        "analyze table t",
    )
    async with governed(database, mask={}, exclude=[], row_rules={"t": "rep = :employee"}) as client:
        for total in ("126.6", "'127.4'", ":total", "127.0"):
            sql = f"select count(*) from t where total = {total} and k in (9, :k)"
            assert await rows(client, sql, total=126.6, k=77) == await rows(client, sql, total=126.6, k=66), total


@pytest.mark.engines("postgresql")
async def test_a_parent_is_refused_if_only_its_child_has_the_masked_column(engine):
    tables = ["create table person (id integer)", "create table staff (phone text) inherits (person)"]
    async with governed(shop(engine, *tables)) as client:
        assert "trusted" in (await client.error("db_query", sql="select * from person"))["hint"]
