import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanway.onboarding import jsonc

SETTINGS = """\
// My settings
{
    "theme": "One // Dark", /* not a "string" */
    "servers": {
        "old": {"command": "old"} // keep me
    },
}
"""


def test_comments_indentation_and_a_trailing_comma_stay():
    assert jsonc.put(SETTINGS, ["servers", "new"], {"command": "new"}) == SETTINGS.replace(
        '"old"} // keep me\n',
        '"old"}, // keep me\n        "new": {\n            "command": "new"\n        }\n',
    )
    assert jsonc.put(SETTINGS, ["size"], 3) == SETTINGS.replace("    },\n", '    },\n    "size": 3,\n')


def test_a_value_is_replaced_in_place():
    assert jsonc.put(SETTINGS, ["servers", "old", "command"], "é") == SETTINGS.replace(': "old"', ': "é"')


def test_a_file_saved_on_windows_stays_one():
    changed = jsonc.put("\ufeff" + SETTINGS.replace("\n", "\r\n"), ["a", "b"], [1])
    assert changed.startswith("\ufeff// My")
    assert "\n" not in changed.replace("\r\n", "")
    assert jsonc.get(changed, ["a"]) == {"b": [1]}


@pytest.mark.parametrize("text", ["", "\n", "{}", "{ }", "{\n}", "// nothing yet", "{ // nothing yet\n}", "{/**/}"])
def test_an_empty_file_gets_its_first_member(text):
    changed = jsonc.put(text, ["a", "b"], 1)
    assert jsonc.get(changed, []) == {"a": {"b": 1}}
    assert changed.count("nothing yet") == text.count("nothing yet")


@pytest.mark.parametrize(
    ("text", "line"),
    [('{\n"a": 1\n"b": 2}', 3), ("{\n", 2), ("{a: 1}", 1), ("{}\n{}", 2), ("[]", 1), ("{ /* open", 1), ("[" * 9999, 1)],
)
def test_a_broken_file_is_refused_with_its_line(text, line):
    with pytest.raises(json.JSONDecodeError) as caught:
        jsonc.put(text, ["a"], 1)
    assert caught.value.lineno == line


texts = st.text('ab"\\/*{},:\n é', max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(texts, values, max_size=4), texts, values, st.sampled_from([None, 0, 2, "\t"]))
def test_plain_json_stays_plain_json_with_one_change(document, key, value, indent):
    assert json.loads(jsonc.put(json.dumps(document, indent=indent), [key], value)) == document | {key: value}
