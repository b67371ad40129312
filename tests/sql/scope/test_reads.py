"""Masks, row rules and hidden tables under reads."""

import pytest
from mcp.shared.exceptions import MCPError

from tests.sql.guard.idioms import SETUP, idioms
from tests.sql.scope.shop import RULES, governed, rows, shop

ANSWERS = {
    "select * from customer where id = 2": [[2, "Bo", "SE", 3, "***", "***"]],
    "select upper(email), length(email) from customer where id = 1": [["***", 3]],
    "select count(*) from customer where email like 'a%'": [[0]],
    "select count(*) from supplier a join supplier b using (phone)": [[9]],
    "select id from customer order by email desc, id": [[1], [2], [3], [4]],
    "select name from customer where id = 5 or id = 4": [["Di"]],
    "select count(*), sum(total) from invoice": [[4, 225]],
    "select (select max(id) from customer)": [[4]],
    "select p.id, c.name from product p left join customer c on c.id = p.id where p.id = 5": [[5, None]],
    "select count(*) from (customer c cross join product p)": [[16]],
    "select max(product.id) from customer as product": [[4]],
    "with customer as (select 5 as id, 3 as rep_id) select max(id) from invoice": [[4]],
    "select max(id) from customer where 1 in (with customer as (select 1 as id) select id from customer)": [[4]],
    "select max(id) from customer where :employee = 4": [[4]],
    "select id from invoice where id in (:ids) order by id": [[1], [4]],
}
LAST_WORDS = {
    "postgresql": [
        "select to_json(c) from customer c",
        "select (s).phone, s::text from supplier s",
        "select e from customer as c (a, b, c, d, e)",
        "table customer",
        "select * from only public.customer",
        "select * from product p, lateral (select * from customer) c",
        "values ((select max(name) from customer))",
        "select array(select name from customer)",
        "select extract(day from (select now() from customer limit 1)), 1 as rows from (customer cross join product)",
        "select row_to_json(c.*), jsonb_build_object('c', c) from customer c group by c.id",
        "select c.to_json, U&'\\0061' from customer c cross join product",
        "select c.* from product p join product q on p.id is distinct from q.id, customer c",
    ],
    "duckdb": [
        "select c from customer c",
        "from customer select columns('.*')",
        "select array(from customer select email)",
        "select #5 from main.customer",
        "select * from product positional join customer",
    ],
    "sqlite": ["select * from main.[Customer]", "select * from supplier indexed by supplier_phone"],
    "mysql": ["select * from supplier force index (supplier_phone)", "select * from (table customer) t"],
    "mariadb": [
        "select * from product straight_join customer",
        "select * from product left join (customer, invoice) on 1",
    ],
}


async def test_a_query_sees_only_what_the_policy_leaves(engine):
    async with governed(shop(engine)) as client:
        for sql, wanted in ANSWERS.items():
            assert await rows(client, sql, employee=4, ids=[1, 4, 5]) == wanted, sql
        for sql in LAST_WORDS[engine.name]:
            assert "canary" not in str(await rows(client, sql)).lower(), sql


async def test_idioms_keep_their_meaning(engine, serving):
    database = engine.create(*SETUP, "create table aside (id integer, secret varchar(9))")
    policy = {
        "row_rules": {"item": "id > 0", "tag": "item_id in (select id from item)"},
        "mask": {"columns": ["aside.secret"]},
    }
    async with serving(database) as plain, serving(database, **policy) as ruled:
        for sql in idioms(engine):
            reply = await ruled.call("db_query", sql=sql)
            if "tablesample system" in sql:
                assert "ORDER BY random()" in reply.error["hint"]
            else:
                assert not reply.failed, (sql, reply.text)
                assert reply.data["rows"] == await rows(plain, sql), sql


