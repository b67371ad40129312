"""Reads as resources, their completion, and the overview."""

import pytest
from mcp import MCPError
from mcp.types import ResourceTemplateReference

from tests.openapi.backend import INTEGER, TEXTS, document, operation, parameter

SHOP = parameter("shop-id", "path", INTEGER)
CONTENT = document(
    {
        "GET /shops": operation(name="shops", tags=["shops"]),
        "GET /shops/{shop-id}": operation(SHOP, name="shop", tags=["shops"]),
        "GET /shops/audit": operation(name="audit", tags=["internal"]),
        "GET /shops/{shop-id}/files": operation(SHOP, name="files"),
        "GET /shops/{shop-id}/files/{file_name}": operation(
            SHOP,
            parameter("file_name", "path"),
            parameter("as", schema={"enum": ["raw", "rendered", "meta"]}, required=True),
            parameter("tag", schema=TEXTS),
            name="file",
        ),
        "DELETE /shops/{shop-id}": operation(SHOP, name="close"),
    },
    tags=[{"name": "shops", "description": "Where things are sold."}],
)
FILE = "spanway://api/get/shops/{shop_id}/files/{file_name}{?as}"


async def complete(client, name, value="", **given):
    reference = ResourceTemplateReference(uri=FILE)
    return (await client.mcp.complete(reference, {"name": name, "value": value}, given)).completion.values


async def test_a_template_is_listed_and_read(serve, api):
    async with serve(CONTENT) as client:
        assert FILE in [each.uri_template for each in (await client.mcp.list_resource_templates()).resource_templates]
        assert await client.read("spanway://api/get/shops/7/files/a%2Fb%20c?as=raw&tag=x&tag=y") == '{"ok":true}'

    assert api.seen[0].target == "/shops/7/files/a%2Fb%20c?as=raw&tag=x&tag=y"


@pytest.mark.parametrize("path", ["shops/audit", "shops/%61udit", "shops/7/files/%2E%2E?as=raw", "nowhere"])
async def test_a_resource_reaches_no_further_than_a_tool(serve, api, path):
    async with serve(CONTENT, exclude=["tag:internal"]) as client:
        with pytest.raises(MCPError):
            await client.read(f"spanway://api/get/{path}")

    assert not api.seen


async def test_arguments_complete_from_the_document_and_from_the_list_above(serve, api):
    api.replies({"items": [{"id": 7, "name": "fern.txt"}, {"id": 8, "name": "oak.txt"}]})
    async with serve(CONTENT) as client:
        assert await complete(client, "as", "r") == ["raw", "rendered"]
        assert await complete(client, "shop_id") == ["7", "8"]
        assert await complete(client, "file_name") == []
        assert await complete(client, "file_name", "F", shop_id="7") == ["fern.txt"]

    assert [seen.target for seen in api.seen] == ["/shops", "/shops/7/files"]


async def test_a_hidden_list_completes_nothing(serve, api):
    async with serve(CONTENT, exclude=["shops"]) as client:
        assert await complete(client, "shop_id") == [] and not api.seen


async def test_the_overview_shows_only_what_is_offered(serve):
    async with serve(CONTENT, exclude=["audit"]) as client:
        overview = await client.read("spanway://api/overview")

    assert "shops (2): Where things are sold." in overview and "internal" not in overview
