"""`trusted` gives away what the operator named, and no more."""

import pytest

from tests.harness import bridge
from tests.sql.scope.shop import POLICY, RULES, affected, governed, rows, shop
from tests.sql.scope.test_verify import verified


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_a_view_takes_no_writes_past_its_tables_rule(engine):
    database = shop(engine, "create view land as select id, country, rep_id from customer")
    moved = "update land set country = 'NO' where id in (1, 5)"
    async with governed(database, writes="allow", trusted=["land"]) as client:
        assert await rows(client, "select count(*) from land") == [[6]]
        for sql in (moved, "delete from land where id = 5"):
            assert "row rule of its own" in (await client.error("db_execute", sql=sql))["hint"]
    rules = RULES | {"land": RULES["customer"]}
    async with governed(database, writes="allow", trusted=["land"], row_rules=rules) as client:
        assert "Write to its table" in (await client.error("db_execute", sql=moved))["hint"]
    async with governed(database, writes="allow", trusted=["land", "customer"], row_rules=rules) as client:
        assert await affected(client, moved) == 1
    assert database.rows("select id from customer where country = 'NO'") == [[1]]


@pytest.mark.engines("postgresql")
async def test_a_partition_without_its_parents_rule_is_reported_and_takes_no_writes(engine):
    database = engine.create(
        "create table sale (id int, rep int) partition by range (id)",
        "create table sale_1 partition of sale default",
        "insert into sale values (1, 4)",
    )
    policy = {"mask": {}, "exclude": [], "row_rules": {"sale": "rep = :employee"}}
    async with governed(database, writes="allow", trusted=["sale*"], **policy) as client:
        assert (await client.error("db_execute", sql="delete from sale_1 where id = 1"))["code"] == "denied"
        assert await affected(client, "insert into sale values (2, 3)") == 1
    assert [each.subject for each in await verified(database, policy, trusted=["sale*"])] == ["sale_1"]


@pytest.mark.engines("mariadb", "postgresql")
async def test_a_view_of_a_masked_column_is_reported(engine):
    database = shop(
        engine,
        "alter table supplier add prefix varchar(9) generated always as (substr(phone, 1, 9)) stored",
        "create view firm as select * from supplier",
    )
    assert [each.subject for each in await verified(database, POLICY, trusted=["firm"])] == ["firm.prefix"]


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_function_may_read_the_table_that_grants_access(engine):
    body = "exists (select 1 from member where who = w and item = i)"
    ending = (
        f"stable language sql as 'select {body}'" if engine.name == "postgresql" else f"reads sql data return {body}"
    )
    database = shop(
        engine,
        "create table member (who integer, item integer)",
        f"create function belongs(w integer, i integer) returns boolean {ending}",
        "create view access as select id from supplier where belongs(3, id)",
    )
    rules = {"product": "supplier_id in (select id from access)"}
    async with governed(database, writes="allow", trusted=["belongs"], row_rules=rules) as client:
        assert "which rows" in (await client.error("db_execute", sql="insert into member values (3, 1)"))["message"]


@pytest.mark.engines("postgresql")
async def test_a_bare_name_trusts_no_function_outside_the_search_path(engine):
    function = "create function {}.total() returns int stable language sql as 'select 1'"
    database = shop(engine, "create schema hr", function.format("public"), function.format("hr"))
    async with governed(database, trusted=["total"]) as client:
        assert await rows(client, "select total(), public.total()") == [[1, 1]]
        assert (await client.error("db_query", sql="select hr.total()"))["code"] == "denied"
    async with governed(database, trusted=["hr.total"]) as client:
        assert await rows(client, "select hr.total()") == [[1]]


@pytest.mark.engines("sqlite", "duckdb")
async def test_a_glob_trusts_no_built_in(engine):
    database, sql = shop(engine), "select name from pragma_table_info('payroll')"
    async with governed(database, trusted=["*_info"]) as client:
        assert (await client.error("db_query", sql=sql))["code"] == "denied"
    async with governed(database, trusted=["pragma_table_info"]) as client:
        assert await rows(client, sql) == [["id"], ["person"]]


async def test_the_error_of_a_named_query_quotes_no_row(engine):
    database = shop(engine, "create unique index one_each on customer (country, email)")
    cast = "json_extract('1', memo)" if engine.name in ("sqlite", "mysql", "mariadb") else "cast(memo as integer)"
    queries = {
        "move": {"sql": "update customer set country = 'UK' where id = 2", "trusted": True},
        "tally": {"sql": f"select sum({cast}) from invoice where id = 5", "trusted": True},
    }
    database.run("update customer set email = 'a-canary' where id = 2")
    async with governed(database, writes="allow", queries=queries) as client:
        assert "withholds" in (await client.error("db_move"))["message"]
        assert "canary" not in (await client.call("db_tally")).text


async def test_a_glob_without_a_dot_does_not_open_a_schema_by_its_name(engine):
    database = shop(engine, "create view wages as select * from payroll")
    start = {"postgresql": "pub", "sqlite": "ma", "duckdb": "ma"}.get(engine.name, database.name)
    async with governed(database, trusted=[f"{start}*"]) as client:
        assert (await client.error("db_query", sql="select * from wages"))["code"] == "denied"
    async with governed(database, exclude=[], include=[f"{start}*", "prod*", f"{start}*.supplier"]) as client:
        assert "No table" in (await client.error("db_query", sql="select * from payroll"))["message"]
        assert await rows(client, "select count(*) from product, supplier") == [[12]]
        assert any("whole schema" in each.message for each in client.deployment.sources.attempts["db"].findings)


