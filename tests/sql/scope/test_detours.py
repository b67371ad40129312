"""The database's own views, types, casts and formulas are no way round a policy."""

import pytest

from spanway.errors import ConfigError
from tests.harness import DECLINE, person
from tests.sql.scope.generator import TRAPS
from tests.sql.scope.shop import RULES, affected, governed, rows, shop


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


@pytest.mark.engines("postgresql")
async def test_a_parent_is_refused_if_its_child_has_a_ruled_one_too(engine):
    tables = ["create table tagged (name varchar(40))", "create table lead () inherits (customer, tagged)"]
    async with governed(shop(engine, *tables), mask={}) as client:
        assert "trusted" in (await client.error("db_query", sql="select * from tagged"))["hint"]
        assert len(await rows(client, "select id from customer")) == 4


@pytest.mark.engines("postgresql")
async def test_a_hidden_table_that_is_named_like_a_keyword_answers_as_absent(engine):
    names, replies = ["document", "version", "log", "like", "value", "zone"], []
    forms = ["null::{}", "{} '(1)'", "coalesce({}(1) 'x')", "cast(null as {})"]
    for tables in ([f'create table "{name}" (id integer)' for name in names], []):
        async with governed(shop(engine, *tables), exclude=[], include=["customer", "invoice", "supplier"]) as client:
            statements = [f"select {form.format(name)}" for name in names for form in forms]
            replies.append([await client.error("db_query", sql=sql) for sql in statements])
            honest = """select xmlparse(document '<a/>')::text, numeric(3, 1) '1' > 0, 'a' not like 'b' escape '!',
                extract(hour from timestamp '2020-01-01' at time zone 'utc' at time zone 'utc'), x'1' = b'0001',
                trim(both 'a' from 'ab'), count(*) over (partition by 'a'::text), 'a' similar to 'a',
                n operator(pg_catalog.+) '1'
                from xmltable('/a' passing '<a/>' columns n for ordinality, t text path '.')"""
            assert await rows(client, honest) == [["<a/>", True, True, 0, True, "b", 1, True, 2]]
    assert replies[0] == replies[1]


@pytest.mark.engines("postgresql")
async def test_the_stored_size_of_a_value_is_closed(engine):
    async with governed(shop(engine)) as client:
        assert (await client.error("db_query", sql="select pg_column_size(name) from customer"))["code"] == "denied"


@pytest.mark.engines("mysql", "mariadb")
async def test_an_error_does_not_print_what_the_optimiser_found(engine):
    member = ["create table member (who int, cid int, key (who, cid))", "insert into member values (3, 1), (3, 2)"]
    database = shop(engine, *member)
    rules = {"invoice": "customer_id in (select cid from member where who = :employee)"}
    sql = "select ~0 + (select 1 + count(*) from invoice where id = 5 and total > :least) as v"
    async with governed(database, row_rules=rules) as client:
        errors = [await client.error("db_query", sql=sql, params={"least": least}) for least in (899, 900)]
    assert [error["message"] for error in errors] == ["BIGINT UNSIGNED value is out of range."] * 2
    async with governed(database, mask={}, exclude=[], row_rules={}) as client:
        assert "`total`" in (await client.error("db_query", sql="select ~0 + total from invoice"))["message"]


@pytest.mark.engines("mariadb")
async def test_a_malformed_uuid_is_not_tried_on_a_hidden_row(engine):
    known = "123e4567-e89b-42d3-a456-426614174000"
    more = ["alter table invoice add code uuid", f"update invoice set code = '{known}'"]
    async with governed(shop(engine, *more), writes="allow") as client:
        for code in ("zzz", "123e4567-e89b-f2d3-1456-426614174000", known):
            sql = f"insert into product (id) select id from invoice where id = 5 and total = 900 and code <> '{code}'"
            assert await affected(client, sql) == 0


