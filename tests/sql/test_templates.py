import json

import pytest
from mcp import MCPError
from mcp.types import ResourceTemplateReference

SHOP = (
    "create table item (id integer primary key, name varchar(20))",
    "create table stock (place varchar(20), item_id integer, count integer, primary key (place, item_id))",
    "create table secret (id integer primary key)",
    "insert into item values (1, 'nail'), (12, 'nut'), (20, 'bolt')",
    "insert into stock values ('a/b, c', 1, 5), ('hall', 1, 6), ('hall', 12, 7)",
)


async def completions(client, path, argument, prefix, **given):
    template = ResourceTemplateReference(type="ref/resource", uri=f"spanway://db/{path}")
    return (await client.mcp.complete(template, {"name": argument, "value": prefix}, given)).completion.values


async def test_tables_and_rows_are_resources(engine, serving):
    async with serving(engine.create(*SHOP)) as client:

        async def read(path):
            return json.loads(await client.read(f"spanway://db/tables/{path}"))

        assert (await read("item"))["primary_key"] == "id"
        assert (await read("item/rows/12"))["rows"] == [[12, "nut"]]
        assert (await read("stock/rows/a%2Fb%2C%20c,1"))["rows"] == [["a/b, c", 1, 5]]
        assert (await read("stock/rows/hall%2C12"))["rows"] == [["hall", 12, 7]]


async def test_tables_and_keys_are_completed(engine, serving):
    rows = "tables/{table}/rows/{key}"
    async with serving(engine.create(*SHOP), exclude=["secret"]) as client:
        assert await completions(client, "tables/{table}", "table", "S") == ["stock"]
        assert await completions(client, rows, "key", "1", table="item") == ["1", "12"]
        assert await completions(client, rows, "key", "%", table="item") == []
        assert await completions(client, rows, "key", "hall,1", table="stock") == ["hall,1", "hall,12"]
        assert await completions(client, rows, "key", "", table="secret") == []


@pytest.mark.engines("sqlite")
async def test_a_hidden_table_is_no_resource_and_not_in_the_overview(engine, serving):
    async with serving(engine.create(*SHOP), exclude=["secret"]) as client:
        for path in ("secret", "secret/rows/1", "absent", "stock/rows/hall"):
            with pytest.raises(MCPError, match="Unknown resource"):
                await client.read(f"spanway://db/tables/{path}")
        overview = await client.read("spanway://db/overview")
    assert "- item: id, name" in overview
    assert "secret" not in overview