@pytest.mark.engines("postgresql")
async def test_a_glob_without_a_dot_does_not_declare_the_functions_of_a_schema(engine):
    database = shop(engine, "create function boss() returns text language sql as 'select person from payroll'")
    for settings in (
        {"safe_functions": ["pub*"], "trusted": ["boss"]},
        {"safe_functions": ["boss"], "trusted": ["p*"]},
    ):
        async with governed(database, **settings) as client:
            assert (await client.error("db_query", sql="select boss()"))["code"] == "denied"


@pytest.mark.engines("postgresql")
async def test_no_insert_is_redirected_by_the_trigger_of_a_partition(engine):
    database = shop(
        engine,
        "create table sale (id integer, rep integer) partition by range (id)",
        "create table early partition of sale for values from (0) to (10)",
        "create table late partition of sale default",
        """create function move() returns trigger language plpgsql as $$ begin
            if new.id < 5 then return new; end if;
            insert into late values (new.id + 10, new.rep); return null; end $$""",
        "create trigger move before insert on early for each row execute function move()",
    )
    async with governed(database, writes="allow", row_rules={"sale": "rep = :employee"}) as client:
        error = await client.error("db_execute", sql="insert into sale values (1, 3), (6, 4)")
        assert "redirects" in error["message"]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("policy", [{}, {"row_rules": {}, "mask": {}, "exclude": []}])
async def test_a_write_through_a_view_counts_what_its_trigger_changes(engine, policy):
    view = "create view goods as select * from product"
    trigger = "create trigger drop_good instead of delete on goods begin delete from product where id = old.id; end"
    settings = {"writes": "allow", "trusted": ["goods"], "limits": {"affected_rows": 1}}
    async with governed(shop(engine, view, trigger), **settings, **policy) as client:
        assert "2 rows" in (await client.error("db_execute", sql="delete from goods where id < 3"))["message"]
        assert await client.data("db_execute", sql="delete from goods where id = 1") == {"affected": 1}


def _in_role(database, source, role):
    config = {"mode": "direct", "sources": {"db": {"database": database.url, **source}}}
    return bridge(config | {"roles": {"clerk": {"sources": {"db": role}}}}, role="clerk")


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    "role",
    [{"exclude": ["sales"]}, {"include": ["invoice"]}, {"row_rules": {"invoice": "id > 0"}}, {"exclude": ["customer"]}],
)
async def test_a_role_does_not_open_what_the_source_shuts(engine, role):
    view = "create view sales as select i.id, c.rep_id from invoice i join customer c on c.id = i.customer_id"
    async with _in_role(
        shop(engine, view), {"row_rules": {"sales": "rep_id = 3"}, "trusted": ["sales"]}, role
    ) as client:
        assert (await client.error("db_query", sql="select * from invoice"))["code"] == "denied"


@pytest.mark.engines("postgresql")
async def test_a_trusted_partition_takes_no_writes_past_a_roles_rule(engine):
    database = engine.create(
        "create table sale (id int primary key, rep int) partition by range (id)",
        "create table sale_1 partition of sale default",
        "insert into sale values (1, 4)",
    )
    source = {"writes": "allow", "trusted": ["sale_1"], "row_rules": {"sale": "id > 0", "sale_1": "id > 0"}}
    async with _in_role(database, source, {"row_rules": {"sale": "rep = 3"}}) as client:
        assert (await client.error("db_execute", sql="delete from sale_1 where id = 1"))["code"] == "denied"
    async with _in_role(database, source, {}) as client:
        assert await affected(client, "delete from sale_1 where id = 1") == 1
    source["row_rules"] = {"sale": "rep = 3"}
    async with _in_role(database, source, {"row_rules": {"sale_1": "id > 0"}}) as client:
        assert (await client.error("db_execute", sql="delete from sale_1 where id = 1"))["code"] == "denied"


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_the_error_of_a_write_through_a_view_names_no_hidden_table(engine):
    database = shop(
        engine,
        "create table payslip (item integer, foreign key (item) references product (id))",
        "insert into payslip values (1)",
        "create view goods as select * from product",
    )
    async with governed(database, writes="allow", exclude=["pay*"], trusted=["goods"]) as client:
        assert "payslip" not in str(await client.error("db_execute", sql="delete from goods where id = 1"))
        assert await affected(client, "delete from goods where id = 2") == 1


@pytest.mark.engines("sqlite", "postgresql")
@pytest.mark.parametrize("is_ruled", [False, True])
async def test_the_rule_of_a_view_is_not_widened_through_one_of_its_tables(engine, is_ruled):
    view = "create view sales as select i.id, c.rep_id from invoice i join customer c on c.id = i.customer_id"
    rules = (RULES if is_ruled else {"customer": RULES["customer"]}) | {"sales": "rep_id = :employee"}
    policy = {"row_rules": rules, "exclude": [] if is_ruled else ["invoice"], "trusted": ["sales"]}
    async with governed(shop(engine, view), writes="allow", **policy) as client:
        reply = await client.call("db_execute", sql="insert into customer (id, name, rep_id) values (20, 'Ed', 3)")
        assert ("trusted" in reply.text, reply.failed) == (not is_ruled, not is_ruled)
        assert await affected(client, "insert into product (id) values (20)") == 1
