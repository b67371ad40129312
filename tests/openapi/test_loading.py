"""Files as people save them, references across files, and what is not a document."""

import json

import pytest

from spanway.adapter import CallError, ConfigError
from spanway_adapters.openapi.document import syntax, yaml_tree
from tests.openapi.backend import (
    INTEGER,
    UNUSED_URL,
    discover,
    document,
    opened,
    operation,
    parameter,
    planned,
    saved,
    serving,
)

YAML = """\
openapi: 3.0.3
info: {title: Café, version: 2024-01-01}
x-shared: &shared
  in: query
  schema: {type: string, enum: [NO, on, 2024-01-01, 12:30, 007]}
paths:
  /things:
    get:
      operationId: op
      parameters:
        - {<<: *shared, name: no}
      responses:
        200: {description: Done}
"""
SMALL = document({"GET /things": operation()})


def referring(reference):
    return document({"GET /things": operation(parameter("n", schema={"$ref": reference}))})


async def type_of_n(location, **settings):
    inventory = await discover(location, base_url=UNUSED_URL, **settings)
    return inventory.operations[0].input_schema()["properties"]["n"].get("type"), inventory.findings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("form", ["yaml", "json"])
async def test_any_encoding_with_windows_line_ends_is_read(tmp_path, encoding, form):
    text = YAML if form == "yaml" else json.dumps(yaml_tree.load(YAML, print), ensure_ascii=False, indent=1)
    inventory = await discover(saved(tmp_path, text.replace("\n", "\r\n").encode(encoding)))

    assert inventory.title == "Café 2024-01-01"
    assert inventory.operations[0].input_schema()["properties"] == {
        "no": {"type": "string", "enum": ["NO", "on", "2024-01-01", "12:30", "007"]}
    }


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[1, -2.5, 1e3, true, ~, '1', !!str 2, =, 1_000]", [1, -2.5, 1000, True, None, "1", "2", "=", "1_000"]),
        ("[&a 1, *a, &a 2, *a]", [1, 1, 2, 2]),
        (
            "[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}]",
            [{"x": 1, "y": 1}, {"y": 2, "z": 2}, {"x": 3, "y": 1, "z": 2}],
        ),
        ("{enum: [1.9, 1.10], maximum: 1.10}", {"enum": [1.9, "1.10"], "maximum": 1.1}),
        ("a: !custom b", {"a": "b"}),
        ('a: "\\ud83d\\ude00"', {"a": "😀"}),
        ("a: x\x92y", {"a": "x y"}),
        ("a: |\n  \tb\n", {"a": "\tb\n"}),
        ("a: 1\n---\nb: 2", {"a": 1}),
    ],
)
def test_yaml_as_people_write_it(text, value):
    assert yaml_tree.load(text, print) == value


async def test_a_repeated_key_is_reported_with_its_line(tmp_path):
    inventory = await discover(saved(tmp_path, YAML + "  /things: {}\n", "api.yaml"))

    assert inventory.findings[0].subject.endswith("api.yaml, line 14")


