"""What comes back, whatever the API sends."""

import base64
import gzip
import json
import time
import zlib

import pytest

from tests.openapi.backend import operation

ROUTES = {"GET /things": operation(), "HEAD /things": operation(name="head")}
EXACT = '{"a":0.10000000000000000555,"b":123456789012345678901234567890,"c":19.90}'
TEXTS = {
    "exact JSON": (EXACT.replace(",", ",\n ").encode(), "application/json", EXACT),
    "JSON with a mark": ('{"a": "é"}'.encode("utf-8-sig"), "application/vnd.shop+json", '{"a":"é"}'),
    "JSON in UTF-16": ('{"a": "é"}'.encode("utf-16"), "application/json; charset=utf-16", '{"a":"é"}'),
    "JSON called text": (b'{"a": 1}', "text/html", '{"a":1}'),
    "JSON with no type": (b'{"a": 1}', None, '{"a":1}'),
    "broken JSON": (b'{"a": 1, oops', "application/json", '{"a": 1, oops'),
    "Latin-1": ("café".encode("latin-1"), "text/plain; charset=ISO-8859-1", "café"),
    "Shift JIS": ("木".encode("shift_jis"), 'text/csv; charset="Shift_JIS"', "木"),
    "no such charset": ("é".encode(), "text/plain; charset=zip", "é"),
    "XML that declares its own": (
        b'<?xml encoding="koi8-r"?>\xc4\xc1',
        "application/xml",
        '<?xml encoding="koi8-r"?>да',
    ),
    "a browser's label": ("①".encode("cp932"), "text/plain; charset=Windows-31J", "①"),
    "Latin-1 that is not": (b"\x80", "text/plain; charset=iso-8859-1", "€"),
    "one bad byte": ('["é","'.encode() + b'\xff"]', "application/json", '["é","\ufffd"]'),
    "a codec that is no charset": (b"abc-", "text/plain; charset=punycode", "abc-"),
    "a vendor's text": (b"--- a\n", "application/vnd.shop.diff", "--- a\n"),
    "text as a download": (b"a\n", "application/octet-stream", "a\n"),
    "a finished stream": (b"data: 1\n\n", "text/event-stream", "data: 1\n\n"),
}


async def test_text_and_json(serve, api):
    async with serve(ROUTES) as client:
        for case, (body, media, text) in TEXTS.items():
            api.replies(body, 200, {"Content-Type": media})
            reply = await client.call("api_op")

            assert (case, reply.failed, reply.text, reply.notices) == (case, False, text, {})


@pytest.mark.parametrize(
    ("media", "kind"),
    [("image/png", "image"), ("audio/wav", "audio"), ("application/pdf", "resource"), ("text/plain", "resource")],
)
async def test_binary(serve, api, media, kind):
    api.replies(b"\x00\xff", 200, {"Content-Type": media})
    async with serve(ROUTES) as client:
        [block] = (await client.call("api_op")).blocks

    assert block.type == kind
    assert base64.b64decode(block.resource.blob if kind == "resource" else block.data) == b"\x00\xff"


async def test_an_empty_reply_gives_its_status_and_head_gives_the_headers(serve, api):
    api.replies(b"", 202, {"Location": "/jobs/1", "ETag": "v1", "Set-Cookie": "session=1"})
    async with serve(ROUTES) as client:
        empty, headers = await client.call("api_op"), await client.data("api_head")

    assert (empty.data, empty.notices) == (None, {"status": 202, "location": "/jobs/1"})
    assert headers["etag"] == "v1" and "set-cookie" not in headers


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(b"[1,") + gzip.compress(b"2]")),
        ("deflate", zlib.compress(b"[1,2]")),
        ("deflate", zlib.compress(b"[1,2]", wbits=-15)),
        ("identity, gzip", gzip.compress(b"[1,2]")),
        ("UTF-8", b"[1,2]"),
    ],
    ids=["gzip", "zlib", "raw", "a list", "nonsense"],
)
async def test_compression(serve, api, coding, body):
    api.replies(body, 200, {"Content-Encoding": coding})
    async with serve(ROUTES) as client:
        assert await client.data("api_op") == [1, 2]