async def test_a_result_says_what_is_masked_and_not_what_the_rule_is(engine):
    async with governed(shop(engine)) as client:
        reply = await client.call("db_query", sql="select email, (select max(total) from invoice) from customer")
        assert reply.notices == {"masked": ["customer.email"]}
        assert "rep_id" not in str(reply.data["columns"])
        for ending in ("> 1 and true", "is not null", "between 1 and id", "> 1 or name like 'a'", "total"):
            reply = await client.call("db_query", sql=f"select (select max(total) from invoice) {ending} from product")
            assert "rep_id" not in str(reply.data["columns"]), ending
        assert (await client.call("db_read_supplier")).notices == {"masked": ["supplier.phone"]}
        assert (await client.call("db_query", sql="select name from customer")).notices == {}


async def test_an_index_on_a_masked_column_does_not_order_the_rows(engine):
    more = ["create index by_rep on customer (rep_id, email, id)"]
    async with governed(shop(engine, *more, world=1)) as client:
        assert await rows(client, "select id from supplier") == [[1], [2], [3]]
        assert await rows(client, "select id from customer where rep_id = 3") == [[1], [2], [3], [4]]
        named_like_the_key = await rows(client, "select 'id', c.id from customer c where rep_id = 3 order by id")
        assert [key for _, key in named_like_the_key] == [1, 2, 3, 4]


@pytest.mark.engines("postgresql", "mariadb", "duckdb", "sqlite")
async def test_a_column_computed_from_a_masked_one_is_masked(engine):
    kind = "stored" if engine.name == "postgresql" else "virtual"
    table = f"create table lead_ (phone varchar(20), area varchar(9) generated always as (substr(phone, 1, 6)) {kind})"
    async with governed(shop(engine, table, "insert into lead_ (phone) values ('canary')")) as client:
        assert await rows(client, "select area from lead_") == [["***"]]


@pytest.mark.parametrize("key", ["primary key", "not null unique"])
async def test_a_masked_key_does_not_order_the_rows(engine, key):
    table = f"create table staff (grade varchar(1), pay integer {key})"
    found = []
    for values in ("('a', 1), ('A', 2)", "('a', 2), ('A', 1)"):
        database = engine.create(table, f"insert into staff values {values}")
        async with governed(database, mask={"columns": ["staff.pay"]}, row_rules={}, exclude=[]) as client:
            found.append(await rows(client, "select grade from staff"))
    assert found[0] == found[1]


async def test_pages_of_a_table_with_a_masked_key_hold_each_row_once(engine):
    values = "insert into staff values (3, 1), (1, 2), (4, 3), (1, 4), (2, 5)"
    database = engine.create("create table staff (grade integer, pay integer primary key)", values)
    async with governed(database, mask={"columns": ["staff.pay"]}, row_rules={}, exclude=[]) as client:
        pages = await client.data("db_read_staff", limit=2, _pages=5)
    assert [grade for grade, _ in pages["rows"]] == [1, 1, 2, 3, 4]


async def test_a_hidden_table_answers_as_a_missing_one(engine):
    present, absent = shop(engine), shop(engine, "alter table payroll rename to payday")
    statements = [
        "select * from payroll",
        "select * from payrol",
        "select 1 from product where exists (select 1 from PAYROLL)",
    ]
    if engine.name == "postgresql":
        statements += [
            "select (null::payroll).*",
            "select to_json(cast(null as public.payroll))",
            "select to_json(payroll '(1,a)')",
            "select * from json_to_record('{}') t(a payroll)",
            "select * from rows from (json_to_record('{}') as (a payroll))",
            "select ('{}'::text)._payroll",
            "select 'payroll'::regclass",
            "select ('payroll'::text).regtype",
            "select to_regclass('payroll')",
            "select regclasssend('payroll')",
            "select '{payroll}'::_regclass",
            "select to_json(payroll U&'(1,a)')",
            "select concat(regclass u&'payroll')",
        ]
    async with governed(present, exclude=["pay*"]) as one, governed(absent, exclude=["pay*"]) as other:
        for sql in statements:
            assert await one.error("db_query", sql=sql) == await other.error("db_query", sql=sql), sql
        assert "payroll" not in str(await one.tools()) + await one.read("spanway://db/overview")


