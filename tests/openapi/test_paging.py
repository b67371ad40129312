"""Each way that APIs page a list, followed through `next` and joined with `_pages`."""

from dataclasses import dataclass

import pytest

from spanway.adapter import ConfigError
from tests.openapi.backend import INTEGER, TEXT, an_object, document, operation, parameter

ITEMS = [{"id": number} for number in range(1, 18)]
SIZE = 7
PAGE, OFFSET = parameter("page", schema=INTEGER), parameter("offset", schema=INTEGER)


@dataclass
class Slice:
    start: int

    def __post_init__(self):
        self.end = self.start + SIZE
        self.items, self.more, self.page = ITEMS[self.start : self.end], self.end < len(ITEMS), self.start // SIZE + 1
        self.token = str(self.end) if self.more else None

    def link(self, query):
        return f"/things?{query}" if self.more else None


def link_header(url):
    return {
        "Link": f'</things?page=1>; rel="first", <{url}>; title="a, b"; rel=next' if url else "</things>; rel=first"
    }


WAYS = {
    "Link": ([PAGE], "", lambda s: (s.items, 200, link_header(s.link(f"page={s.page + 1}")))),
    "Link with no parameter": ([], "", lambda s: (s.items, 200, link_header(s.link(f"$skiptoken={s.end}")))),
    "next URL": ([PAGE], "results", lambda s: ({"next": s.link(f"page={s.page + 1}"), "results": s.items},)),
    "OData": (
        [parameter("$skip", schema=INTEGER)],
        "value",
        lambda s: ({"value": s.items, "@odata.nextLink": s.link(f"$skiptoken={s.end}")},),
    ),
    "HAL": (
        [PAGE],
        "_embedded.things",
        lambda s: (
            {"_embedded": {"things": s.items}, "_links": {"next": {"href": s.link(f"page={s.page + 1}")}}, "total": 17},
        ),
    ),
    "cursor": (
        [parameter("cursor")],
        "members",
        lambda s: ({"members": s.items, "meta": {"next_cursor": s.token or ""}},),
    ),
    "page token": (
        [parameter("pageToken")],
        "files",
        lambda s: ({"files": s.items} | ({"nextPageToken": s.token} if s.more else {}),),
    ),
    "cursor beside an offset": (
        [parameter("marker"), OFFSET],
        "entries",
        lambda s: ({"entries": s.items} | ({"next_marker": s.token} if s.more else {}),),
    ),
    "own name": ([parameter("continue")], "items", lambda s: ({"items": s.items, "metadata": {"continue": s.token}},)),
    "Relay": (
        [parameter("after")],
        "nodes",
        lambda s: ({"nodes": s.items, "pageInfo": {"endCursor": str(s.end), "hasNextPage": s.more}},),
    ),
    "cursor in a header": ([parameter("cursor")], "", lambda s: (s.items, 200, {"X-Next-Cursor": s.token})),
    "last id": ([parameter("starting_after")], "data", lambda s: ({"data": s.items, "has_more": s.more},)),
    "offset with a total": ([OFFSET], "items", lambda s: ({"items": s.items, "total": len(ITEMS)},)),
    "offset with a length": (
        [OFFSET, parameter("limit", schema=INTEGER | {"default": SIZE})],
        "",
        lambda s: (s.items,),
    ),
    "page with a count": ([PAGE], "things", lambda s: ({"things": s.items, "page": s.page, "total_pages": 3},)),
    "page with a flag": ([PAGE], "values", lambda s: ({"values": s.items, "isLast": not s.more},)),
    "page as an object": (
        [parameter("page", schema=an_object(number=INTEGER), style="deepObject")],
        "data",
        lambda s: ({"data": s.items, "meta": {"page_size": SIZE}},),
    ),
}


def paged_by(reply):
    def answer(exchange):
        name, value = next(iter(exchange.seen.query.items()), ("", 0))
        exchange.reply(*reply(Slice((int(value) - 1) * SIZE if name in ("page", "page[number]") else int(value))))

    return answer


async def walk(client, select, **arguments):
    found, arguments = [], {"_select": select, **arguments}
    while arguments:
        reply = await client.call("api_op", **arguments)
        found.append(reply.data)
        arguments = reply.notices.get("next")
    return found


@pytest.mark.parametrize("way", WAYS)
async def test_next_leads_through_the_list_and_stops(serve, api, way):
    parameters, items, reply = WAYS[way]
    api.answer = paged_by(reply)
    async with serve({"GET /things": operation(*parameters)}) as client:
        assert await walk(client, f"{items}[]") == [ITEMS[:7], ITEMS[7:14], ITEMS[14:]]
        if parameters:
            assert await client.data("api_op", _pages=9, _select=f"{items}[]") == ITEMS


