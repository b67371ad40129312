"""The shape of requests, as httpx is handed them."""

import base64
import email
import email.policy

import httpx
import pytest

from spanway import exactjson
from spanway.adapter import CallError
from spanway_adapters.openapi.http import wire
from tests.openapi.backend import FILE, INTEGER, TEXT, TEXTS, an_object, document, operation, parameter, planned

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
LIST, SIZE = ["a", "b"], {"w": 3, "h": 4}
BYTES = b"\x00\xff\r\n--x\r\n"
ENCODED = base64.b64encode(BYTES).decode()


@pytest.fixture
def send(serve, httpx_mock, monkeypatch):
    monkeypatch.setattr(wire, "open_transport", lambda *_: httpx.AsyncHTTPTransport())
    httpx_mock.add_response(json={})

    async def call(node, arguments, route="POST /t", **keys):
        async with serve(document({route: node}, **keys)) as client:
            await client.data("api_op", **arguments)
        return httpx_mock.get_request()

    return call


def parts_of(request):
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + request.content, policy=email.policy.HTTP).iter_parts()
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part.get_content_type(),
            part.get_payload(decode=True),
        )
        for part in parts
    ]


@pytest.mark.parametrize(
    ("style", "explode", "written"),
    [
        ("simple", False, "x/a,b/w,3,h,4"),
        ("simple", True, "x/a,b/w=3,h=4"),
        ("label", False, ".x/.a,b/.w,3,h,4"),
        ("label", True, ".x/.a.b/.w=3.h=4"),
        ("matrix", False, ";p=x/;l=a,b/;o=w,3,h,4"),
        ("matrix", True, ";p=x/;l=a;l=b/;w=3;h=4"),
    ],
)
async def test_path_styles(send, style, explode, written):
    node = operation(*(parameter(name, "path", {}, style=style, explode=explode) for name in "plo"))
    request = await send(node, {"p": "x", "l": LIST, "o": SIZE}, "GET /{p}/{l}/{o}")

    assert request.url.raw_path.decode() == f"/{written}"


@pytest.mark.parametrize(
    ("keys", "value", "written"),
    [
        ({}, LIST, "q=a&q=b"),
        ({}, SIZE, "w=3&h=4"),
        ({}, "a/b c&d+é", "q=a%2Fb%20c%26d%2B%C3%A9"),
        ({}, False, "q=false"),
        ({}, 2**63, "q=9223372036854775808"),
        ({}, "", "q="),
        ({}, [], ""),
        ({"explode": False}, ["a,b", "c"], "q=a%2Cb,c"),
        ({"style": "spaceDelimited"}, LIST, "q=a%20b"),
        ({"style": "pipeDelimited"}, SIZE, "q=w%7C3%7Ch%7C4"),
        ({"style": "deepObject"}, {"a": {"gt": 1}, "b": [2]}, "q%5Ba%5D%5Bgt%5D=1&q%5Bb%5D%5B%5D=2"),
        ({"allowReserved": True}, "a/b:c&d#e%20%", "q=a/b:c%26d%23e%20%25"),
        ({"content": {"application/json": {}}}, {"a": [1]}, "q=%7B%22a%22%3A%5B1%5D%7D"),
        ({"in": "querystring", "content": {FORM: {}}}, SIZE, "w=3&h=4"),
    ],
)
async def test_query_styles(send, keys, value, written):
    request = await send(operation(parameter("q", schema={}) | keys), {"q": value}, "GET /t")

    assert request.url.query.decode() == written


async def test_swagger_collection_formats(send):
    formats = ["csv", "ssv", "tsv", "pipes", "multi"]
    node = operation(*({"name": each, "in": "query", "collectionFormat": each, **TEXTS} for each in formats))
    request = await send(node, dict.fromkeys(formats, LIST), "GET /t", swagger="2.0")

    assert request.url.query == b"csv=a,b&ssv=a%20b&tsv=a%09b&pipes=a%7Cb&multi=a&multi=b"


async def test_headers_and_cookies(send):
    node = operation(
        parameter("X-List", "header", TEXTS),
        parameter("X-Json", "header", content={"application/json": {}}),
        parameter("X-Unused", "header", TEXT | {"default": "never sent"}),
        parameter("plain", "cookie"),
        parameter("raw", "cookie", style="cookie"),
        reply=TEXT,
    )
    request = await send(node, {"X-List": LIST, "X-Json": {"a": "é"}, "plain": "a;b", "raw": "a/b"})

    assert [request.headers.get(name) for name in ("x-list", "x-json", "x-unused", "cookie", "accept")] == [
        "a,b",
        '{"a":"\\u00e9"}',
        None,
        "plain=a%3Bb; raw=a/b",
        "application/json",
    ]