@pytest.mark.engines("sqlite")
async def test_a_formula_is_read_from_the_text_of_its_table(engine):
    columns = """id integer primary key, [the cost] integer, price integer, name text, -- as (name)
        gap integer as (abs(price - "The Cost")), 'odd' as (1), loud text generated always as (upper(name) || ')')"""
    database = engine.create(f"create table item ({columns})", "insert into item values (1, 5, 7, 'a')")
    async with governed(
        database, mask={"columns": ["item.the cost"]}, exclude=[], row_rules={}, writes="allow"
    ) as client:
        assert await rows(client, "select gap, odd, loud from item") == [["***", "***", "A)"]]
        assert "computed" in (await client.error("db_execute", sql="update item set price = 1 where id = 1"))["message"]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_search_of_one_column_does_not_reach_a_masked_one(engine):
    async with governed(shop(engine, "create fulltext index words on supplier (name, phone)")) as client:
        await client.error("db_query", sql="select id from supplier where match (name, name) against ('canary')")
        assert await rows(client, "select id from supplier where upper(name) = 'ACME'") == [[1]]


@pytest.mark.engines("postgresql")
async def test_another_engines_keyword_does_not_hide_a_list_of_types(engine):
    sql = "with a as (select 1) select * from json_to_record('{}') straight_join (a payroll)"
    async with governed(shop(engine)) as client:
        assert "No type" in (await client.error("db_query", sql=sql))["message"]


@pytest.mark.engines("sqlite")
async def test_a_virtual_table_without_its_module_hides_its_storage(engine):
    database = engine.create(
        *(f"create table {name} (body text)" for name in ("vectors_chunks", "vectors_notes")),
        "pragma writable_schema = on",
        "insert into sqlite_master values ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING v')",
    )
    async with governed(database, mask={}, row_rules={}, exclude=["vectors"], trusted=["vectors_notes"]) as client:
        assert "No table" in (await client.error("db_query", sql="select * from vectors_chunks"))["message"]
        assert await rows(client, "select * from vectors_notes") == []


@pytest.mark.engines("sqlite")
async def test_a_caller_cannot_redefine_a_word_of_a_view(engine):
    views = [
        'create view nuts as select "id" as "key" from "product" "p" where (name = \'nut\') = true order by "key"',
        'create view bolts as select id from product where name = "bolt"',
        "create view stock as select * from bolts",
    ]
    database, rules = shop(engine, *views), {"invoice": "id in (select key from nuts)", "stock": "id > 0"}
    async with governed(database, row_rules=rules) as client:
        for alias in ('as "true"', "'TRUE'", "true"):
            sql = f"select 0 {alias} where (select count(*) from invoice) > 1"
            assert (await client.error("db_query", sql=sql))["code"] == "denied"
        assert await rows(client, "select memo = 'true', true, id is not false from invoice") == [[0, 1, 1]]
        assert "double quotes" in (await client.error("db_query", sql="select * from stock"))["message"]
    with pytest.raises(ConfigError, match="double quotes"):
        async with governed(database, row_rules={"invoice": "id in (select id from stock)"}):
            pass


@pytest.mark.engines("sqlite")
async def test_a_caller_cannot_supply_a_column_that_a_rule_has_lost(engine):
    database = engine.create("create table doc (own integer, n integer)", "insert into doc values (3, 1), (4, 9)")
    sql = "select (select max(n) from doc) from (select 3 as own) mine"
    async with governed(database, mask={}, exclude=[], row_rules={"doc": "own = :employee"}) as client:
        assert await rows(client, sql) == [[1]]
        database.run("alter table doc rename column own to holder")
        assert (await client.error("db_query", sql=sql))["code"] in ("denied", "unavailable")


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    "policy", [{"exclude": ["log"]}, {"mask": {"columns": ["log.line"]}}, {"row_rules": {"log": "line = 'other'"}}]
)
async def test_a_trusted_full_text_table_cannot_be_called_round_its_own_restrictions(engine, policy):
    database = engine.create("create virtual table log using fts5(line)", "insert into log values ('secret')")
    policy = {"mask": {}, "exclude": [], "row_rules": {}, **policy}
    async with governed(database, trusted=["log"], **policy) as client:
        assert (await client.error("db_query", sql="select * from log('secret')"))["code"] == "denied"


@pytest.mark.engines("sqlite")
async def test_a_full_text_table_cannot_show_anothers_storage_or_the_catalog(engine):
    database = engine.create(
        "create virtual table doc using fts5(body)",
        "create virtual table stored using fts5(c0, content=doc_content, content_rowid=id)",
        "create virtual table listed using fts5(sql, content='sqlite_master')",
    )
    async with governed(database, mask={}, exclude=["doc"], row_rules={}) as client:
        for table in ("stored", "listed"):
            assert "trusted" in (await client.error("db_query", sql=f"select * from {table}"))["hint"]


