import json

from hypothesis import given, settings
from hypothesis import strategies as st

from spanway import exactjson, redaction
from spanway.audit.record import LONGEST_LABEL, LONGEST_TEXT, entry_of
from tests.audit.stores import call

SECRET = 'hunter"2/hunter'
any_text = st.text(st.characters(exclude_categories=()) | st.sampled_from("\0\ud800"))
any_json = st.recursive(any_text | st.integers() | st.none(), lambda of: st.lists(of) | st.dictionaries(any_text, of))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(any_text, any_json)
def test_any_text_can_be_stored(text, arguments):
    entry = entry_of(call(text, caller=text, statement=text, arguments={"value": arguments}))
    assert b"\0" not in "".join(field for field in entry if isinstance(field, str)).encode()
    assert "value" in json.loads(entry.arguments)


def test_secrets_are_struck_from_every_field():
    redaction.remember(SECRET)
    entry = entry_of(call(SECRET, statement=f"GET /?key={SECRET}", reason=SECRET, arguments={SECRET: [SECRET]}))
    assert (entry.tool, entry.statement, entry.reason) == ("***", "GET /?key=***", "***")
    assert json.loads(entry.arguments) == {"***": ["***"]}


def test_a_secret_that_is_sent_as_a_number_leaves_valid_json():
    redaction.remember("918273645")
    assert json.loads(entry_of(call(arguments={"pin": 918273645})).arguments) == '{"pin":***}'


def test_a_cut_does_not_leave_half_a_secret():
    redaction.remember(SECRET)
    statement = "x" * (LONGEST_TEXT // 2 - 8) + SECRET + "x" * LONGEST_TEXT
    assert "hunter" not in entry_of(call(statement=statement)).statement


def test_padding_does_not_push_the_rest_out():
    padding = " " * 1_000_000
    entry = entry_of(call("t" * 50_000, statement=f"delete {padding} from t", arguments={"a": padding, "id": 7}))
    assert entry.statement.startswith("delete") and entry.statement.endswith("from t")
    assert "characters left out" in entry.statement
    assert json.loads(entry.arguments)["id"] == 7
    assert len(entry.tool) < LONGEST_LABEL + 50 and len(entry.statement) < LONGEST_TEXT + 50


def test_many_small_arguments_are_bounded_too():
    stored = entry_of(call(arguments={"ids": list(range(200_000))})).arguments
    assert len(stored) < LONGEST_TEXT + 100
    assert json.loads(stored).startswith('{"ids":[0,1,')


def test_arguments_nested_too_deeply_still_leave_a_record():
    nested = []
    for _ in range(50_000):
        nested = [nested]
    assert "nested too deeply" in entry_of(call(arguments=nested)).arguments


def test_numbers_keep_their_digits():
    text = '{"price":0.10,"id":123456789012345678901234567890}'
    assert entry_of(call(arguments=exactjson.loads(text))).arguments == text


def test_time_is_utc_at_a_fixed_width():
    assert entry_of(call(time=86_400)).time == "1970-01-02T00:00:00.000Z"
    assert entry_of(call(time=86_400.9996)).time == "1970-01-02T00:00:00.999Z"
