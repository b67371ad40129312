"""A table that the guard overlooked would be read without its policy."""

import pytest

from spanway.errors import CallError
from spanway_adapters.sql.guard import Guard, reader
from tests.servers.databases import Database
from tests.sql.scope.shop import affected, governed, rows, shop

ODD_FROM = "from (select 1) a join (select 1) b on 1::union(n int) is not null"


@pytest.mark.engines("postgresql", "mysql", "mariadb", "duckdb")
async def test_a_column_named_conflict_does_not_end_a_from_list(engine):
    sql = """insert into product (id, name) select 900 + customer.id, customer.email
        from (select 1) a join (select true as conflict) b join (select 1) c on conflict on true, customer"""
    async with governed(shop(engine), writes="allow") as client:
        assert await affected(client, sql) == 4
        assert await rows(client, "select distinct name from product where id > 900") == [["***"]]


@pytest.mark.engines("duckdb")
async def test_a_union_type_ends_no_clause(engine):
    async with governed(shop(engine)) as client:
        assert await rows(client, f"select count(*), max(email) {ODD_FROM}, customer") == [[4, "***"]]
        assert await rows(client, "select count(*) from customer where id = 1 and 1::union(n int) is null or true") == [
            [4]
        ]


@pytest.mark.parametrize(
    "sql",
    [
        f"select email {ODD_FROM}, customer",
        f"select email {ODD_FROM}, 'customer'",
        f"select email {ODD_FROM}, dual",
        f"select email {ODD_FROM}, customer where exists (select 1 from product, lateral customer)",
        f"select email {ODD_FROM}, customer where hex('1', (select 1 from customer)) = ''",
        f"select hex('1', (select email {ODD_FROM}, customer))",
        f"select hex('1', ({ODD_FROM}, customer))",
        f"select hex('1', ((select 1) union {ODD_FROM}, customer))",
    ],
)
def test_the_second_reading_finds_a_table_that_the_first_overlooks(monkeypatch, sql):
    monkeypatch.setattr(reader, "starts_clause", lambda *_: True)
    with pytest.raises(CallError, match="may or may not be a table"):
        Guard("duckdb", declared=["hex"]).read(sql)


async def test_a_renamed_cte_does_not_fuse_with_its_neighbours(engine):
    sql = "with x as (select 1) select email from`x`as from (customer)"
    if engine.name in ("postgresql", "duckdb"):
        sql = 'with text as (select 1) select email from"text"$$ from customer --$$'
    async with governed(shop(engine)) as client:
        reply = await client.call("db_query", sql=sql)
    assert reply.failed
    assert "canary" not in reply.blocks[0].text


@pytest.mark.engines("postgresql")
async def test_a_renamed_cte_does_not_turn_a_string_into_a_condition(engine):
    database = shop(engine)
    sql = 'with text as (select 1) update invoice set memo = (select 1 from"text"$$) where true --$$) where id = 1'
    async with governed(database, writes="allow") as client:
        assert (await client.call("db_execute", sql=sql)).failed
    assert database.rows("select memo from invoice where id = 5") == [["canary memo"]]


@pytest.mark.engines("postgresql")
async def test_a_column_without_its_schema_does_not_fuse_into_the_target(engine):
    sql = """update supplier as xcustomer
        set name = (select coalesce(x"public".customer.phone, '') from customer where id = 1) where id = 1"""
    async with governed(shop(engine), writes="allow") as client:
        assert (await client.call("db_execute", sql=sql)).failed
        assert await rows(client, "select name from supplier where id = 1") == [["Acme"]]


@pytest.mark.engines("postgresql")
async def test_a_keyword_stays_a_name_without_its_schema(engine):
    database = shop(engine, 'create table "order" as select id, phone from supplier')
    async with governed(database) as client:
        assert await rows(client, "select max(public.order.phone) from public.order") == [["***"]]


@pytest.mark.engines("sqlite")
async def test_two_quoted_names_stay_two_in_the_condition_of_a_write(engine):
    sql = 'update invoice set total = 1 where id in (select[id]"key"from[product]"p")'
    async with governed(shop(engine), writes="allow") as client:
        assert await affected(client, sql) == 2


async def test_a_statement_needs_no_space_beside_a_quoted_name(engine):
    quote = "`" if engine.name in ("mysql", "mariadb") else '"'
    statements = {
        'with"c"as(select 1 as"n")select"n"from"c"where"n"=1': [[1]],
        'select"p"."id"from product"p"where"id"=7': [[7]],
        'select"country",count(*)from"customer"where"id"<4 group by"country"order by"country"limit 1': [["SE", 1]],
        'select(select max("email")from"customer")from"product"where"id"=1': [["***"]],
    }
    async with governed(shop(engine)) as client:
        for sql, wanted in statements.items():
            assert await rows(client, sql.replace('"', quote)) == wanted, sql


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("odd", [r"""E'\'"'""", '$$$"$$'])
async def test_an_odd_quote_does_not_turn_a_name_into_a_masked_one(engine, odd):
    database = shop(engine, """create table pal as select 1 as id, 'n' as name, 'canary' as "home   phone" """)
    async with governed(database, writes="allow", mask={"columns": ["pal.home*"]}) as client:
        reply = await client.call("db_execute", sql=f'update pal set name = {odd} || "home\u200bphone" where id = 1')
        assert reply.failed
        assert await rows(client, "select name from pal") == [["n"]]


@pytest.mark.engines("duckdb")
async def test_an_odd_quote_does_not_change_a_string_in_a_rule(engine):
    database = shop(engine, "update product set name = 'top\xa0canary' where id = 7")
    async with governed(database, row_rules={"product": "name <> 'top\xa0canary'"}) as client:
        assert await rows(client, "select count(*) from product") == [[3]]
        assert "U+00A0" in (await client.call("db_query", sql=r"select E'\'', name from product")).text


@pytest.fixture
def in_latin1(engine):
    """The server reuses its databases, so this one gets its usual encoding back."""
    database = engine.create()

    def remake(options):
        Database(engine, engine.HOME).run(
            f"drop database {database.name} with (force)", f"create database {database.name} {options}"
        )

    remake("encoding 'LATIN1' locale 'C' template template0")
    yield database
    remake("")


@pytest.mark.engines("postgresql")
async def test_a_name_that_only_a_narrow_encoding_can_hold_stays_masked(engine, in_latin1):
    name, database = "\xe9" * 40, in_latin1
    database.run(f"create table pal as select 1 as id, 'n' as name, 'canary' as {name}")
    policy = {"mask": {"columns": [f"pal.{name}"]}, "row_rules": {}, "exclude": []}
    async with governed(database, writes="allow", **policy) as client:
        assert (await client.call("db_execute", sql=f"update pal set name = {name} where id = 1")).failed
        assert await rows(client, "select * from pal") == [[1, "n", "***"]]


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize("name", ["2024_01", "0X1F", "0B1", "pay.2024", "pay.1e5", "pay.0x1f", "pay.2fa"])
async def test_a_column_that_looks_like_a_number_stays_masked(engine, name):
    column = name.removeprefix("pay.")
    database = shop(engine, f"create table pay as select 1 as id, 'no note' as note, 'canary' as `{column}`")
    async with governed(database, writes="allow", mask={"columns": [f"pay.{column}"]}) as client:
        for change in (f"note = concat({name})", f"{name} = 'other'"):
            assert "is masked" in (await client.call("db_execute", sql=f"update pay set {change} where id = 1")).text
        assert await rows(client, f"select note, {name}, .5e0+1.e0, 0x41+0 from pay") == [["no note", "***", 1.5, 65]]