BOOK = an_object(
    id=INTEGER | {"xml": {"attribute": True}},
    title=TEXT,
    tags={"type": "array", "items": TEXT | {"xml": {"name": "tag"}}, "xml": {"wrapped": True}},
    notes=TEXTS,
) | {"xml": {"name": "book", "namespace": "urn:shop"}}
BODIES = {
    "JSON": ("application/merge-patch+json", {}, [1, None], None, b"[1,null]"),
    "a string as JSON": ("application/json", TEXT, '{"a": 1}', None, b'"{\\"a\\": 1}"'),
    "a wildcard": ("*/*", an_object(), {"a": 1}, "application/json", b'{"a":1}'),
    "a form": (FORM, an_object(), {"s": "a&b", "l": LIST, "o": {"n": 1}}, None, b"s=a%26b&l=a&l=b&o=%7B%22n%22%3A1%7D"),
    "text": ("text/plain", TEXT, "é", "text/plain; charset=utf-8", "é".encode()),
    "text in its charset": ("text/csv; charset=latin-1", TEXT, "é", None, b"\xe9"),
    "lines": ("application/x-ndjson", {"type": "array"}, [{"a": 1}, 2], None, b'{"a":1}\n2\n'),
    "bytes": ("application/octet-stream", FILE, {"base64": ENCODED}, None, BYTES),
    "a path is only text": ("application/octet-stream", {}, "./notes.txt", None, b"./notes.txt"),
    "an image": (
        "image/*",
        FILE,
        {"base64": f"data:image/png;base64,{ENCODED}", "filename": "a.png"},
        "image/png",
        BYTES,
    ),
    "XML as written": ("application/xml", TEXT, "<a/>", None, b"<a/>"),
    "XML from an object": (
        "application/xml",
        BOOK,
        {"notes": LIST, "tags": ["x"], "title": "a<b", "id": 7},
        None,
        b'<book xmlns="urn:shop" id="7"><title>a&lt;b</title><tags><tag>x</tag></tags>'
        b"<notes>a</notes><notes>b</notes></book>",
    ),
}


@pytest.mark.parametrize("case", BODIES)
async def test_bodies(send, case):
    media, schema, value, sent_as, data = BODIES[case]
    request = await send(operation(body=schema, media=media), {"body": value})

    assert (request.headers["content-type"], request.content) == (sent_as or media, data)


@pytest.mark.parametrize(
    ("offered", "schema"),
    [
        (["application/xml", FORM, "text/json", "application/json"], an_object()),
        (["application/json-patch+json", "application/merge-patch+json"], an_object()),
        ([MULTIPART, FORM], an_object(a=TEXT)),
        ([FORM, MULTIPART], an_object(a=FILE)),
        (["application/json", MULTIPART, "application/pdf"], FILE),
    ],
)
async def test_of_several_media_types_the_one_that_suits_is_used(send, offered, schema):
    node = operation(requestBody={"content": {each: {"schema": schema} for each in offered}})
    request = await send(node, {"body": "x" if schema is FILE else {"a": "x"}})

    assert request.headers["content-type"].partition(";")[0] == offered[-1]


async def test_a_nested_form(send):
    node = operation(body=an_object(), media=FORM, encoding={"items": {"style": "deepObject"}})
    request = await send(node, {"body": {"items": [{"tax": {"rate": 5}}, {"price": "p"}]}})

    assert httpx.QueryParams(request.content).multi_items() == [("items[0][tax][rate]", "5"), ("items[1][price]", "p")]


async def test_multipart_with_files(send):
    body = an_object(tags=TEXTS, meta=an_object(), picture=FILE, notes={"type": "array", "items": FILE})
    node = operation(body=body, media=MULTIPART, encoding={"picture": {"contentType": "image/png, image/jpeg"}})
    picture = {"base64": ENCODED, "filename": "a.jpg"}
    notes = ["one", {"text": "two", "filename": "2.txt"}]
    request = await send(node, {"body": {"tags": LIST, "meta": {"n": 1}, "picture": picture, "notes": notes}})

    assert parts_of(request) == [
        ("tags", None, "text/plain", b"a"),
        ("tags", None, "text/plain", b"b"),
        ("meta", None, "application/json", b'{"n":1}'),
        ("picture", "a.jpg", "image/jpeg", BYTES),
        ("notes", "notes", "application/octet-stream", b"one"),
        ("notes", "2.txt", "text/plain", b"two"),
    ]


async def test_swagger_form_data_is_the_body(send):
    node = operation({"name": "n", "in": "formData", **INTEGER}, {"name": "f", "in": "formData", "type": "file"})
    request = await send(node, {"body": {"n": 1, "f": "x"}}, swagger="2.0")

    assert parts_of(request) == [("n", None, "text/plain", b"1"), ("f", "f", "application/octet-stream", b"x")]


@pytest.mark.parametrize(
    "arguments",
    [
        *({"id": value} for value in ("", ".", "..", "a/../b", "..\\a", "..;")),
        {"X-Note": "a\r\nX-Other: b"},
        {"more": {"owner": "x"}},
        {"more": {"KEY[]": "x"}},
        {"more": {"_method": "DELETE"}},
        {"pipes": ["a|b"]},
        {"owner": "x" * 70_000},
        {"body": {"base64": "not base64!"}},
        {"body": {"filename": "/etc/hosts"}},
        {"body": {"text": "a", "content_type": "a/b\r\nX-Other: c"}},
    ],
    ids=lambda arguments: str(arguments)[:40],
)
async def test_a_value_that_cannot_stay_in_its_place_is_refused(tool, arguments):
    parameters = [parameter("id", "path"), parameter("X-Note", "header"), parameter("owner")]
    parameters += [parameter("more", schema=an_object()), parameter("pipes", schema=TEXTS, style="pipeDelimited")]
    schemes = {"key": {"type": "apiKey", "in": "query", "name": "key"}}
    found = await tool(operation(*parameters, body=FILE, media="image/*"), "PUT /t/{id}", schemes=schemes)
    with pytest.raises(CallError) as raised:
        await planned(found, **{"id": "a"} | arguments)

    assert raised.value.code == "invalid_arguments"


