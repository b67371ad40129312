"""Operations, their names and hints, and the repair of flawed ones."""

import copy
import gzip
import tempfile
from pathlib import Path

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanway.adapter import CallError, ConfigError
from tests.openapi.backend import (
    FILE,
    INTEGER,
    TEXT,
    TEXTS,
    UNUSED_URL,
    an_object,
    discover,
    document,
    operation,
    parameter,
    planned,
    ref,
    saved,
)

REAL = Path(__file__).parents[3] / "shared/data/openapi"


async def test_names_are_unique_and_stay_when_others_come(tmp_path):
    routes = {"GET /a": operation(name="a/b"), "GET /b": operation(name="a_b"), "GET /c/{id}": operation(name="")}
    before = await discover(saved(tmp_path, document(routes)))
    after = await discover(saved(tmp_path, document({"GET /z": operation(name="a.b"), **routes})))
    names = [each.name for each in before.operations]

    assert names[1:] == ["a_b", "get_c_id"] and len(set(names)) == 3
    assert [each.name for each in after.operations[1:]] == names


async def test_hints_follow_the_method_unless_effects_say_otherwise(serve):
    methods = {"list": "GET", "createOne": "POST", "run": "POST", "put": "PUT", "search": "POST", "logout": "GET"}
    routes = {f"{method} /{name}": operation(name=name) for name, method in methods.items()}
    async with serve(routes, effects={"/sea*": "read", "logout": "write"}) as client:
        hints = {name: tool.annotations for name, tool in (await client.tools()).items()}

    assert {
        name: (each.read_only_hint, each.destructive_hint, each.idempotent_hint) for name, each in hints.items()
    } == {
        "api_list": (True, False, True),
        "api_createOne": (False, False, False),
        "api_run": (False, True, False),
        "api_put": (False, True, True),
        "api_search": (True, False, True),
        "api_logout": (False, True, False),
    }


async def test_an_effect_that_names_nothing_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match='Did you mean "renderMarkdown"') as raised:
        location = saved(tmp_path, document({"POST /render": operation(name="renderMarkdown")}))
        await discover(location, effects={"renderMarkdwn": "read"})

    assert raised.value.at == ("effects", "renderMarkdwn")


async def test_a_description_is_plain_and_says_deprecated(tool):
    found = await tool(
        operation(summary="Old", description="<p>See [the guide](https://example.com).</p>", deprecated=True)
    )

    assert found.description == "Deprecated. Old. See the guide."


async def test_a_flawed_operation_does_not_take_the_rest_down(tmp_path):
    routes = {
        "GET /sound": operation(name="sound"),
        "GET /text": "to do",
        "GET /gone": {"$ref": "#/nowhere"},
        "GET /odd/{id}": operation({"in": "query"}, parameter("a b", "header"), parameter("x", "path"), name="odd"),
    }
    inventory = await discover(saved(tmp_path, document(routes)), base_url=UNUSED_URL)
    kinds = [(finding.kind, finding.subject) for finding in inventory.findings[1:]]

    assert [each.name for each in inventory.operations] == ["sound", "odd"]
    assert kinds == [("skipped", "GET /text"), ("skipped", "GET /gone"), *[("repaired", "GET /odd/{id}")] * 4]
    assert inventory.operations[1].input_schema()["properties"] == {"id": TEXT}


@pytest.mark.parametrize(
    ("key", "target"),
    [
        ("/a/{id}#versions", "/a/7"),
        ("/a/{id}?beta=true", "/a/7?beta=true"),
        ("/a?id={id}", "/a?id=7"),
        ("/a{?id}", "/a?id=7"),
        ("/a/:id", "/a/7"),
        ("/a/{id:int}", "/a/7"),
        ("/a/{+id}", "/a/7"),
        ("a b/{ID}", "/a%20b/7"),
    ],
)
async def test_paths_as_routers_write_them(tool, key, target):
    found = await tool(operation(parameter("id", "path", INTEGER)), f"GET {key}")

    assert (await planned(found, id=7)).url == UNUSED_URL + target


async def test_the_nearest_server_applies_with_its_variables(tmp_path):
    def at(path):
        return [{"url": "http://127.0.0.1:{port}" + path, "variables": {"port": {"default": 9}}}]

    content = document({"GET /a": operation(), "GET /b": operation(), "PUT /b": operation(servers=at("/op"))})
    content["servers"], content["paths"]["/b"]["servers"] = at("/top"), at("/item")
    urls = [(await planned(each)).url for each in (await discover(saved(tmp_path, content))).operations]

    assert urls == [f"{UNUSED_URL}/top/a", f"{UNUSED_URL}/item/b", f"{UNUSED_URL}/op/b"]


