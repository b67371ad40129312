"""Splitting, gathering and shaping together, over a backend in memory whose every detail a test can vary."""

import asyncio
import json
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanway.config.sources import Limits, Mask
from spanway.errors import CallError
from spanway.policy.sealing import Sealer
from spanway.results import Binary, Json, Page, Result, Text
from spanway.shaping.cursors import Cursors
from spanway.shaping.extras import Shape, extra_arguments
from spanway.shaping.paging import gather
from spanway.shaping.results import shape

SEALER = Sealer(b"s" * 32)
ITEMS = [{"id": n, "text": "x" * 40} for n in range(25)]


@dataclass
class Backend:
    items: list = field(default_factory=lambda: ITEMS)
    content: object = None
    page_size: int = 10
    resumes: bool = False
    by: str = "start"
    selectable: bool = True
    writes: bool = False
    limits: Limits = field(default_factory=Limits)
    mask: Mask = field(default_factory=Mask)
    scope: str = "ada list"
    fetched: list = field(default_factory=list)

    @property
    def paged(self):
        return self.content is None

    async def fetch(self, arguments):
        self.fetched.append(arguments)
        if not self.paged:
            return Result(self.content)
        start = arguments.get(self.by, 0)
        end = start + self.page_size
        more = end < len(self.items)
        body = {"kind": "list", "data": {"items": self.items[start:end]}, "has_more": more}
        resume = (lambda count: {**arguments, self.by: start + count}) if self.resumes else None
        return Result(Json(body), page=Page(("data", "items"), {**arguments, self.by: end} if more else None, resume))

    async def call(self, arguments, default_select=None, fixed=()):
        async def progress(message):
            pass

        cursors = Cursors(SEALER, self.scope)
        request = Shape.split(json.loads(json.dumps(arguments)), self, default_select, cursors, fixed)
        deadline = asyncio.get_running_loop().time() + self.limits.timeout
        first = await self.fetch({**request.again(), **dict.fromkeys(fixed, "hidden")})
        result = await gather(first, request, self.fetch, self.limits, progress, deadline)
        return await shape(result, request, self.limits, self.mask, cursors)

    async def follow(self, arguments):
        contents = []
        while arguments is not None:
            result = await self.call(arguments)
            assert len(result.content.text.encode()) <= self.limits.result_bytes
            assert len(contents) < 500
            contents.append(result.content.value if isinstance(result.content, Json) else result.content.text)
            arguments = result.notices.get("next")
        return contents


def small(**given):
    return Backend(limits=Limits(result_bytes=300), **given)


SELECTIONS = {
    None: lambda page: [item["id"] for item in page["data"]["items"]],
    "data.items[].{id: id, text: text}": lambda page: [item["id"] for item in page],
    "data.items[?id >= `0`]": lambda page: [item["id"] for item in page],
    "{all: data.items, kind: kind}": lambda page: [item["id"] for item in page["all"]],
    "data.items | map(&[id, text], @)": lambda page: [pair[0] for pair in page],
}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    lengths=st.lists(st.sampled_from([0, 10, 60, 900]), max_size=30),
    page_size=st.integers(1, 12),
    pages=st.integers(1, 5),
    select=st.sampled_from(list(SELECTIONS)),
    resumes=st.booleans(),
    by=st.sampled_from(["start", "_cursor"]),
    mask=st.sampled_from([Mask(), Mask(fields=("secret",))]),
)
def test_following_next_gives_every_item_once(lengths, pages, select, **backend):
    items = [{"id": n, "text": "é" * length} for n, length in enumerate(lengths)]
    found = asyncio.run(small(items=items, **backend).follow({"_pages": pages, "_select": select}))
    assert [n for page in found for n in SELECTIONS[select](page)] == list(range(len(items)))


async def test_a_reply_that_needs_nothing_is_passed_on_unparsed(monkeypatch):
    backend = Backend(content=Json.parse('{"a": 1}'))
    monkeypatch.delattr(Json, "value")
    result = await backend.call({})
    assert result.content is backend.content
    assert result.notices == {}


async def test_pages_are_joined_in_the_shape_of_the_first():
    result = await Backend().call({"_pages": "9"})
    assert result.content.value == {"kind": "list", "data": {"items": ITEMS}, "has_more": False}
    assert result.notices == {}


async def test_next_is_the_whole_call_without_what_the_config_supplies():
    result = await Backend().call({"q": "a", "_pages": 2, "_select": "kind"}, fixed=("tenant",))
    assert result.notices == {"next": {"q": "a", "start": 20, "_pages": 2, "_select": "kind"}}
    result = await Backend().call({}, default_select="kind")
    assert (result.content.value, result.notices) == ("list", {"next": {"start": 10}})


async def test_a_cut_selection_carries_on_from_the_page_where_it_ended():
    backend = small(page_size=2)
    result = await backend.call({"_pages": 20, "_select": "data.items[].text"})
    assert len(result.content.value) == 6
    assert result.notices["next"] == {"start": 6, "_pages": 20, "_select": "data.items[].text"}


async def test_a_sorted_selection_sees_every_page_and_is_read_on_in_order():
    found = await small().follow({"_pages": 9, "_select": "reverse(sort_by(data.items, &id))"})
    assert [item for page in found for item in page] == ITEMS[::-1]


async def test_pages_that_would_only_be_cut_are_not_fetched():
    backend = small()
    await backend.call({"_pages": 9})
    assert len(backend.fetched) == 1


async def test_joining_stops_at_the_byte_cap():
    result = await Backend(limits=Limits(response_bytes=1400)).call({"_pages": 9, "_select": "length(data.items)"})
    assert result.content.value == 20
    assert "after 2 of 9 pages" in result.notices["truncated"]
    assert result.notices["next"]["start"] == 20