async def test_next_is_plain_arguments_where_it_can_be(serve, api):
    api.replies(ITEMS, 200, link_header("/things?page=2&state=open"))
    async with serve({"GET /things": operation(PAGE, parameter("state"))}) as client:
        assert (await client.call("api_op", state="open")).notices == {"next": {"state": "open", "page": 2}}


async def test_a_list_that_says_nothing_is_followed_until_a_page_is_empty(serve, api):
    api.answer = paged_by(lambda s: (s.items,))
    async with serve({"GET /things": operation(PAGE)}) as client:
        assert await client.data("api_op", _pages=9) == ITEMS

    assert len(api.seen) == 4


@pytest.mark.parametrize("way", ["last id", "offset with a total", "cursor"])
async def test_a_page_that_was_cut_loses_no_item(serve, api, way):
    parameters, items, reply = WAYS[way]

    def padded(piece):
        piece.items = [item | {"text": "x" * 80} for item in piece.items]
        return reply(piece)

    api.answer = paged_by(padded)
    async with serve({"GET /things": operation(*parameters)}, limits={"result_bytes": 400}) as client:
        pages = await walk(client, None)

    assert len(pages) > 3 and [item["id"] for page in pages for item in page[items]] == list(range(1, 18))


@pytest.mark.parametrize("link", ["{elsewhere}/things?page=2&admin=1", "/admin?page=2&admin=1"])
async def test_a_link_to_another_origin_or_path_only_lends_its_page_number(serve, api, elsewhere, link):
    api.answers_in_turn((ITEMS, 200, link_header(link.format(elsewhere=elsewhere.url))), ([],))
    async with serve({"GET /things": operation(PAGE)}) as client:
        await client.data("api_op", _pages=3)

    assert [seen.target for seen in api.seen] == ["/things", "/things?page=2"] and not elsewhere.seen


@pytest.mark.parametrize("more", [{"next": "http://127.0.0.1:9/things/2"}, {"has_more": True}])
async def test_a_list_that_cannot_be_followed_is_not_passed_off_as_whole(serve, api, more):
    api.replies({"items": ITEMS, **more})
    async with serve({"GET /things": operation(parameter("cursor"))}) as client:
        notices = (await client.call("api_op", _pages=3)).notices

    assert list(notices) == ["truncated"] and len(api.seen) == 1


async def test_the_key_in_a_link_is_neither_shown_nor_doubled(serve, api):
    api.answers_in_turn((ITEMS, 200, link_header("/things?key=s3cret-key&page=2")), ([],))
    schemes = {"main": {"type": "apiKey", "in": "query", "name": "key"}}
    async with serve(
        document({"GET /things": operation(PAGE)}, schemes=schemes), credential={"api_key": "s3cret-key"}
    ) as client:
        following = (await client.call("api_op")).notices["next"]
        await client.data("api_op", **following)

    assert following == {"page": 2} and api.seen[1].target == "/things?page=2&key=s3cret-key"


async def test_a_post_that_reads_is_paged_through_its_body_and_one_that_writes_is_not(serve, api):
    api.replies({"results": ITEMS, "next_cursor": "abc"})
    body = an_object(query=TEXT, start_cursor=TEXT)
    routes = {"POST /search": operation(body=body), "POST /run": operation(name="run", body=body)}
    async with serve(routes, effects={"op": "read"}) as client:
        following = (await client.call("api_op", body={"query": "fern"})).notices["next"]

        assert following == {"body": {"query": "fern", "start_cursor": "abc"}}
        assert (await client.call("api_run", body={})).notices == {}


@pytest.mark.parametrize(
    ("stated", "reply"),
    [
        ({"style": "cursor", "argument": "z", "next": "a.b"}, lambda s: {"a": {"b": s.token}}),
        ({"style": "link", "next": "a.b"}, lambda s: {"a.b": s.link(f"z={s.end}")}),
        ({"style": "offset", "argument": "z"}, lambda s: {"total": len(ITEMS)}),
        ({"style": "last_id", "argument": "z", "next": "id"}, lambda s: {}),
    ],
)
async def test_the_config_can_state_it(serve, api, stated, reply):
    api.answer = paged_by(lambda s: ({"items": [0], "rest": s.items, **reply(s)},))
    async with serve({"GET /things": operation(parameter("z"))}, paging={"op": stated | {"items": "rest"}}) as client:
        assert await client.data("api_op", _pages=9, _select="rest") == ITEMS