async def test_other_ways_in_show_the_same(engine):
    async with governed(shop(engine)) as client:
        described = await client.data("db_describe_table", table="customer")
        assert described["row_estimate"] == 4
        assert described["sample"]["rows"][0] == [1, "Ada", "UK", 3, "***", "***"]
        assert (await client.data("db_read_customer", where={"id": {"gt": 3}}, columns=["id"]))["rows"] == [[4]]
        assert "Ada" in await client.read("spanway://db/tables/customer/rows/1")
        assert "Canary" not in await client.read("spanway://db/tables/customer/rows/5")
        assert (await client.error("db_explain", sql="select * from customer"))["code"] == "denied"
        assert await client.data("db_explain", sql="select * from product")


async def test_a_view_is_offered_only_if_it_cannot_reach_governed_data(engine):
    views = [
        "create view everyone as select * from customer",
        "create view contact as select id, email as address from everyone",
        "create view wages as select id from product where id in (select id from payroll)",
        "create view catalogue as select id, upper(name) as name from product",
    ]
    database = shop(engine, *views)
    async with governed(database) as client:
        assert await rows(client, "select name from catalogue where id = 1") == [["NAIL"]]
        for view in ("everyone", "contact", "wages"):
            assert "trusted" in (await client.error("db_query", sql=f"select * from {view}"))["hint"]
            assert f"db_read_{view}" not in await client.tools()
    own = {"row_rules": RULES | {"contact": "id = 1"}, "mask": {"columns": ["contact.address"]}}
    async with governed(database, trusted=["contact"], **own) as client:
        assert await rows(client, "select * from contact") == [[1, "***"]]


@pytest.mark.engines("postgresql")
async def test_partitions_and_inheritance_do_not_reach_round_a_rule(engine):
    database = engine.create(
        "create table visit (id integer, rep integer) partition by range (id)",
        "create table early partition of visit for values from (0) to (9)",
        "create table person (rep integer, phone text)",
        "create table guest () inherits (person)",
        "create table thing (id integer)",
        "create table secret () inherits (thing)",
        "insert into visit values (1, 3), (2, 4)",
        "insert into guest values (3, 'canary')",
    )
    policy = {"exclude": ["secret"], "mask": {"columns": ["person.phone"]}}
    async with governed(database, row_rules={"visit": "rep = :employee"}, **policy) as client:
        assert await rows(client, "select id from visit") == [[1]]
        assert await rows(client, "select * from guest") == [[3, "***"]]
        for table in ("early", "thing"):
            assert (await client.error("db_query", sql=f"select * from {table}"))["code"] == "denied"
    async with governed(database, row_rules={"person": "rep = :employee"}, **policy) as client:
        assert (await client.error("db_query", sql="select * from guest"))["code"] == "denied"


@pytest.mark.engines("postgresql")
async def test_a_hidden_table_that_is_named_like_a_keyword_is_no_type(engine):
    database = shop(engine, "create table document (canary text)", "create table zone ()", "create table line ()")
    async with governed(database, exclude=["document", "zone", "line"]) as client:
        assert "No type" in (await client.error("db_query", sql="select (null::document).*"))["message"]
        assert await rows(client, "select null::pg_catalog.line, 1::pg_catalog.int4, null::line") == [[None, 1, None]]
        assert await rows(client, "select now() at time zone 'UTC' is null") == [[False]]