async def test_headers_that_steer_a_request_are_not_arguments(tool):
    names = [
        "Host",
        "authorization",
        "Content-Length",
        "Transfer-Encoding",
        "Cookie",
        "X-HTTP-Method-Override",
        "X-Note",
    ]
    found = await tool(operation(*(parameter(name, "header", required=True) for name in names)))

    assert found.input_schema() == an_object("X-Note", **{"X-Note": TEXT})


async def test_an_argument_cannot_turn_one_operation_into_a_hidden_one(serve, api):
    routes = {
        "GET /users/{name}": operation(parameter("name", "path")),
        "GET /users/me": operation(name="me"),
        "GET /users/export": operation(name="export"),
        "GET /users/logout": operation(name="logout"),
        "GET /users/{name}/keys": operation(name="keys"),
    }
    async with serve(routes, exclude=["export", "keys"], effects={"logout": "write"}) as client:
        for name in ("export", "EXPORT", "export/", "logout", "ann/keys"):
            assert (await client.error("api_op", name=name))["code"] == "denied"
        for name in ("me", "keys", "a/b"):
            await client.data("api_op", name=name)

    assert [seen.target for seen in api.seen] == ["/users/me", "/users/keys", "/users/a%2Fb"]


async def test_a_plan_shows_the_whole_request_and_is_the_same_each_time(tool):
    found = await tool(operation(parameter("X-Note", "header"), body=an_object(file=FILE), media=MULTIPART))
    arguments = {"X-Note": "urgent", "body": {"title": "Fern", "file": {"base64": ENCODED}}}
    shown = (await planned(found, **arguments)).describe()

    assert shown == (await planned(found, **arguments)).describe()
    assert all(words in shown for words in ("POST http://", "X-Note: urgent", "Fern", "9 bytes with SHA-256"))


async def test_a_constant_in_a_path_key_is_always_sent_and_never_replaced(tool):
    found = await tool(operation(parameter("cmd"), parameter("more", schema=an_object(cmd=TEXT))), "GET /t?cmd=show")

    assert (await planned(found)).url.endswith("/t?cmd=show") and "cmd" not in found.full_schema()["properties"]
    with pytest.raises(CallError):
        await planned(found, more={"cmd": "wipe"})


@pytest.mark.parametrize(
    ("media", "body"),
    [
        *((media, {"_method": "DELETE"}) for media in (FORM, MULTIPART, "application/json")),
        *((media, body) for media in (FORM, MULTIPART) for body in ({"KEY": "x"}, {"o": {"key": "x"}})),
    ],
)
async def test_a_body_cannot_change_the_method_or_the_key(tool, media, body):
    node = operation(body=an_object(), media=media, encoding={"o": {"style": "form"}})
    found = await tool(node, schemes={"key": {"type": "apiKey", "in": "query", "name": "key"}})
    with pytest.raises(CallError, match="cannot have a member"):
        await planned(found, body=body)


async def test_an_untyped_body_that_came_as_a_string_is_not_encoded_twice(send):
    assert (await send(operation(body={}), {"body": '{"a": 1}'})).content == b'{"a":1}'


async def test_a_list_is_sent_as_multipart_one_part_an_item(send):
    request = await send(operation(body={"type": "array"}, media="multipart/mixed"), {"body": [{"a": 1}, "b"]})

    assert parts_of(request) == [(None, None, "application/json", b'{"a":1}'), (None, None, "text/plain", b"b")]


async def test_a_swagger_list_of_lists(send):
    node = operation({"name": "q", "in": "query", "type": "array", "collectionFormat": "pipes", "items": TEXTS})

    assert (await send(node, {"q": [LIST, LIST]}, swagger="2.0")).url.params["q"] == "a,b|a,b"


async def test_a_number_keeps_its_digits(tool):
    found = await tool(operation(parameter("a", schema={}), parameter("b", schema={})))
    request = await planned(found, **exactjson.loads('{"a": 12.000000000000000001, "b": 12.0}'))

    assert request.url.endswith("?a=12.000000000000000001&b=12")


async def test_parts_follow_their_encoding_and_an_undeclared_file_is_still_a_file(send):
    node = operation(body=an_object(a=TEXT), media=MULTIPART, encoding={"a": {"contentType": "application/json"}})
    request = await send(node, {"body": {"a": "hi", "b": {"text": "x", "filename": "b.txt"}}})

    assert parts_of(request) == [("a", None, "application/json", b'"hi"'), ("b", "b.txt", "text/plain", b"x")]