async def test_an_api_with_no_address_is_listed_and_says_what_it_needs(tmp_path):
    inventory = await discover(saved(tmp_path, document({"GET /a": operation()}, servers=[{"url": "/v1"}])))

    assert "base_url" in inventory.findings[0].message
    with pytest.raises(CallError, match="base_url"):
        await planned(inventory.operations[0])


RICH = document(
    {
        "POST /a/{id}": operation(
            parameter("id", "path", INTEGER | {"minimum": 0, "exclusiveMinimum": True}),
            parameter("tags", "query", TEXTS, style="pipeDelimited", explode=False, example=["a"]),
            body=ref("Node"),
            reply=ref("Node"),
            tags=["a"],
            security=[{"key": []}],
            servers=[{"url": "http://127.0.0.1:{port}", "variables": {"port": {"default": "9"}}}],
        ),
        "PUT /b": operation(
            body=an_object(file=FILE), media="multipart/form-data", encoding={"file": {"style": "form"}}
        ),
        "GET /c": {
            "parameters": [{"in": "formData", "name": "page", "type": "array", "items": TEXT}],
            "consumes": ["a/b"],
        },
    },
    schemas={
        "Node": {"allOf": [an_object("kind", kind={"enum": ["a"], "default": "a"}), {"oneOf": [ref("Leaf"), TEXT]}]},
        "Leaf": an_object(next={"type": "array", "items": ref("Node")}, name=TEXT | {"pattern": "a", "maxLength": 3}),
    },
    schemes={"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
    tags=[{"name": "a"}],
)


def spots(node, path=()):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield (*path, key)
        yield from spots(value, (*path, key))


ODD = [None, True, -1, 0.5, "", "x", "(", "a\nb", "//[", [], [None], [[]], {}, {"$ref": 1}, {"$ref": "#"}, ref("Node")]


@settings(max_examples=400)
@given(st.lists(st.tuples(st.sampled_from(list(spots(RICH))[1:]), st.sampled_from(ODD)), min_size=1, max_size=4))
async def test_no_damage_to_a_document_crashes_it_or_makes_an_invalid_schema(damage):
    content = copy.deepcopy(RICH)
    for (*way, last), value in sorted(damage, key=lambda each: -len(each[0])):
        holder = content
        for step in way:
            holder = holder[step]
        holder[last] = value
    with tempfile.TemporaryDirectory() as folder:
        inventory = await discover(saved(folder, content), credential={"bearer": "s3cret-token"})

    assert_usable(inventory)


def assert_usable(inventory):
    for each in inventory.operations:
        jsonschema_rs.meta.validate(each.input_schema())
        jsonschema_rs.meta.validate(each.output_schema() or {})
        jsonschema_rs.Draft202012Validator(each.full_schema()).is_valid({"body": {"kind": "a", "next": [{}]}})
        each.outline()
        assert each.title and each.description and each.entry().key == each.name and each.paged in (True, False)
    assert all(template.path.startswith("get/") for template in inventory.templates)


@pytest.mark.parametrize(("name", "count"), [("stripe.json", 452), ("docker.yaml", 108), ("slack.json", 174)])
async def test_real_documents_give_small_valid_tools(tmp_path, name, count):
    if not REAL.is_dir():
        pytest.skip("the real documents are not beside this checkout")
    location = saved(tmp_path, gzip.decompress((REAL / f"{name}.gz").read_bytes()), name)
    inventory = await discover(location, base_url=UNUSED_URL)

    assert len(inventory.operations) == count
    assert max(len(str(each.input_schema())) for each in inventory.operations) < 20_000
    assert_usable(inventory)


async def test_a_path_that_gives_no_tool_is_reported(tmp_path):
    paths = {"/a": "to do", "/b": {"x-amazon-apigateway-any-method": {}, "get": operation()}}
    inventory = await discover(saved(tmp_path, document({}, paths=paths)), base_url=UNUSED_URL)

    assert [(each.kind, each.subject) for each in inventory.findings] == [("skipped", "/a"), ("skipped", "/b")]
    assert len(inventory.operations) == 1