@pytest.mark.parametrize("trouble", ["refuses", "hangs", "sends text"])
async def test_trouble_on_a_later_page_keeps_the_earlier_ones(trouble):
    class Troubled(Backend):
        async def fetch(self, arguments):
            if arguments.get("start") != 20:
                return await super().fetch(arguments)
            if trouble == "refuses":
                raise CallError("upstream_error", "No pages for ada@example.com.")
            return Result(Text("Gone")) if trouble == "sends text" else await asyncio.Future()

    result = await Troubled(limits=Limits(timeout=0.3), mask=Mask(detect=("email",))).call({"_pages": 9})
    assert result.content.value["data"]["items"] == ITEMS[:20]
    assert "ada@" not in result.notices["truncated"]
    assert (await Backend().call(result.notices["next"])).content.value["data"]["items"] == ITEMS[20:]


async def test_a_backend_that_ignores_its_cursor_does_not_repeat_items():
    class Stuck(Backend):
        async def fetch(self, arguments):
            return Result(Json([1, 2]), page=Page((), {"after": 2}))

    result = await Stuck().call({"_pages": 9})
    assert (result.content.value, result.notices) == ([1, 2], {})


async def test_the_notice_says_what_is_here_and_how_to_get_the_rest():
    backend = small(content=Json({"the items": ITEMS}))
    second = await backend.call((await backend.call({})).notices["next"])
    assert second.notices["truncated"].startswith('Cut to 300 bytes: "the items" has items 5-8 of 25. Call again with')


async def test_every_large_part_of_a_reply_without_pages_can_be_read_to_its_end():
    value = {"a": list(range(100)), "b": list(range(400)), "log": "line\n" * 200}
    found = await small(content=Json(value)).follow({})
    assert [n for page in found for n in page["a"]] == value["a"]
    assert [n for page in found for n in page["b"]] == value["b"]
    assert "".join(page["log"].removesuffix("…") for page in found) == value["log"]


async def test_a_collection_by_name_can_be_read_to_its_end():
    value = {f"user{n}": list(range(300 if n % 7 == 3 else 3)) for n in range(40)}
    read = {}
    for page in await small(content=Json(value)).follow({}):
        for name, numbers in page.items():
            read.setdefault(name, set()).update(numbers)
    assert read == {name: set(numbers) for name, numbers in value.items()}


async def test_long_text_can_be_read_to_its_end():
    text = "".join(f"línea {n}\n" for n in range(200))
    assert "".join(await small(content=Text(text)).follow({})) == text


async def test_binary_has_a_budget_and_an_image_a_larger_one():
    with pytest.raises(CallError, match="1000 bytes of application/zip"):
        await small(content=Binary(b"x" * 1000, "application/zip")).call({})
    image = Binary(b"x" * 1000, "image/png")
    assert (await small(content=image).call({})).content == image
    with pytest.raises(CallError, match="image/png"):
        await small(content=Binary(b"x" * 9000, "image/png")).call({})


async def test_a_selection_that_finds_nothing_says_what_is_there():
    result = await Backend().call({"_select": "items[].id"})
    assert result.content.value is None
    assert "kind, data, has_more" in result.notices["select"]


async def test_a_selection_sees_only_the_masked_reply():
    backend = Backend(content=Json({"email": "ada@example.com"}), mask=Mask(fields=("email",)))
    assert (await backend.call({"_select": "starts_with(email, 'ada')"})).content.value is False


async def test_under_a_mask_next_shows_only_what_the_caller_wrote():
    backend = Backend(mask=Mask(fields=("id",)))
    following = (await backend.call({"q": "a"})).notices["next"]
    assert set(following) == {"q", "_cursor"}
    await backend.call(following)
    assert backend.fetched[-1] == {"q": "a", "start": 10}


@pytest.mark.parametrize(
    ("content", "arguments", "notice"),
    [
        (Json(ITEMS), {}, "truncated"),
        (Json({}), {"_select": "length(missing)"}, "select"),
        (Binary(b"x" * 1000), {}, "truncated"),
    ],
)
async def test_a_write_is_never_repeated_and_never_made_to_look_failed(content, arguments, notice):
    result = await small(content=content, writes=True).call(arguments)
    assert "write succeeded" in result.notices[notice]
    assert "next" not in result.notices


async def test_the_reply_to_a_write_is_withheld_without_an_error():
    result = await Backend(content=Text("Made Ada"), writes=True, mask=Mask(fields=("name",))).call({})
    assert result.content.value == "***"
    assert "write succeeded" in result.notices["masked"]


async def test_a_cursor_serves_one_caller_and_one_call():
    following = (await small().call({"q": "a"})).notices["next"]
    for backend, arguments in [
        (small(scope="bob list"), following),
        (small(), following | {"q": "b"}),
        (small(), following | {"_select": "kind"}),
        (small(), following | {"_cursor": {"c": 5}}),
    ]:
        with pytest.raises(CallError, match="_cursor"):
            await backend.call(arguments)
        assert not backend.fetched


@pytest.mark.parametrize("pages", [0, -1, 1.5, True, "many", [2]])
async def test_a_bad_page_count_is_refused(pages):
    with pytest.raises(CallError, match="whole number"):
        await Backend().call({"_pages": pages})


def test_a_tool_lists_only_the_extras_that_it_takes():
    assert list(extra_arguments(Backend())) == ["_select", "_pages", "_cursor"]
    assert list(extra_arguments(Backend(content=Json(1)))) == ["_select", "_cursor"]
    assert list(extra_arguments(Backend(content=Json(1), writes=True))) == ["_select"]
    assert list(extra_arguments(Backend(content=Json(1), selectable=False))) == []
