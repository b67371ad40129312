import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanway import exactjson


@given(st.from_regex(r"-?[1-9][0-9]{0,30}(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,3})?", fullmatch=True))
def test_a_number_is_written_back_digit_for_digit(number):
    assert exactjson.dumps(exactjson.loads(f"[{number}]")) == exactjson.compact(f"[ {number} ]") == f"[{number}]"


def test_what_strict_parsers_refuse_and_real_apis_send():
    assert exactjson.compact(b'{"a": "\\ud800", "b": NaN}') == '{"a":"\ufffd","b":"NaN"}'


@pytest.mark.parametrize("text", ["", "{", "[" * 100_000, b"\xff"])
def test_anything_else_is_a_value_error(text):
    with pytest.raises(ValueError):
        exactjson.loads(text)
