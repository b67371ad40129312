"""Gives the arguments of the next page. They are always for the same operation, so no link can lead elsewhere."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from spanway.adapter import Arguments, CallError, Json, Page, Result
from spanway_adapters.openapi import urls
from spanway_adapters.openapi.http.credentials import without
from spanway_adapters.openapi.http.messages import Reply
from spanway_adapters.openapi.paging import counting, slots
from spanway_adapters.openapi.paging.envelope import NEXT_URL, Envelope, member_at
from spanway_adapters.openapi.paging.slots import Slot
from spanway_adapters.openapi.prose import folded
from spanway_adapters.openapi.request.building import CURSOR, Builder
from spanway_adapters.openapi.request.inputs import Inputs
from spanway_adapters.openapi.request.plan import Request
from spanway_adapters.openapi.settings import PagingSettings

_NEXT_CURSOR = (
    *("nextcursor", "nextpagetoken", "nexttoken", "endcursor", "nextpagecursor", "cursorsafter", "nextafter"),
    *("aftercursor", "nextmarker", "continuationtoken", "continuation", "nextpage", "next"),
)
_NEXT_NUMBER = {"offset": ("nextoffset", "nextstart", "nextpagestart", "nextpageoffset"), "page": ("nextpage",)}
_STUCK = "The API has more, but its next page cannot be asked for from here. Narrow the request with its arguments."
_UNDECIDED: Any = object()
"""What a way of paging gives when the reply does not use it; None says that this is the last page."""


@dataclass(frozen=True, slots=True)
class _Turn:
    """One page, and how it was asked for."""

    url: str
    arguments: Arguments
    envelope: Envelope
    by_link: bool


class Pager:
    def __init__(
        self, inputs: Inputs, builder: Builder, secret: Collection[str], stated: PagingSettings | None
    ) -> None:
        """`secret` names the query parameters of credentials, which are struck from a link."""
        self._inputs = inputs
        self._builder = builder
        self._secret = secret
        self._stated = stated
        self._slots = slots.by_role(inputs)
        self.lacks = ""
        """The argument that the config states, if the operation has no such one."""
        if stated and stated.argument:
            self._slots = {role: slot for role, slot in self._slots.items() if role == "size"}
            if slot := self.arguments.get(stated.argument):
                self._slots[stated.style] = slot
            else:
                self.lacks = stated.argument

    @property
    def arguments(self) -> dict[str, Slot]:
        """By the names that a config gives them."""
        return {".".join(filter(None, (slot.argument, slot.member))): slot for slot in slots.candidates(self._inputs)}

    @property
    def has_slots(self) -> bool:
        return bool(self._slots.keys() - {"size", "first_id"})

    def paged(self, result: Result, request: Request, reply: Reply) -> Result:
        """The result with its way forward, or with a notice that there is more which cannot be reached."""
        content = result.content if isinstance(result.content, Json) else Json(None)
        size, stated = self._slots.get("size"), _path(self._stated.items if self._stated else None)
        noun = folded(urls.shown(request.url).rstrip("/").rpartition("/")[2].removesuffix(".json"))
        envelope = Envelope(content, reply.headers, stated, noun, size and size.get(request.arguments))
        if envelope.path is None and not self.has_slots and "link" not in reply.headers:
            return result
        arguments = {name: value for name, value in request.arguments.items() if name != CURSOR}
        following, resume = self._following(_Turn(request.url, arguments, envelope, CURSOR in request.arguments))
        if following is None and envelope.path is None:
            return result
        stuck = following is None and envelope.items and _promises_more(envelope)
        notices = {**result.notices, "truncated": _STUCK} if stuck else result.notices
        page = Page(envelope.path or (), None if following == request.arguments else following, resume)
        return Result(result.content, notices, page)

    def _following(self, turn: _Turn) -> tuple[Arguments | None, Callable[[int], Arguments] | None]:
        """What the API says outright comes before what can be worked out."""
        for told in (self._by_link, self._by_cursor):
            if (following := told(turn)) is not _UNDECIDED:
                return following, None
        # A walk that began with links or cursors ends with them: counting would start it again.
        cursor = self._slots.get("cursor")
        if turn.by_link or (cursor and cursor.get(turn.arguments)) or turn.envelope.path is None:
            return None, None
        arguments, envelope, size = turn.arguments, turn.envelope, self._slots.get("size")
        more = envelope.has_more()
        if (before := self._slots.get("first_id")) and before.name != "before" and before.get(arguments) is not None:
            first = member_at(next(iter(envelope.items), None), ("id",))
            return before.set(arguments, first) if more and _is_id(first) else None, None
        counted = self._slots.keys() & {"offset", "page"}
        if (after := self._slots.get("last_id")) and (self._stated or more is not None or not counted):
            return self._by_last_id(after, turn, more)
        if more is False:
            return None, None
        page = self._slots.get("page")
        if (offset := self._slots.get("offset")) and not (page and page.get(arguments) is not None):
            start = counting.start_of(offset, arguments, envelope, 0)
            resume = None if start is None else lambda count: offset.set(arguments, start + count)
            return counting.after_offset(offset, size, arguments, envelope), resume
        return counting.after_page(page, size, arguments, envelope) if page else None, None

    def _by_link(self, turn: _Turn) -> Any:
        if self._stated and self._stated.style != "link":
            return _UNDECIDED
        if self._stated and self._stated.next:
            link = _as_link(turn.envelope.at(_path(self._stated.next) or ()))
            return self._through(link, turn) if link else None
        if link := _next_link(turn.envelope):
            return self._through(link, turn)
        return None if turn.envelope.links().keys() & {"prev", "previous", "first", "last"} else _UNDECIDED

    def _through(self, link: str, turn: _Turn) -> Arguments | None:
        """Plain arguments where they make the same query as the link, and the query itself where they do not.

        Of a link to another origin or path, only the values of this operation's paging arguments are taken.
        """
        url, _, query = urls.join(turn.url, link).partition("#")[0].partition("?")
        query = quote(without(query, self._secret), safe="%&=+/:@!$'()*,;?[]")
        pairs = parse_qsl(query, keep_blank_values=True)
        arguments, values = turn.arguments, dict(pairs)
        for slot in self._slots.values():
            if (name := self._query_name(slot)) in values:
                arguments = slot.set(arguments, values[name])
        own_url = urls.shown(turn.url)
        if not urls.stays_home(urls.origin(own_url), url) or _bare_path(url) != _bare_path(own_url):
            return arguments if arguments != turn.arguments else None
        if self._query_of(arguments) == sorted(pairs) and self._fits(arguments):
            return arguments
        return {**turn.arguments, CURSOR: query} if query else None

    def _query_name(self, slot: Slot) -> str | None:
        parameter = self._inputs.parameters.get(slot.argument)
        if parameter is None or parameter.location != "query":
            return None
        if slot.member is None:
            return parameter.name
        return f"{parameter.name}[{slot.member}]" if parameter.style.name == "deepObject" else slot.member

    def _query_of(self, arguments: Arguments) -> list[tuple[str, str]] | None:
        try:
            return sorted(parse_qsl(self._builder.build(arguments).url.partition("?")[2], keep_blank_values=True))
        except CallError:
            return None

    def _fits(self, arguments: Arguments) -> bool:
        return not any(slot.numeric and isinstance(slot.get(arguments), str) for slot in self._slots.values())

    def _by_cursor(self, turn: _Turn) -> Any:
        stated, arguments = self._stated, turn.arguments
        if turn.envelope.has_more() is False:
            return _UNDECIDED
        if stated and stated.style == "cursor" and stated.next:
            value = turn.envelope.at(_path(stated.next) or ())
            return self._slots["cursor"].set(arguments, value) if _is_cursor(value) else None
        ended = any(value in (None, "") for value in turn.envelope.said(*NEXT_URL))
        for role in ("cursor", "last_id", "page", "offset"):
            if (slot := self._slots.get(role)) is None or (stated and role != "cursor"):
                continue
            for value in turn.envelope.said(*_names_of_next(role, slot)):
                if (
                    _is_cursor(value)
                    and str(value) != str(slot.get(arguments))
                    and self._fits(slot.set(arguments, value))
                ):
                    return slot.set(arguments, value)
                ended = ended or value in (None, "", 0)
        return None if ended and not turn.envelope.has_more() else _UNDECIDED

    def _by_last_id(self, slot: Slot, turn: _Turn, more: bool | None) -> tuple[Any, Callable[[int], Arguments] | None]:
        items, arguments = turn.envelope.items, turn.arguments
        ids = [member_at(item, _path(self._stated.next if self._stated else None) or ("id",)) for item in items]
        # `after` is a time as often as an id, so without the API's word it takes a name that says so.
        sure = more is not None or self._stated or slot.name.endswith("id") or slot.name == "startingafter"
        if not ids or not all(map(_is_id, ids)) or not sure:
            last = next(filter(_is_id, turn.envelope.said("lastid")), None)
            return slot.set(arguments, last) if more and last is not None else None, None
        following = None if more is False else slot.set(arguments, ids[-1])
        return following, lambda count: slot.set(arguments, ids[count - 1]) if count else arguments


def mentions_next(names: Collection[str]) -> bool:
    """Whether a reply with these members may lead to another page."""
    return any(folded(name) in NEXT_URL for name in names)


def _names_of_next(role: str, slot: Slot) -> tuple[str, ...]:
    """A reply's own `page` or `offset` is that of this page, but its `cursor` is that of the next."""
    if role in _NEXT_NUMBER:
        return (*_NEXT_NUMBER[role], *(() if slot.numeric or role == "page" else ("offset",)))
    return (f"next{slot.name}", *_NEXT_CURSOR, slot.name)


def _path(dotted: str | None) -> tuple[str, ...] | None:
    return tuple(dotted.split(".")) if dotted else None


def _promises_more(envelope: Envelope) -> bool:
    if (more := envelope.has_more()) is not None:
        return more
    cursors = envelope.said("nextcursor", "nextpagetoken", "nexttoken")
    return bool(_next_link(envelope)) or any(isinstance(each, dict | list) and each for each in cursors)


def _next_link(envelope: Envelope) -> str:
    if link := envelope.links().get("next"):
        return link
    return "" if envelope.has_more() is False else next(filter(None, map(_as_link, envelope.said(*NEXT_URL))), "")


def _as_link(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("href") or value.get("url") or value.get("uri") or value.get("link")
    return value if isinstance(value, str) and ("?" in value or urls.is_remote(value)) else ""


def _bare_path(url: str) -> str:
    return unquote(url.partition("://")[2].partition("/")[2]).rstrip("/")


def _is_cursor(value: Any) -> bool:
    return _is_id(value) and value not in (0, "0")


def _is_id(value: Any) -> bool:
    return type(value) in (str, int) and value != ""