@pytest.mark.engines("sqlite")
async def test_a_formula_is_not_taken_for_that_of_a_column_in_another_case(engine):
    database = engine.create(
        'create table t (id integer primary key, pin text, "É" as (pin), "é" as (id))', "insert into t values (1, '7')"
    )
    async with governed(database, mask={"columns": ["t.pin"]}, exclude=[], row_rules={}) as client:
        assert await rows(client, "select * from t") == [[1, "***", "***", 1]]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    "query",
    [
        'select id, name = "nut" as nut from product',
        'select id, 1 from product where name = "phone" union select id, phone from supplier',
    ],
)
async def test_a_quoted_word_is_a_string_where_its_namesake_is_out_of_reach(engine, query):
    database = shop(engine, f'create view "a""s" /* as */ as {query}')
    with pytest.raises(ConfigError, match="double quotes"):
        async with governed(database, row_rules={"invoice": 'id in (select id from "a""s")'}):
            pass


@pytest.mark.engines("mysql")
async def test_a_view_with_subtotals_is_open(engine):
    view = "create view totals as select supplier_id, count(*) n from product group by supplier_id with rollup"
    async with governed(shop(engine, view)) as client:
        assert await rows(client, "select max(n) from totals") == [[4]]


@pytest.mark.engines("postgresql")
async def test_a_hint_offers_no_type_that_only_a_hidden_table_has(engine):
    grade = ["create type payroll_grade as enum ('canary')", "alter table payroll add grade payroll_grade"]
    async with governed(shop(engine, *grade)) as client:
        assert "grade" not in (await client.call("db_query", sql="select null::payroll")).text
        assert "timestamptz" in (await client.call("db_query", sql="select null::timestamptx")).text


@pytest.mark.engines("postgresql", "duckdb")
@pytest.mark.parametrize(
    "rules",
    [
        {"totals": "n >= 0 and customer_id in (select id from customer where rep_id = :employee)"},
        {"totals": "memo::int > 0"},
    ],
)
async def test_the_operators_sql_does_not_quote_the_hidden_row_that_it_fails_on(engine, rules):
    view = "create view totals as select customer_id, max(cast(memo as integer)) n from invoice group by customer_id"
    table = "create table totals as select * from invoice"
    async with governed(shop(engine, table if "memo" in rules["totals"] else view), row_rules=rules) as client:
        assert "withholds" in (await client.error("db_query", sql="select * from totals"))["message"]
        assert "nme" in (await client.error("db_query", sql="select nme from totals"))["message"]


@pytest.mark.engines("postgresql", "duckdb")
async def test_the_count_for_an_approval_does_not_quote_a_hidden_row_either(engine):
    database = shop(engine, "create view paid as select id, cast(person as integer) n from payroll")
    sql = "delete from product where id in (select id from paid where n > 0)"
    async with governed(
        database, person=person(DECLINE), writes="confirm", row_rules={"paid": "id > 1 or n > 0"}, trusted=["paid"]
    ) as client:
        assert "withholds" in (await client.error("db_execute", sql=sql))["message"]


_FAILING = {
    "postgresql": [
        "date(memo) > current_date",
        "to_tsquery(memo) @@ to_tsvector('a')",
        "'a' = any(memo::text[])",
        "cast('0' || memo as integer) = 1",
        "now() at time zone memo < now()",
        "to_tsvector(left(memo, 6)::regconfig, 'a') = ''",
        "left(memo, 6)::regclass is null",
        "replace(memo, ' ', '.')::regclass is null",
        "memo::regtype is null",
    ],
    "mysql": ["json_extract('{}', memo) is null"],
    "duckdb": [
        "'a' = any(memo::varchar[])",
        "memo = current_date",
        "memo = now()",
        "'a' similar to memo || '('",
        "date(memo) > current_date",
        "memo in (1, 2)",
        "memo = total",
        "total * total * total * total > 0",
        "memo",
        "memo ->> 'a' = ''",
        "exists (select 1 from (select memo as x from invoice) t where t.x = invoice.id)",
        "memo = true",
        "case memo when 1 then true end",
    ],
    "sqlite": ["json_extract('{}', memo) is null"],
}


