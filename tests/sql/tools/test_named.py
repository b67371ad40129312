import pytest

from spanway.errors import ConfigError

SHOP = (
    "create table customer (id integer primary key, country varchar(9), seen date)",
    "insert into customer values (1, 'UK', '2024-01-01'), (2, 'SE', '2025-01-01'), (3, 'UK', '2026-01-01')",
)
QUERIES = {
    "customers": {
        "description": "Customers of a country",
        "sql": "select id from customer where (:country is null or country = :country)"
        " and seen >= :since order by id limit :n",
        "parameters": {
            "country": {"type": "string", "enum": ["UK", "SE"], "default": None},
            "since": {"type": "string", "default": "2000-01-01"},
            "n": {"type": "integer", "minimum": 1},
        },
    },
    "move": {
        "sql": "update customer set country = :country where id in (:ids)",
        "parameters": {"country": {}, "ids": {"type": "array", "items": {"type": "integer"}}},
    },
}
FLAWED = [
    ({"sql": "select * from custmer"}, 'Did you mean "customer"'),
    ({"sql": "select contry from customer"}, 'Did you mean "country"'),
    ({"sql": "drop table customer"}, "Query q"),
    ({"sql": "delete from customer"}, "WHERE"),
    ({"sql": "select :a"}, "no parameter for :a"),
    ({"sql": "select 1", "parameters": {"a": {}}}, "does not use"),
    ({"sql": "select :a", "parameters": {"a": {"type": "integer", "default": "x"}}}, "default of a"),
]


async def test_a_named_query_takes_typed_parameters(engine, serving):
    async with serving(engine.create(*SHOP), queries=QUERIES) as client:
        tools = await client.tools()
        assert tools["db_customers"].input_schema["required"] == ["n"]
        assert "db_move" not in tools
        assert (await client.data("db_customers", n=2))["rows"] == [[1], [2]]
        assert (await client.data("db_customers", n=2, country="UK", since="2025-01-01"))["rows"] == [[3]]
        for wrong in ({}, {"n": 0}, {"n": "1; drop table customer"}, {"n": 1, "country": "FR"}):
            assert (await client.error("db_customers", **wrong))["code"] == "invalid_arguments"


async def test_a_named_write_is_a_write(engine, serving):
    database = engine.create(*SHOP)
    async with serving(database, queries=QUERIES, writes="allow") as client:
        assert not (await client.tools())["db_move"].annotations.read_only_hint
        assert await client.data("db_move", country="NO", ids=[1, 2]) == {"affected": 2}
    assert database.rows("select id from customer where country = 'NO' order by id") == [[1], [2]]


@pytest.mark.engines("sqlite")
async def test_a_source_can_offer_its_named_queries_alone(engine, serving):
    async with serving(engine.create(*SHOP), queries=QUERIES, free_sql=False, table_tools=False) as client:
        assert list(await client.tools()) == ["db_customers"]
        assert "seen" not in await client.read("spanway://db/overview")
        templates = (await client.mcp.list_resource_templates()).resource_templates
        assert not any("tables" in template.uri_template for template in templates)


async def test_a_flawed_query_stops_the_start(engine, serving):
    database = engine.create(*SHOP)
    for query, said in FLAWED:
        with pytest.raises(ConfigError, match=said):
            async with serving(database, queries={"q": query}):
                pass


@pytest.mark.engines("sqlite")
async def test_a_built_in_name_cannot_be_taken(engine, serving):
    with pytest.raises(ConfigError, match="taken"):
        async with serving(engine.create(), queries={"query": {"sql": "select 1"}}):
            pass
