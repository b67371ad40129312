import pytest

from spanway import exactjson
from spanway.catalog.validation import Validator
from spanway.errors import CallError

PET = {
    "type": "object",
    "required": ["name"],
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}, "kids": {"items": {"$ref": "#/$defs/pet"}}},
}
SCHEMA = {
    "type": "object",
    "$defs": {"pet": PET},
    "properties": {
        "count": {"type": "integer", "minimum": 1},
        "price": {"type": "number"},
        "zip": {"type": "string"},
        "flag": {"type": "boolean"},
        "level": {"enum": [1, 2]},
        "ids": {"type": "array", "items": {"type": "integer"}},
        "maybe": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "either": {"oneOf": [{"type": "object"}, {"$ref": "#/$defs/pet"}]},
        "choice": {"anyOf": [{"type": "boolean"}, {"$ref": "#/$defs/pet"}]},
        "body": {"$ref": "#/$defs/pet"},
    },
}


class Pets:
    name = "pets"

    def full_schema(self):
        return SCHEMA


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        ({"count": "25", "price": "0.5", "zip": "007"}, {"count": 25, "price": 0.5, "zip": "007"}),
        ({"zip": 12345, "flag": "false", "level": "2"}, {"zip": "12345", "flag": False, "level": 2}),
        ({"ids": '["1", 2]', "maybe": "3"}, {"ids": [1, 2], "maybe": 3}),
        ({"zip": exactjson.loads("1.10")}, {"zip": "1.10"}),
        ({"count": None, "maybe": None}, {"maybe": None}),
        ({"either": {"name": "fits both"}}, {"either": {"name": "fits both"}}),
        (
            {"body": '{"name": "a", "kids": [{"name": "b", "age": "1"}]}'},
            {"body": {"name": "a", "kids": [{"name": "b", "age": 1}]}},
        ),
    ],
)
def test_what_clients_really_send_is_accepted(given, passed):
    before = exactjson.dumps(given)
    assert Validator(Pets(), {}).validate(given) == passed
    assert exactjson.dumps(given) == before


def test_a_number_in_a_string_keeps_its_digits():
    passed = Validator(Pets(), {}).validate({"price": "0.10000000000000000001"})
    assert exactjson.dumps(passed) == '{"price":0.10000000000000000001}'


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"cuont": 1}, 'Did you mean "count"?'),
        ({"qqq": 1}, "goes inside body"),
        ({"count": "many"}, 'count: "many" is not of type "integer"'),
        ({"count": "true"}, "count:"),
        ({"count": "1.5"}, "count:"),
        ({"count": "0"}, "minimum"),
        ({"level": 3}, "3 is not one of 1, 2"),
        ({"choice": {"age": 1}}, '"name" is a required property'),
        ({"body": {"name": "a", "kids": [{"name": None}]}}, "body.kids.0.name:"),
    ],
)
def test_a_refusal_says_where_and_what(given, words):
    with pytest.raises(CallError) as raised:
        Validator(Pets(), {}).validate(given)
    assert raised.value.code == "invalid_arguments"
    assert words in str(raised.value)


def test_a_refusal_does_not_echo_a_long_value():
    with pytest.raises(CallError) as raised:
        Validator(Pets(), {}).validate({"count": "x" * 100_000})
    assert len(str(raised.value)) < 500
