"""What an operator is told of a source."""

import pytest
from pydantic import ValidationError

from spanway.adapter import ConfigError, Credential, Grant, Policy
from spanway_adapters.openapi import plugin
from tests.openapi.backend import INTEGER, TEXT, an_object, document, opened, operation, parameter, saved

ROUTES = {
    "GET /a": operation(name="a", reply=an_object(owner=an_object(email=TEXT))),
    "GET /b": operation(parameter("q", required=True), name="b"),
    "GET /logout": operation(name="logout"),
    "GET /users/me": operation(name="me"),
    "POST /c": operation(name="c"),
}


@pytest.fixture
async def adapter(tmp_path, api):
    async with opened(saved(tmp_path, document(ROUTES)), base_url=api.url) as source:
        await source.discover()
        yield source


@pytest.mark.parametrize(
    ("status", "kind", "tried"),
    [(200, "ok", ["/users/me"] * 2), (401, "failed", ["/users/me"]), (404, "warning", ["/users/me", "/a"])],
)
async def test_the_credential_is_tried_with_plain_reads_only(adapter, api, status, kind, tried):
    api.answers_in_turn(({}, status), ({}, 401 if status == 200 else status))
    [finding] = await adapter.check(Grant(), Credential(bearer="s3cret-token"))

    assert (finding.kind, [seen.target for seen in api.seen]) == (kind, tried)
    assert api.seen[0].headers["Authorization"] == "Bearer s3cret-token"


async def test_a_read_that_needs_no_login_proves_nothing_of_the_credential(adapter):
    [finding] = await adapter.check(Grant(), Credential(bearer="s3cret-token"))

    assert finding.kind == "ok" and "unproven" in finding.message


async def test_a_masked_field_that_the_document_lacks_only_warns(adapter):
    [finding] = await adapter.verify(Policy(mask={"fields": ["owner.email", "emial"]}))

    assert (finding.kind, finding.at) == ("warning", ("mask", "fields", 1)) and '"email"' in finding.message
    assert await adapter.maskable() == {"fields": ["owner", "email"]}


async def test_row_rules_need_a_database(adapter):
    with pytest.raises(ConfigError, match="needs a database"):
        await adapter.verify(Policy(row_rules={"a": "true"}))


async def test_the_validator_is_summed_up(tmp_path):
    saved(tmp_path, INTEGER, "count.json")
    sound = {"GET /a": operation(parameter("n", schema={"$ref": "count.json"}))}
    flawed = {f"GET /{name}": {"operationId": name} for name in "abc"}
    found = []
    for routes in (sound, flawed):
        async with opened(saved(tmp_path, document(routes))) as adapter:
            await adapter.discover()
            found.append([(finding.kind, finding.message) for finding in await adapter.inspect()])

    assert found[0] == [("ok", "The document is valid.")]
    assert found[1] == [
        ("warning", "The document breaks its specification in 3 places."),
        ("warning", '"responses" is a required property (and in 2 more)'),
    ]


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
async def test_the_validator_reaches_nothing_that_the_loader_would_not(tmp_path, elsewhere, version):
    url = f"{elsewhere.url}/n.json"
    schemas = [
        {"$ref": url},
        {"default": 1, "allOf": [{"$ref": url}]},
        {"default": {"a": 1}, "patternProperties": {"a": {"$ref": url}}},
        {"default": 1, "$schema": url},
        {"default": 1, "$dynamicRef": url},
        {"default": [1], "$id": url, "items": {"$ref": "m.json"}},
    ]
    for keys in (
        *({"schemas": {"N": schema}} for schema in schemas),
        {"jsonSchemaDialect": url, "schemas": {"N": TEXT}},
    ):
        async with opened(saved(tmp_path, document({}, openapi=version, **keys))) as adapter:
            await adapter.discover()

            assert await adapter.inspect() and not elsewhere.seen, keys


@pytest.mark.parametrize(
    "url", ["api.example.com", "ftp://127.0.0.1", "http://me:pw@127.0.0.1", "http://127.0.0.1?a=1"]
)
def test_a_base_url_must_be_plain(url):
    with pytest.raises(ValidationError):
        plugin.settings(openapi="api.json", base_url=url)
