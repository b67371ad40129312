import pytest
from mcp import MCPError

SHOP = (
    "create table customer (id integer primary key, name varchar(40), email varchar(40))",
    "insert into customer values (1, 'Ada', null), (2, 'O''Neil', 'o@example.com')",
)
AWKWARD = ["'; drop table customer; --", "back\\slash\\", '100% :name ? $1 "q"', "語\n", ""]


async def test_a_query_returns_columns_and_rows(engine, serving):
    async with serving(engine.create(*SHOP)) as client:
        data = await client.data("db_query", sql="select a.name, b.name from customer a, customer b where a.id < b.id;")
        assert data == {"columns": ["name", "name"], "rows": [["Ada", "O'Neil"]]}
        assert await client.data("db_query", sql="select id from customer where id < 0") == {
            "columns": ["id"],
            "rows": [],
        }


async def test_parameters_stay_values(engine, serving):
    async def rows(sql, **params):
        return (await client.data("db_query", sql=sql, params=params))["rows"]

    async with serving(engine.create(*SHOP)) as client:
        for text in AWKWARD:
            assert await rows("select :text, '%s :text ?'", text=text) == [[text, "%s :text ?"]]
        joined = "select :a || '-' || :b" if engine.name == "sqlite" else "select concat(:a, '-', :b)"
        assert await rows(joined, a="x", b="y") == [["x-y"]]
        assert await rows("select 5-:n", n=-1) == [[6]]
        assert await rows("select id from customer where id in (:ids) and id > :least", ids=[1, 2], least=1.5) == [[2]]
        optional = "select count(*) from customer where :name is null or name = :name"
        assert (await rows(optional, name=None), await rows(optional, name="Ada")) == ([[2]], [[1]])


async def test_a_value_that_the_engine_cannot_hold_is_never_cut_short(engine, serving):
    async with serving(engine.create(*SHOP)) as client:
        reply = await client.call(
            "db_query", sql="select id from customer where name = :name", params={"name": "Ada\0x"}
        )
        assert reply.error["code"] == "invalid_arguments" if reply.failed else reply.data["rows"] == []


async def test_a_misspelt_name_gets_a_suggestion(engine, serving):
    async with serving(engine.create(*SHOP)) as client:
        table = await client.error("db_query", sql="select * from custmer")
        column = await client.error("db_query", sql="select c.emial from customer c")
    assert (table["code"], table["hint"]) == ("invalid_arguments", 'Did you mean "customer"?')
    assert (column["code"], column["hint"]) == ("invalid_arguments", 'Did you mean "email"?')


@pytest.mark.engines("postgresql")
async def test_a_name_that_needs_quotes_is_told_so(engine, serving):
    async with serving(engine.create('create table "Album" ("AlbumId" integer)')) as client:
        assert "quotes" in (await client.error("db_query", sql="select * from Album"))["hint"]
        assert "quotes" in (await client.error("db_query", sql='select AlbumId from "Album"'))["hint"]


async def test_explain_shows_a_plan(engine, serving):
    async with serving(engine.create(*SHOP)) as client:
        reply = await client.call("db_explain", sql="select * from customer where name = :name", params={"name": "Ada"})
    assert "customer" in str(reply.data["rows"])


async def test_without_writes_none_is_listed_or_callable(engine, serving):
    database = engine.create(*SHOP)
    async with serving(database) as client:
        tools = await client.tools()
        assert set(tools) == {"db_search_schema", "db_describe_table", "db_query", "db_explain", "db_read_customer"}
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert (await client.error("db_query", sql="delete from customer where id = 1"))["code"] == "denied"
        with pytest.raises(MCPError):
            await client.call("db_execute", sql="delete from customer where id = 1")
    assert database.rows("select count(*) from customer") == [[2]]


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("select id from customer order by name desc -- last", [[2], [1]]),
        ("pivot (select name from customer where id = 1) on name using count(*)", [[1]]),
        ("from customer select max(id)", [[2]]),
    ],
)
async def test_duckdbs_own_forms_survive_being_wrapped(engine, serving, sql, rows):
    async with serving(engine.create(*SHOP)) as client:
        assert (await client.data("db_query", sql=sql))["rows"] == rows
