"""What a model is shown, and what its arguments are held to."""

import json

import pytest
from jsonschema_rs import Draft202012Validator

from tests.openapi.backend import INTEGER, TEXT, TEXTS, an_object, operation, parameter, ref

SCHEMAS = {
    "Tree": an_object("name", name=TEXT, kids={"type": "array", "items": ref("Tree")}),
    "Pet": an_object("kind", kind=TEXT) | {"oneOf": [ref("Cat"), ref("Dog")]},
    "Cat": {"allOf": [ref("Pet"), an_object("lives", lives=INTEGER)]},
    "Dog": {"allOf": [ref("Pet"), an_object("bark", bark=TEXT)]},
    "Yin": {"anyOf": [ref("Yang"), TEXT]},
    "Yang": {"anyOf": [ref("Yin"), INTEGER]},
}
STAMPED = an_object("id", "name", id=INTEGER | {"readOnly": True}, name=TEXT)
VERDICTS = {
    "nullable": (TEXT | {"nullable": True, "enum": ["a"]}, [None, "a"], ["b"]),
    "nullable beside a choice": ({"oneOf": [TEXT, INTEGER], "nullable": True}, [None, 1], [True]),
    "nullable beside a reference": ({"allOf": [ref("Tree")], "x-nullable": True}, [None], [{}]),
    "a bound of Swagger's": (INTEGER | {"minimum": 0, "exclusiveMinimum": True}, [1], [0]),
    "the tightest bound": ({"allOf": [INTEGER | {"maximum": 9}, {"maximum": 5}]}, [5], [6]),
    "digits for an integer": (INTEGER | {"enum": ["1", "2"]}, [1], [3]),
    "numbers for a string": (TEXT | {"enum": [1, True]}, ["1", "true"], ["2"]),
    "an empty enum": (TEXT | {"enum": []}, ["x"], [1]),
    "a fraction as a step": ({"type": "number", "multipleOf": 0.01}, [19.99], ["x"]),
    "a pattern": (TEXT | {"pattern": "^a+$"}, ["aa"], ["b"]),
    "a broken pattern": (TEXT | {"pattern": "(["}, ["b"], [1]),
    "a JavaScript pattern": (TEXT | {"pattern": "/^a$/i"}, ["A"], [1]),
    "a type from a language": ({"type": "Long"}, [1], ["x"]),
    "read-only": (STAMPED, [{"name": "a"}, {"name": "a", "id": 1}], [{"id": 1}]),
    "read-only in each choice": ({"required": ["id"], "oneOf": [STAMPED, dict(STAMPED)]}, [{"name": "a"}], [{}]),
    "undeclared members": (an_object(a=TEXT) | {"additionalProperties": False}, [{"b": 1}], [{"a": 1}]),
    "a map": ({"type": "object", "additionalProperties": INTEGER}, [{"a": 1}], [{"a": "x"}]),
    "overlapping choices": ({"oneOf": [an_object(a=TEXT), an_object(b=TEXT)]}, [{"a": "x"}], [1]),
    "recursion": (ref("Tree"), [{"name": "a", "kids": [{"name": "b"}]}], [{"name": "a", "kids": [{"name": 1}]}]),
    "inheritance": (ref("Pet"), [{"kind": "cat", "lives": 9}], [{"kind": "cat"}, {"lives": 9}]),
    "choices in a circle": (ref("Yin"), ["a", 1], []),
}


@pytest.mark.parametrize("case", VERDICTS)
async def test_what_is_taken_and_what_is_refused(tool, case):
    schema, good, bad = VERDICTS[case]
    found = await tool(operation(body=schema), schemas=SCHEMAS)
    full, listed = Draft202012Validator(found.full_schema()), Draft202012Validator(found.input_schema())

    assert [value for value in good if not (full.is_valid({"body": value}) and listed.is_valid({"body": value}))] == []
    assert [value for value in bad if full.is_valid({"body": value})] == []


async def test_what_a_model_needs_is_kept_and_the_rest_is_dropped(tool):
    day = TEXT | {"format": "date", "example": "2030-01-01", "title": "Day", "x-go-name": "Day", "maxLength": 5000}
    body = {"allOf": [STAMPED, an_object(tags={"type": "array"}, size={"oneOf": [{"const": "s"}, {"const": "m"}]})]}
    found = await tool(operation(parameter("day", schema=day, description="When.", required=True), body=body))

    assert found.input_schema() == an_object(
        "day",
        "body",
        day={"type": "string", "description": "When.", "format": "date", "examples": ["2030-01-01"]},
        body=an_object("name", name=TEXT, tags={"type": "array", "items": {}}, size=TEXT | {"enum": ["s", "m"]}),
    )