def cut_off(exchange):
    exchange.begin(200, {"Content-Length": 100})
    exchange.wfile.write(b"[1]")
    exchange.hang_up()


async def test_half_a_reply_is_never_passed_off_as_whole(serve, api):
    packed = {"Content-Encoding": "gzip"}
    async with serve(ROUTES) as client:
        for answer in (cut_off, (gzip.compress(b"[1]")[:-8], 200, packed), (b"\x1fnot gzip", 200, packed)):
            api.answers_in_turn(answer)

            assert (await client.error("api_op"))["code"] == "unavailable"


@pytest.mark.parametrize("packed", [False, True])
async def test_the_cap_counts_decompressed_bytes(serve, api, packed):
    async with serve(ROUTES, limits={"response_bytes": 5_000}) as client:
        for size, code in ((5_000, None), (5_001, "too_large")):
            body = b"1".ljust(size)
            api.replies(gzip.compress(body) if packed else body, 200, {"Content-Encoding": "gzip" if packed else None})

            assert ((await client.call("api_op")).error or {}).get("code") == code


async def test_a_write_whose_reply_is_too_long_has_still_succeeded(serve, api):
    api.replies(b"1".ljust(2_000), 201)
    async with serve({"POST /things": operation()}, limits={"response_bytes": 1_000}) as client:
        reply = await client.call("api_op")

    assert reply.data is None and reply.notices["status"] == 201 and "1,000 bytes" in reply.notices["truncated"]


@pytest.mark.parametrize("events", [1, 1_000])
async def test_an_endless_event_stream_gives_its_first_events(serve, api, events):
    def stream(exchange):
        exchange.begin(200, {"Content-Type": "text/event-stream"})
        exchange.wfile.write(b"data: tick\n\n" * events + b"data: ti")
        exchange.wait_until_dropped()

    api.answer = stream
    async with serve(ROUTES, limits={"timeout": 4, "result_bytes": 300}) as client:
        reply = await client.call("api_op")

    assert reply.text == "data: tick\n\n" * min(events, 25) and "not ended" in reply.notices["truncated"]


async def test_a_download_reports_progress(serve, api):
    api.replies(b"1".ljust(3_000_000))
    messages = []

    async def heard(progress, total, message):
        messages.append(message)

    async with serve(ROUTES) as client:
        await client.mcp.call_tool("api_op", {}, progress_callback=heard)

    assert any("of 3.0 MB" in message for message in messages)


async def test_an_error_keeps_its_status_and_a_bounded_body_that_masks_still_cover(serve, api):
    async with serve(ROUTES, mask={"fields": ["email"]}) as client:
        api.replies({"errors": [{"email": "ann@example.com", "why": "taken " * 200}] * 100}, 422)
        error = await client.error("api_op")

    assert (error["code"], error["status"], error["body"]["errors"][0]["email"]) == ("upstream_error", 422, "***")
    assert len(json.dumps(error)) < 6_000


async def test_an_error_page_is_reduced_to_its_words(serve, api):
    api.replies(
        b"<html><style>p{}</style><h1>No such shelf</h1>" + b"<p></p>" * 100_000, 404, {"Content-Type": "text/html"}
    )
    async with serve(ROUTES) as client:
        assert (await client.error("api_op"))["body"] == "No such shelf"


async def test_an_error_that_starts_with_blanks_keeps_its_words(serve, api):
    api.replies(b" " * 5_000 + b"No", 400, {"Content-Type": "text/plain"})
    async with serve(ROUTES) as client:
        assert (await client.error("api_op"))["body"] == "No"


@pytest.mark.parametrize(("media", "record"), [("Text/Event-Stream", "data: 1\n\n"), ("application/x-ndjson", "[1]\n")])
async def test_a_stream_that_breaks_keeps_its_whole_records(serve, api, media, record):
    def stream(exchange):
        exchange.begin(200, {"Content-Type": media, "Content-Length": 100})
        exchange.wfile.write(f"{record}ha".encode())
        time.sleep(0.5)
        exchange.hang_up()

    api.answer = stream
    async with serve(ROUTES) as client:
        reply = await client.call("api_op")

    assert reply.text == record and "not ended" in reply.notices["truncated"]