@pytest.mark.engines(*_FAILING)
async def test_a_rule_does_not_quote_the_row_that_it_fails_on(engine):
    database = shop(engine, "delete from invoice where id <> 5")
    for rule in _FAILING[engine.name]:
        async with governed(database, row_rules={"invoice": rule}) as client:
            assert "withholds" in (await client.call("db_query", sql="select * from invoice")).text, rule
            assert "withholds" not in (await client.call("db_query", sql="select abs(1, 2) from invoice")).text


@pytest.mark.engines("postgresql")
async def test_a_write_does_not_take_a_hidden_value_for_a_missing_table(engine):
    policy = {"row_rules": {"v": "not is_stale"}, "trusted": ["v", "invoice"], "writes": "allow"}
    view = "create view v as select id, total, left(memo, 6)::regclass is null as is_stale from invoice where id = 5"
    async with governed(shop(engine, view), **policy) as client:
        assert "does not fit" in (await client.error("db_execute", sql="delete from v where id = 5"))["message"]
        assert "nme" in (await client.error("db_execute", sql="delete from v where nme = 1"))["message"]


@pytest.mark.engines("postgresql", "duckdb")
async def test_a_plain_rule_leaves_the_callers_own_errors(engine):
    rule = "total > 0 and memo is not null and memo <> 'x' and " + RULES["invoice"]
    async with governed(shop(engine), row_rules={"invoice": rule}) as client:
        assert "x1" in (await client.error("db_query", sql="select ('x' || memo)::int from invoice"))["message"]


@pytest.mark.engines("postgresql")
async def test_a_plan_does_not_show_what_a_function_or_native_row_security_reads(engine):
    database = shop(
        engine,
        "create function staff() returns setof payroll stable language sql as 'select * from payroll'",
        "create view crew as select person from staff()",
        "alter table product enable row level security",
        "create policy unpaid on product using (name not in (select person from payroll))",
    )
    async with governed(database, trusted=["staff"]) as client:
        for source in ("staff()", "crew", "product"):
            assert (await client.error("db_explain", sql=f"select * from {source}"))["code"] == "denied"


@pytest.mark.engines("duckdb")
async def test_a_union_by_name_calls_nothing(engine):
    async with governed(shop(engine)) as client:
        assert await rows(client, "select 0 as id union all by name (select max(id) as id from customer)") == [[0], [4]]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_write_does_not_turn_a_rules_warning_into_a_quote(engine):
    async with governed(shop(engine), writes="allow", row_rules={"invoice": "memo = 1"}) as client:
        error = await client.error("db_execute", sql="insert into product select id + 10, memo, 1 from invoice")
    assert "withholds" in error["message"]


@pytest.mark.engines("postgresql")
async def test_a_hidden_table_named_like_a_type_and_a_masked_default_do_not_show(engine):
    database = shop(
        engine, 'create table "character" (id int)', "alter table supplier alter phone set default 'canary'"
    )
    async with governed(database, exclude=["character"]) as client:
        assert await rows(client, "select 1::character varying") == [["1"]]
        assert "default *** masked" in (await client.call("db_describe_table", table="supplier")).text


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("table", "policy"),
    [
        ("note", {"mask": {"columns": ["note.body"]}}),
        ("titles", {"exclude": ["note"], "trusted": ["titles"]}),
        ("product", {"exclude": ["note"], "row_rules": {"product": "id in (select rowid from note)"}}),
    ],
)
async def test_a_full_text_function_cannot_take_the_cursor_of_a_governed_table(engine, table, policy):
    database = shop(
        engine,
        "create virtual table note using fts5(title, body)",
        "insert into note values ('a', 'canary')",
        "create view titles as select title from note",
        "create virtual table help using fts5(page unindexed, body)",
        "insert into help values (1, 'how to')",
    )
    async with governed(database, **policy) as client:
        reply = await client.call("db_query", sql=f"select highlight(h.page, 1, '', '') from {table} cross join help h")
        assert f"highlight() cannot be used in one statement with {table}" in reply.text
        search = "select highlight(help, 1, '<', '>') from help, customer where help match 'how' and customer.id = 1"
        assert await rows(client, search) == [["<how> to"]]