async def test_a_value_or_null_is_listed_as_one_type(tool):
    found = await tool(operation(parameter("n", schema={"anyOf": [INTEGER | {"minimum": 1}, {"type": "null"}]})))

    assert found.input_schema()["properties"]["n"] == {"type": ["integer", "null"], "minimum": 1}


async def test_a_required_member_is_shown_before_optional_ones(tool):
    wide = an_object(**{f"member{n}": TEXT for n in range(50)})
    body = an_object("needed", **{f"spare{n}": wide for n in range(20)}, needed=an_object("inner", inner=wide))
    members = (await tool(operation(body=body))).input_schema()["properties"]["body"]["properties"]

    assert members["needed"]["properties"]["inner"] == wide and "properties" not in members["spare19"]


async def test_recursion_is_cut_to_a_plain_object(tool):
    body = (await tool(operation(body=ref("Tree")), schemas=SCHEMAS)).input_schema()["properties"]["body"]

    assert body["properties"]["kids"]["items"] == {"type": "object", "description": "Same form as the enclosing value."}


async def test_a_dense_graph_stays_small_and_names_what_was_cut(tool):
    schemas = {f"N{n}": an_object(**{f"to{m}": ref(f"N{m}") for m in range(40)}) for n in range(40)}
    schema = (await tool(operation(body=ref("N0")), schemas=schemas)).input_schema()

    assert len(json.dumps(schema)) < 20_000
    assert "to0, to1" in schema["properties"]["body"]["properties"]["to39"]["description"]


async def test_a_bundlers_references_into_the_paths_do_not_multiply(tool):
    itself = {"$ref": "#/paths/~1things/post/requestBody/content/application~1json/schema"}
    found = await tool(operation(body=an_object(n=INTEGER, **{f"to{n}": itself for n in range(9)})))

    assert len(json.dumps(found.full_schema())) < 2_000
    assert not Draft202012Validator(found.full_schema()).is_valid({"body": {"to1": {"to2": {"n": "x"}}}})


async def test_a_very_long_enum_is_summed_up_and_still_enforced(tool):
    found = await tool(operation(parameter("zone", schema={"enum": [f"zone-{n}" for n in range(500)]})))

    assert found.input_schema()["properties"]["zone"]["description"].startswith("One of 500 values, such as zone-0")
    assert not Draft202012Validator(found.full_schema()).is_valid({"zone": "zone-500"})


async def test_names_that_clash_or_are_not_portable_get_aliases(tool):
    names = ["id", "body", "_select", "$top", "top", "Date<", "Date>", "名前"]
    found = await tool(operation(*map(parameter, names), parameter("id", "path"), body=TEXT), "POST /things/{id}")
    properties = found.input_schema()["properties"]

    assert list(properties) == [
        "id",
        "id_query",
        "body_query",
        "select",
        "top_query",
        "top",
        "Date_lt",
        "Date_gt",
        "value",
        "body",
    ]
    assert '"$top"' in properties["top_query"]["description"]


async def test_the_outline_sketches_the_reply(tool):
    reply = an_object(items={"type": "array", "items": ref("Tree")}, state={"enum": ["a", "b"]}, tags=TEXTS)
    found = await tool(operation(reply=reply), schemas=SCHEMAS)

    assert found.outline() == {"items": [{"name": "string", "kids": ["object"]}], "state": "a|b", "tags": ["string"]}


async def test_the_output_schema_takes_a_reply_that_is_masked_or_strays_a_little(serve, api):
    api.replies({"id": 7, "name": None, "extra": 1})
    keys = {"tools": {"op": {"output_schema": True}}, "mask": {"fields": ["id"]}}
    async with serve({"GET /a": operation(reply=STAMPED)}, **keys) as client:
        assert "name" in json.dumps((await client.tools())["api_op"].output_schema)
        assert await client.data("api_op") == {"id": "***", "name": None, "extra": 1}


async def test_a_merge_patch_may_clear_any_member_and_needs_none(tool):
    body = an_object("a", a=TEXT | {"enum": ["x"]}, tree=ref("Tree"), other=ref("Tree"))
    found = await tool(operation(body=body, media="application/merge-patch+json"), schemas=SCHEMAS)
    for schema in map(Draft202012Validator, (found.full_schema(), found.input_schema())):
        assert schema.is_valid({"body": {"a": None, "tree": {"name": None}, "other": None}})
        assert schema.is_valid({"body": {"other": {}}}) and not schema.is_valid({"body": {"a": "y"}})
