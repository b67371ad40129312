"""`_pages`: follows a list from page to page and joins the items."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spanway import exactjson
from spanway.config.sources import Limits
from spanway.errors import CallError
from spanway.results import Arguments, Json, Page, Result
from spanway.shaping.cursors import Members
from spanway.shaping.extras import Shape

Fetch = Callable[[Arguments], Awaitable[Result]]
_FORWARD = re.compile("next|more|cursor|token|after|last|continu", re.IGNORECASE)
_TIME_TO_SHAPE = 0.1
"""The share of the timeout that is kept back, so that the pages which did arrive reach the caller."""


@dataclass(frozen=True, slots=True)
class Part:
    """One page of a joined list."""

    arguments: Arguments
    count: int
    resume: Callable[[int], Arguments] | None


@dataclass(frozen=True, slots=True)
class Joined(Page):
    parts: Sequence[Part] = ()


async def gather(
    first: Result,
    request: Shape,
    fetch: Fetch,
    limits: Limits,
    progress: Callable[[str], Awaitable[None]],
    deadline: float,
) -> Result:
    """`first` and the pages after it as one result. Whatever stops that early is told in `truncated`."""
    if request.pages == 1 or first.page is None or first.page.next is None or not isinstance(first.content, Json):
        return first
    if not isinstance(value_at(first.content.value, first.page.items), list | tuple):
        return first
    pages, stopped = _Pages(first.content, first.page, request.again()), ""
    # Without a selection, what is past result_bytes would be fetched only to be cut.
    useful = None if request.selection else limits.result_bytes + (pages.size if request.seen else 0)
    while pages.next is not None and len(pages.parts) < request.pages and (useful is None or pages.size <= useful):
        await progress(f"Page {len(pages.parts) + 1} of up to {request.pages}, {len(pages.items)} items so far")
        try:
            async with asyncio.timeout_at(deadline - min(limits.timeout * _TIME_TO_SHAPE, 3)):
                pages.add(await fetch(pages.next), limits.response_bytes)
        except TimeoutError:
            stopped = "Time ran out."
        except CallError as error:
            stopped = error.message
        if stopped:
            break
    notices = first.notices if pages.next is not None else _without(first.notices, "truncated")
    if stopped := stopped or pages.cut_short:
        notices = {**notices, "truncated": f"Stopped after {len(pages.parts)} of {request.pages} pages. {stopped}"}
    return Result(pages.content(), notices, Joined(first.page.items, pages.next, parts=pages.parts))


class _Pages:
    def __init__(self, content: Json, page: Page, arguments: Arguments) -> None:
        self._path = page.items
        self._first = self._last = content.value
        self._read = len(content.text)
        self.items = list(value_at(self._first, page.items))
        self.size = len(exactjson.encode(self.items))
        self.parts = [Part(arguments, len(self.items), page.resume)]
        self.next = page.next
        self.cut_short = ""
        """What the last page said, if it had more and no way to it."""

    def add(self, result: Result, most_bytes: int) -> None:
        """Take the reply to `next`, or raise CallError and stay as before."""
        assert self.next is not None
        if not isinstance(result.content, Json):
            raise CallError("upstream_error", "The next page is not JSON.")
        value, page = result.content.value, result.page or Page(self._path, None)
        # Some APIs end a list with null, or by leaving it out.
        items = value_at(value, self._path) or []
        if not isinstance(items, list | tuple) or (
            not items and page.items != self._path and value_at(value, page.items)
        ):
            raise CallError("upstream_error", "The next page has another shape.")
        self._read += len(result.content.text)
        if self._read > most_bytes:
            raise CallError("too_large", f"More would pass the limit of {most_bytes} bytes.")
        # A server may ignore the page number, or answer any number past the end with its last page.
        may_repeat = page.next == self.next or (len(items) == self.parts[-1].count and all(map(_is_object, items)))
        if items and may_repeat and list(items) == self.items[-len(items) :]:
            self.next = None
            return
        self.parts.append(Part(self.next, len(items), page.resume))
        self.items += items
        self.size += len(exactjson.encode(items)) - 1
        self._last = value
        self._first = _with_included(self._first, value)
        self.cut_short = result.notices.get("truncated", "") if page.next is None else ""
        self.next = None if any(page.next == part.arguments for part in self.parts) else page.next

    def content(self) -> Json:
        return Json(with_value(_pointing_on(self._first, self._last), self._path, self.items))


def _is_object(item: Any) -> bool:
    return isinstance(item, dict)


def _with_included(first: Any, later: Any) -> Any:
    """JSON:API keeps what a page's items refer to in a list of its own."""
    lists = [value_at(each, ("included",)) or [] for each in (first, later)]
    if not (isinstance(first, dict) and lists[1] and all(isinstance(each, list) for each in lists)):
        return first
    return first | {"included": list({exactjson.dumps(item): item for each in lists for item in each}.values())}


def _pointing_on(first: Any, last: Any) -> Any:
    """The first page's envelope with the last page's way forward, or `has_more` and its like would mislead."""
    if not isinstance(first, dict) or not isinstance(last, dict):
        return first
    return {
        name: last[name] if _FORWARD.search(name) and name in last else _pointing_on(value, last.get(name))
        for name, value in first.items()
        if name in last or not _FORWARD.search(name)
    }


def _without(notices: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in notices.items() if key != name}


def value_at(value: Any, path: Members) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def with_value(value: Any, path: Members, new: Any) -> Any:
    """A copy of `value` that has `new` at `path`."""
    if not path:
        return new
    members = value if isinstance(value, dict) else {}
    return members | {path[0]: with_value(members.get(path[0]), path[1:], new)}