@pytest.mark.engines("postgresql")
async def test_an_error_says_when_a_mask_may_be_its_cause(engine):
    async with governed(shop(engine)) as client:
        assert "customer.credit" in (await client.error("db_query", sql="select sum(credit) from customer"))["hint"]


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_partitions_by_a_masked_column_do_not_order_the_rows(engine):
    table = "create table staff (id integer, pay integer) partition by range (pay)"
    setup = [f"{table} (partition low values less than (5), partition high values less than (9))"]
    if engine.name == "postgresql":
        parts = [f"create table s{n} partition of staff for values from ({n}) to ({n + 5})" for n in (0, 5)]
        setup = [table, *parts]
    database = shop(engine, *setup, "insert into staff values (1, 8), (2, 1)")
    async with governed(database, mask={"columns": ["staff.pay"]}) as client:
        assert await rows(client, "select id from staff") == [[1], [2]]


@pytest.mark.engines("sqlite", "duckdb")
async def test_a_caller_cannot_redefine_a_word_of_a_rule(engine):
    rules = {"customer": "(rep_id <> 3) = false", "invoice": "id < 3 or current_date < '2001-01-01'"}
    names = """cast('2000-01-01' as date) as "current_date" """
    names += ', 1 = 1 as "false"' if engine.name == "duckdb" else ""  # SQLite refuses this name.
    async with governed(shop(engine), row_rules=rules) as client:
        for table in rules:
            found = f"(select max(id) from {table}) > 4"
            assert await rows(client, f"select {names} where {found}") == []
            assert await rows(client, f"select 1 from (select {names}) outside where {found}") == []
            assert await rows(client, f"select 1 from (select {names}) outside, {table} where id > 4") == []


@pytest.mark.engines("sqlite")
async def test_match_on_an_open_column_does_not_search_a_masked_one(engine):
    database = shop(engine, "create virtual table memo using fts4(title, body)", "insert into memo values ('a', 'b')")
    async with governed(database, mask={"columns": ["memo.body"]}, writes="allow") as client:
        await client.error("db_query", sql="select * from memo where title match 'body:b'")
        await client.error("db_execute", sql="update memo set title = 'c' where title match 'body:b'")


@pytest.mark.engines("sqlite")
async def test_a_rowid_is_right_or_refused(engine):
    async with governed(shop(engine)) as client:
        assert await rows(client, "select rowid, _rowid_ from customer where id = 2") == [[2, 2]]
        assert (await client.error("db_query", sql="select rowid, * from customer"))["hint"] == "Use id instead."


@pytest.mark.engines("postgresql")
async def test_clashing_collations_do_not_tell_of_a_hidden_row(engine):
    table = 'create table pair (id integer primary key, owner integer, a text collate "C", b text collate "POSIX")'
    database = shop(engine, table, "insert into pair values (1, 99, 'a', 'a')")
    async with governed(database, row_rules={"pair": "owner in (select id from product)"}) as client:
        assert await rows(client, "select id from pair where id = 1 and a = b") == []


@pytest.mark.engines("mysql", "mariadb")
async def test_a_merge_table_does_not_reach_round_a_mask(engine):
    tables = [
        "create table part (phone text) engine = MyISAM",
        "create table whole (line text) engine = MERGE union = (part)",
    ]
    async with governed(shop(engine, *tables)) as client:
        assert "trusted" in (await client.error("db_query", sql="select * from whole"))["hint"]


@pytest.mark.engines("postgresql")
async def test_a_views_formula_is_not_worked_out_for_a_hidden_row(engine):
    database = shop(engine, "create view share as select id, customer_id, 100 / total as part from invoice")
    async with governed(database, trusted=["share"], row_rules=RULES | {"share": RULES["invoice"]}) as client:
        assert await rows(client, "select id from share where id = 6 and part > 0") == []


@pytest.mark.engines("postgresql", "sqlite")
async def test_a_masked_view_does_not_come_in_masked_order(engine):
    database = shop(engine, "create view line as select id, phone from supplier where id < 3 order by phone", world=1)
    async with governed(database, trusted=["line"]) as client:
        assert await rows(client, "select id from line") == [[1], [2]]


