"""Whatever an argument holds, it arrives whole and in its own place, or the call is refused."""

import json
import re
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanway.adapter import CallError
from spanway_adapters.openapi.http.wire import _request as as_httpx
from tests.openapi.backend import FILE, TEXT, an_object, discover, document, operation, parameter, planned, saved

PIECES = [
    *"/\\?#&=;,.:@%+ |\t\r\n\0\"'<>[]{}",
    "..",
    "%2e",
    "%2F",
    "%0d%0a",
    "//",
    "--",
    "key",
    "é",
    "😀",
    "\u2028",
    "a",
]
texts = st.one_of(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), st.text(max_size=8))
values = st.recursive(
    texts | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
STYLES = {
    "path": ["simple", "label", "matrix"],
    "query": ["form", "spaceDelimited", "pipeDelimited", "deepObject"],
    "header": ["simple"],
    "cookie": ["form", "cookie"],
}
WAYS = [
    (where, style, explode, reserved)
    for where in STYLES
    for style in STYLES[where]
    for explode in (False, True)
    for reserved in (False, True)
]
BODIES = {"form": "application/x-www-form-urlencoded", "multipart": "multipart/form-data", "xml": "application/xml"}


@pytest.fixture(scope="module")
async def tools(tmp_path_factory):
    routes = {}
    for number, (where, style, explode, reserved) in enumerate(WAYS):
        own = parameter("v", where, {}, style=style, explode=explode, allowReserved=reserved)
        middle = "{v}" if where == "path" else "v"
        routes[f"GET /{number}/{middle}/end"] = operation(
            own, parameter("other"), parameter("jar", "cookie"), name=str(number)
        )
    for name, media in BODIES.items():
        routes[f"POST /{name}"] = operation(name=name, body=an_object(a=TEXT, file=FILE, z=TEXT), media=media)
    schemes = {where: {"type": "apiKey", "in": where, "name": "key"} for where in ("query", "cookie")}
    location = saved(tmp_path_factory.mktemp("containment"), document(routes, schemes=schemes))
    return {each.name: each for each in (await discover(location, base_url="http://127.0.0.1:9/base")).operations}


async def attempt(tool, **arguments):
    """The request as the transport gets it, or None if it is refused."""
    try:
        return as_httpx(await planned(tool, **arguments))
    except CallError as error:
        assert error.code == "invalid_arguments"
        return None


@settings(max_examples=800)
@given(number=st.integers(0, len(WAYS) - 1), value=values)
async def test_no_parameter_leaves_its_place(tools, number, value):
    where = WAYS[number][0]
    if (request := await attempt(tools[str(number)], v=value, other="1", jar="2")) is None:
        return
    path, _, query = request.url.raw_path.decode().partition("?")
    segments, pairs = path.split("/"), parse_qsl(query, keep_blank_values=True)
    cookies = [cookie.strip().partition("=") for cookie in request.headers["cookie"].split(";")]

    assert (request.url.netloc, request.url.fragment) == (b"127.0.0.1:9", "")
    assert segments[:3] + segments[4:] == ["", "base", str(number), "end"]
    assert segments[3] and not {".", ".."} & set(re.split(r"[/\\]", unquote(segments[3])))
    assert [pair for pair in pairs if pair[0] in ("other", "key") or where != "query"] == [("other", "1")]
    assert [text for name, _, text in cookies if name in ("jar", "key") or where != "cookie"] == ["2"]
    assert set(request.headers) - {"v"} == {"accept", "accept-encoding", "user-agent", "cookie"}
    assert not re.search("[\r\n\0]", "".join(request.headers.values()))
    if not isinstance(value, dict) and where == "query":
        assert {name.partition("[")[0] for name, _ in pairs} <= {"v", "other"}


@settings(max_examples=300)
@given(value=texts)
async def test_text_arrives_as_it_was_given(tools, value):
    in_path = await attempt(tools[str(WAYS.index(("path", "simple", False, False)))], v=value)
    in_query = await attempt(tools[str(WAYS.index(("query", "form", True, False)))], v=value)
    in_form = await attempt(tools["form"], body={"a": value, "z": "1"})

    assert in_path is None or unquote(in_path.url.raw_path.decode().split("/")[3]) == value
    assert parse_qsl(in_query.url.query.decode(), keep_blank_values=True) == [("v", value)]
    assert parse_qsl(in_form.content.decode(), keep_blank_values=True) == [("a", value), ("z", "1")]


@settings(max_examples=300)
@given(name=texts, filename=texts, value=texts)
async def test_nothing_adds_a_part_or_a_header_to_a_multipart_body(tools, name, filename, value):
    body = {"file": {"text": value, "filename": filename}, f"x{name}": value}
    request = await attempt(tools["multipart"], body=body)
    boundary = request.headers["content-type"].partition("boundary=")[2]
    _, *parts, end = f"\r\n{request.content.decode()}".split(f"\r\n--{boundary}")
    heads, contents = zip(*(part.split("\r\n\r\n", 1) for part in parts), strict=True)

    assert (contents, end) == ((value, value), "--\r\n")
    assert [(head.count("\n"), head.count('"')) for head in heads] == [(2, 4), (1, 2)]


@settings(max_examples=300)
@given(name=texts, value=texts)
async def test_nothing_adds_an_element_to_xml(tools, name, value):
    if request := await attempt(tools["xml"], body={"a": value, f"x{name}": json.dumps(value)}):
        found = [
            (each.tag, each.text or "", len(each), each.attrib) for each in ElementTree.fromstring(request.content)
        ]

        assert found == [("a", value, 0, {}), (f"x{name}", json.dumps(value), 0, {})]
