import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.server import Server

from spanway.observing.wire import WireLog
from spanway.protocol import messages
from spanway.protocol.lines import Lines

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.sampled_from(["2.0", "ping", ""])
KEYS = st.sampled_from(["jsonrpc", "id", "method", "params", "result", "error", "code", "message"])
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner))
NEARLY = st.dictionaries(KEYS, JSON).map(lambda members: {"jsonrpc": "2.0", **members})


def feed(*chunks):
    written, passed = [], []
    lines = Lines(Server("test"), written.append, WireLog(None))
    lines.conversation = SimpleNamespace(note=passed.append, request=lambda message, _: passed.append(message))
    for chunk in chunks:
        lines.received(chunk)
    return passed, [json.loads(line) for line in written]


@given(JSON | NEARLY)
def test_any_json_is_passed_on_or_answered_at_most_once(value):
    passed, replies = feed(json.dumps(value).encode() + b"\n")
    assert len(passed) + len(replies) <= 1
    if isinstance(value, dict) and "method" in value and "id" in value:
        assert passed or replies


@given(st.binary().filter(lambda data: b"\n" not in data), st.integers(0, 40))
def test_the_stream_survives_any_line_and_any_split(junk, at):
    ping = b'\n{"jsonrpc":"2.0","id":1,"method":"ping"}\r\n'
    passed, _ = feed(junk + ping[:at], ping[at:])
    assert passed[-1]["method"] == "ping"


@pytest.mark.parametrize(
    "layout",
    ['{"jsonrpc":"2.0","id":7,"method":"ping","params":%s}', '{"method":"ping","params":%s,"jsonrpc":"2.0","id":7}'],
)
@pytest.mark.parametrize(
    "params",
    [
        '{"id":1,"a":"%s"}' % ("x" * messages.MOST_BYTES),
        '{"a":%s}' % ("[" * 150 + "]" * 150),
        '{"a":%s}' % ("[" * 99_999 + "]" * 99_999),
    ],
    ids=["long", "deep", "deeper"],
)
def test_a_request_past_a_limit_is_refused_under_its_own_id(layout, params):
    passed, [reply] = feed((layout % params).encode(), b"\n")
    assert (passed, reply["id"], reply["error"]["code"]) == ([], 7, -32600)