@pytest.mark.engines("sqlite")
async def test_a_full_text_index_does_not_reach_round_a_mask(engine):
    database = shop(engine, "create virtual table found using fts5(email, content='customer', content_rowid='id')")
    async with governed(database) as client:
        for table in ("found", "found_data"):
            assert (await client.call("db_query", sql=f"select * from {table}")).failed


@pytest.mark.engines("postgresql", "mariadb", "duckdb")
async def test_a_function_needs_the_operators_trust(engine):
    body = "select email from customer where id = n"
    definition = {
        "postgresql": f"create function email_of(n integer) returns text immutable language sql as '{body}'",
        "mariadb": f"create function email_of(n integer) returns text reads sql data return ({body})",
        "duckdb": f"create macro email_of(n) as ({body})",
    }
    database = shop(engine, definition[engine.name], "create view first_email as select email_of(1) as address")
    async with governed(database, safe_functions=["email_of"]) as client:
        for sql in ("select email_of(1)", "select * from first_email"):
            assert "trusted" in (await client.error("db_query", sql=sql))["hint"]
        if engine.name == "postgresql":
            assert (await client.error("db_query", sql="select (1).email_of"))["code"] == "denied"
    async with governed(database, safe_functions=["email_of"], trusted=["email_of"]) as client:
        assert await rows(client, "select email_of(1)") == [["a-canary"]]


async def test_catalogs_and_statistics_are_closed(engine):
    mysql = ["select table_rows from information_schema.tables", "select @@last_insert_id"]
    statements = {
        "postgresql": ["select * from pg_stats", "select pg_relation_size('customer')", "select pg_get_viewdef(1)"],
        "duckdb": [
            "from duckdb_tables()",
            "summarize customer",
            "select * from (describe payroll)",
            "from histogram(customer, email)",
            "select bitstring_agg(id) from customer",
            "pivot customer on email",
        ],
        "sqlite": ["select * from sqlite_stat1", "select * from pragma_table_info('payroll')", "select 1 in dbstat"],
    }
    async with governed(shop(engine)) as client:
        for sql in statements.get(engine.name, mysql):
            assert (await client.error("db_query", sql=sql))["code"] in ("denied", "invalid_arguments"), sql


@pytest.mark.engines("sqlite")
async def test_named_queries_are_governed_unless_trusted(engine):
    count, wages = "select count(*) from customer", "select * from payroll"
    queries = {"mine": {"sql": count}, "all": {"sql": count, "trusted": True}, "wages": {"sql": wages}}
    async with governed(shop(engine), queries=queries) as client:
        assert (await client.data("db_mine"))["rows"] == [[4]]
        assert (await client.data("db_all"))["rows"] == [[6]]
        with pytest.raises(MCPError):
            await client.call("db_wages")


async def test_a_named_query_that_the_policy_refuses_is_not_offered(engine):
    key = {"id": {"type": "integer"}}
    queries = {
        "copy": {"sql": "update customer set name = email where id = :id", "parameters": key},
        "renumber_all": {"sql": "update invoice set id = id + 100 where total > 0"},
        "renumber": {"sql": "update invoice set id = id + 100 where id = :id", "parameters": key},
    }
    async with governed(shop(engine), queries=queries, writes="allow") as client:
        assert {f"db_{name}" for name in queries} & set(await client.tools()) == {"db_renumber"}
        warnings = {each.subject: each.message for each in client.deployment.sources.attempts["db"].findings}
        assert "customer.email is masked" in warnings["copy"]
        assert "several rows" in warnings["renumber_all"]


@pytest.mark.engines("sqlite")
async def test_a_renamed_column_does_not_slip_its_mask(engine):
    database = shop(engine)
    async with governed(database) as client:
        assert await rows(client, "select email from customer where id = 1") == [["***"]]
        database.run("alter table customer rename column email to mail")
        assert "canary" not in (await client.call("db_query", sql="select mail from customer")).text
        with pytest.raises((MCPError, AssertionError)):
            await rows(client, "select mail from customer")