async def test_the_config_can_turn_it_off(serve, api):
    api.replies(ITEMS, 200, link_header("/things?page=2"))
    async with serve({"GET /things": operation(PAGE)}, paging={"*": {"style": "none"}}) as client:
        assert "_pages" not in (await client.tools())["api_op"].input_schema["properties"]
        assert (await client.call("api_op")).notices == {}


async def test_a_stated_argument_must_exist(serve):
    with pytest.raises(ConfigError, match='Did you mean "page"'):
        async with serve({"GET /things": operation(PAGE)}, paging={"op": {"style": "page", "argument": "pge"}}):
            pass


def rows(count, start, length):
    return [{"id": number} for number in range(count)][max(start, 0) : max(start, 0) + length]


def number(query, name, otherwise):
    return int(query.get(name, otherwise))


SIZED = parameter("limit", schema=INTEGER)
TRAPS = {
    "counted from one": (
        [parameter("startIndex", schema=INTEGER)],
        {},
        lambda q: {
            "rows": rows(21, number(q, "startIndex", 1) - 1, 10),
            "totalResults": 21,
            "startIndex": number(q, "startIndex", 1),
        },
    ),
    "a capped length": (
        [PAGE, SIZED],
        {"limit": 100},
        lambda q: {"rows": rows(21, number(q, "page", 1) * 7 - 7, 7), "total": 21},
    ),
    "from zero, in words": (
        [PAGE | {"description": "Page, starting at 0."}],
        {},
        lambda q: {"rows": rows(21, number(q, "page", 0) * 7, 7)},
    ),
    "from zero, in the reply": (
        [PAGE],
        {},
        lambda q: {"rows": rows(21, number(q, "page", 0) * 7, 7), "number": number(q, "page", 0), "totalPages": 3},
    ),
    "a total of money": (
        [OFFSET],
        {},
        lambda q: {"rows": rows(21, number(q, "offset", 0), 7), "summary": {"overdue": {"total": 7}}},
    ),
    "the last page for ever": ([PAGE], {}, lambda q: {"rows": rows(21, min(number(q, "page", 1), 3) * 7 - 7, 7)}),
}


@pytest.mark.parametrize("trap", TRAPS)
async def test_counting_neither_loses_nor_repeats_an_item(serve, api, trap):
    parameters, arguments, reply = TRAPS[trap]
    api.answer = lambda exchange: exchange.reply(reply(exchange.seen.query))
    async with serve({"GET /things": operation(*parameters)}) as client:
        joined = await client.call("api_op", _pages=9, _select="rows[].id", **arguments)

    assert joined.data == list(range(21)) and "next" not in joined.notices


@pytest.mark.parametrize(
    ("parameters", "arguments", "reply", "following"),
    [
        ([OFFSET], {}, {"fields": ITEMS, "things": ITEMS[:3], "total": 9}, {"offset": 3}),
        ([OFFSET, SIZED], {"limit": 3}, {"fields": ITEMS, "orders": ITEMS[:3]}, {"limit": 3, "offset": 3}),
        ([parameter("from", schema=INTEGER, description="Epoch milliseconds"), SIZED], {}, ITEMS, None),
        ([parameter("from", schema=INTEGER), SIZED], {"from": 1_700_000_000}, ITEMS, None),
        (
            [parameter("starting_after"), parameter("ending_before")],
            {"ending_before": "18"},
            {"data": ITEMS, "has_more": True},
            {"ending_before": "1"},
        ),
    ],
)
async def test_the_right_argument_moves_by_the_right_list(serve, api, parameters, arguments, reply, following):
    api.replies(reply)
    async with serve({"GET /things": operation(*parameters)}) as client:
        assert (await client.call("api_op", **arguments)).notices.get("next") == following


async def test_text_is_paged_by_its_link(serve, api):
    api.replies(b"a,b\n", 200, link_header("/things?page=2") | {"Content-Type": "text/csv"})
    async with serve({"GET /things": operation(PAGE)}) as client:
        assert (await client.call("api_op")).notices == {"next": {"page": 2}}


async def test_joining_keeps_what_later_pages_include_and_what_the_last_one_says(serve, api):
    pages = [{"data": [item], "included": [ITEMS[9], item], "next_cursor": "b"} for item in ITEMS[:2]]
    api.answers_in_turn((pages[0],), (pages[1] | {"next_cursor": {"at": 1}},))
    async with serve({"GET /things": operation(parameter("cursor"))}) as client:
        joined = await client.call("api_op", _pages=9)

    assert joined.data["included"] == [ITEMS[9], *ITEMS[:2]] and "has more" in joined.notices["truncated"]