async def test_json_with_a_trailing_comma_or_half_an_emoji_is_read(tmp_path):
    text = json.dumps(document({"GET /things": operation(summary="Half \ud83d")}))

    assert (await discover(saved(tmp_path, text))).operations[0].title == "Half \ufffd"
    assert (await discover(saved(tmp_path, json.dumps(SMALL)[:-1] + ",}"))).operations[0].name == "op"


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
MISTAKES = {
    "empty": ("", "is empty"),
    "cut off": ('{"openapi": "3.0.0",\n"paths": {', "line 2: this is not valid JSON"),
    "bad indent": ("openapi: 3.0.0\npaths:\n  a: 1\n b: 2\n", "line 4"),
    "tabs": ("info:\n\ttitle: a\n", "not tabs"),
    "a comment": ('{"openapi": "3.0.0",\n// old\n"paths": {}}', "line 2: JSON cannot hold a comment"),
    "a no-break space": ("openapi\u00a0: 3.0.0", "openapi\\u00a0"),
    "deep JSON": ('{"a":' * 200_000, "nested"),
    "deep YAML": ("a: " + "[" * 200_000, "nest"),
    "YAML just too deep": ("- " * 201, "nested more than 200"),
    "aliases": (LAUGHS, "aliases expand"),
    "own alias": ("a: &a [*a]", "no complete anchor"),
    "a list": ("[1]", "not an OpenAPI document"),
    "a config": ("sources: {}", "--config"),
    "Postman": ('{"info": {}, "item": []}', "Postman"),
    "a later version": ("openapi: 4.0.0", '"4.0.0"'),
    "a page": ('<!DOCTYPE html><script>SwaggerUIBundle({url: "/v3/shop.json"})</script>', "/v3/shop.json"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
async def test_what_is_no_document_is_explained(tmp_path, mistake):
    text, words = MISTAKES[mistake]
    with pytest.raises(ConfigError) as raised:
        await discover(saved(tmp_path, text, "bad.yaml"))

    assert "bad.yaml" in str(raised.value) and words in str(raised.value)


async def test_a_missing_file_a_folder_and_a_huge_file_are_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(syntax, "LARGEST", 10)
    for location, words in ((tmp_path / "no.yaml", "no file"), (tmp_path, "folder"), (saved(tmp_path, SMALL), "limit")):
        with pytest.raises(ConfigError, match=words):
            await discover(str(location))


async def test_references_are_relative_to_the_file_that_holds_them(tmp_path):
    saved(tmp_path, "Count: {$ref: '#/Whole'}\nWhole: {$ref: 'deeper/whole%20number.json'}", "shared/types.yaml")
    saved(tmp_path, INTEGER, "shared/deeper/whole number.json")

    assert await type_of_n(saved(tmp_path, referring("../shared/types.yaml#/Count"), "api/api.json")) == ("integer", [])


async def test_a_file_may_refer_back_to_the_main_one_and_to_an_anchor(tmp_path):
    saved(tmp_path, {"$ref": "openapi.json#count"}, "count.json")
    content = referring("count.json") | {"components": {"schemas": {"Count": {"$anchor": "count", **INTEGER}}}}

    assert await type_of_n(saved(tmp_path, content)) == ("integer", [])


@pytest.mark.parametrize(
    "reference",
    ["{folder}/n.json", "file://{folder}/n.json", "\x01{folder}/n.json", "n.txt", "link.json", "gone.json", "#/no"],
)
async def test_a_local_reference_out_of_bounds_is_reported_and_not_followed(tmp_path, reference):
    saved(tmp_path, INTEGER, "n.json")
    (tmp_path / "link.json").symlink_to(saved(tmp_path, INTEGER, "n.txt"))
    kind, [finding] = await type_of_n(saved(tmp_path, referring(reference.format(folder=tmp_path))))

    assert kind is None and finding.kind == "repaired"


async def test_a_local_file_reaches_the_network_only_where_the_config_allows(tmp_path, elsewhere):
    elsewhere.replies(INTEGER)
    location = saved(tmp_path, referring(f"{elsewhere.url}/n.json"))
    kind, [finding] = await type_of_n(location)
    async with opened(location) as adapter:
        await adapter.discover()
        await adapter.inspect()

    assert kind is None and "follow_origins" in finding.message and not elsewhere.seen
    assert await type_of_n(location, follow_origins=[elsewhere.url]) == ("integer", [])


async def test_a_fetched_document_reaches_only_its_own_origin(tmp_path, api, elsewhere):
    outside = [f"{elsewhere.url}/n.json", f"file://{saved(tmp_path, INTEGER, 'n.json')}", "moved.json"]
    for reference in ["n.json", *outside]:
        replies = {"/api.json": (referring(reference),), "/n.json": (INTEGER,)}
        moved = (b"", 302, {"Location": outside[0]})
        api.answer = lambda exchange, replies=replies, moved=moved: exchange.reply(
            *replies.get(exchange.seen.path, moved)
        )

        assert (await type_of_n(f"{api.url}/api.json"))[0] == (None if reference in outside else "integer")
    assert not elsewhere.seen


@pytest.mark.parametrize(
    ("keys", "target"),
    [
        ({}, "/things"),
        ({"servers": [{"url": ""}]}, "/things"),
        ({"servers": [{"url": "/v1"}]}, "/v1/things"),
        ({"servers": [{"url": "v1/"}]}, "/docs/v1/things"),
        ({"swagger": "2.0", "basePath": "/v2/", "schemes": ["https"]}, "/v2/things"),
    ],
)
async def test_a_document_with_no_host_uses_the_address_it_came_from(api, keys, target):
    api.replies(document({"GET /things": operation()}, **keys))
    async with serving(f"{api.url}/docs/api.json") as client:
        await client.data("api_op")

    assert api.seen[-1].target == target


async def test_the_credential_is_sent_for_a_document_only_when_it_is_asked_for(api):
    api.answers_in_turn((b"", 401), (SMALL,))
    for _ in range(2):
        await discover(f"{api.url}/api.json", credential={"bearer": "s3cret-token"})

    assert [seen.headers["Authorization"] for seen in api.seen] == [None, "Bearer s3cret-token", None]


async def test_a_document_that_is_kept_apart_from_the_api_never_gets_the_credential(api, elsewhere):
    elsewhere.replies(b"", 401)
    with pytest.raises(CallError, match="origin of base_url"):
        await discover(f"{elsewhere.url}/api.json", base_url=api.url, credential={"bearer": "s3cret-token"})

    assert [seen.headers["Authorization"] for seen in elsewhere.seen] == [None]


async def test_a_fetched_document_cannot_choose_where_the_credential_goes(api, elsewhere):
    api.replies(SMALL | {"servers": [{"url": elsewhere.url}]})
    keys = {"credential": {"bearer": "s3cret-token"}}
    with pytest.raises(ConfigError, match="base_url"):
        async with serving(f"{api.url}/api.json", **keys):
            pass
    async with serving(f"{api.url}/api.json", base_url=elsewhere.url, **keys) as client:
        assert await client.data("api_op") == {"ok": True}


async def test_one_operation_on_another_origin_is_refused_and_the_rest_work(api, elsewhere):
    api.replies(
        document({"GET /a": operation(name="a"), "GET /b": operation(name="b", servers=[{"url": elsewhere.url}])})
    )
    async with serving(f"{api.url}/api.json", credential={"bearer": "s3cret-token"}) as client:
        await client.data("api_a")

        assert (await client.error("api_b"))["code"] == "denied" and not elsewhere.seen


@pytest.mark.parametrize(("status", "error"), [(404, ConfigError), (503, CallError)])
async def test_a_wrong_url_is_a_mistake_and_a_failing_server_is_not(api, status, error):
    api.replies(b"", status)
    with pytest.raises(error) as raised:
        await discover(f"{api.url}/api.json?signature=private")

    assert str(status) in str(raised.value) and "private" not in str(raised.value)
    assert error is CallError or raised.value.remote


async def test_the_document_behind_swagger_ui_is_found_through_its_script(api):
    api.answers_in_turn((b'<html><script src="./swagger-initializer.js">',), (b'ui({\n url: "../shop.yaml"})',))
    with pytest.raises(ConfigError, match=f"HTML.*{api.url}/shop.yaml"):
        await discover(f"{api.url}/docs/")


async def test_whole_maps_may_stand_behind_a_reference(tmp_path):
    saved(tmp_path, {"Tenant": parameter("tenant")}, "parameters.json")
    saved(tmp_path, {"n": INTEGER}, "properties.json")
    saved(tmp_path, {"properties": {"$ref": "properties.json"}}, "Order.json")
    node = operation({"$ref": "#/components/parameters/Tenant"}, body={"$ref": "Order.json"}, media="text/xml")
    content = document({"POST /things": node}, components={"parameters": {"$ref": "parameters.json"}})
    [found] = (await discover(saved(tmp_path, content), base_url=UNUSED_URL)).operations
    request = await planned(found, tenant="a", body={"n": 1})

    assert found.input_schema()["properties"]["body"]["properties"] == {"n": INTEGER}
    assert request.url.endswith("?tenant=a") and request.body == b"<Order><n>1</n></Order>"


async def test_a_file_that_has_moved_refers_from_its_new_place(api):
    replies = {
        "/api.json": (referring("old/a.json"),),
        "/old/a.json": (b"", 301, {"Location": "/new/a.json"}),
        "/new/a.json": ({"$ref": "b.json"},),
        "/new/b.json": (INTEGER,),
    }
    api.answer = lambda exchange: exchange.reply(*replies.get(exchange.seen.path, (b"", 404)))

    assert await type_of_n(f"{api.url}/api.json") == ("integer", [])