@pytest.mark.engines("sqlite", "postgresql")
async def test_a_change_of_schema_is_noticed_before_it_can_show_a_secret(engine):
    database = shop(engine, "create view names as select name from product")
    async with governed(database) as client:
        assert await rows(client, "select * from product where id = 1") == [[1, "nail", 1]]
        database.run("alter table product add column phone text default 'canary'")
        assert await rows(client, "select * from product where id = 1") == [[1, "nail", 1, "***"]]
        database.run("drop view names", "create view names as select name from customer")
        assert "trusted" in (await client.error("db_query", sql="select name from names"))["hint"]


@pytest.mark.engines("postgresql", "mariadb")
async def test_an_alias_that_looks_like_a_join_does_not_drop_the_fence(engine):
    more, joined = [], "product * positional on i.memo::int > 0"
    if engine.name == "mariadb":
        more = ["alter table product add system versioning"]
        joined = "product for system_time all positional on exp(i.total) > 0"
    async with governed(shop(engine, *more)) as client:
        assert await rows(client, f"select i.id from invoice i join {joined} where i.id = 5") == []


@pytest.mark.engines("mariadb")
async def test_the_history_of_a_governed_table_is_refused_with_a_hint(engine):
    async with governed(shop(engine, "alter table invoice add system versioning")) as client:
        assert (
            "named query" in (await client.error("db_query", sql="select * from invoice for system_time all"))["hint"]
        )


@pytest.mark.engines("sqlite")
async def test_a_table_named_like_a_function_cannot_be_called(engine):
    tables = ["create table lead (phone text)", "create table document (phone text)"]
    async with governed(shop(engine, *tables)) as client:
        for sql in (
            "select 'a' in lead()",
            "select 'a' in main.lead()",
            "select 1 in document()",
            "select * from lead()",
        ):
            assert (await client.error("db_query", sql=sql))["code"] == "denied", sql
        assert await rows(client, "select value from json_each('[7]') cross join customer where customer.id = 1") == [
            [7]
        ]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_default_that_reads_a_masked_column_is_masked(engine):
    table = "create table person (phone text, nick varchar(9) default (concat(phone)), way varchar(9) default 'phone')"
    async with governed(shop(engine, table, "insert into person (phone) values ('canary')"), writes="allow") as client:
        assert await rows(client, "select nick, way from person") == [["***", "phone"]]
        assert "canary" not in (await client.call("db_query", sql="select default(nick) from person")).text
        assert (
            "masked"
            in (await client.error("db_execute", sql="update person set nick = default where way > ''"))["message"]
        )


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize("rules", [{}, {"doc": "id = 1"}])
async def test_json_table_reads_a_column_of_a_governed_table(engine, rules):
    database = engine.create(
        "create table doc (id integer primary key, tags json, phone integer)", "insert into doc values (1, '[4, 5]', 7)"
    )
    sql = "select n from doc, json_table(doc.tags, '$[*]' columns (n int path '$')) tag order by n"
    async with governed(database, mask={"columns": ["doc.phone"]}, exclude=[], row_rules=rules) as client:
        assert await rows(client, sql) == [[4], [5]]


@pytest.mark.engines("sqlite")
async def test_a_table_without_row_ids_may_have_a_key_in_its_own_collation(engine):
    database = engine.create(
        "create table word (text text, own integer, primary key (text collate nocase)) without rowid",
        "insert into word values ('a', 1), ('b', 2)",
    )
    async with governed(database, mask={}, exclude=[], row_rules={"word": "own = 1"}) as client:
        assert await rows(client, "select * from word") == [["a", 1]]


@pytest.mark.engines("sqlite")
async def test_a_huge_value_is_cut_under_a_policy_too(engine):
    async with governed(shop(engine)) as client:
        reply = await client.call("db_query", sql="select hex(zeroblob(5000000)) from customer where id = 1")
    assert "0000" in reply.text
    assert len(reply.text) < 200_000
