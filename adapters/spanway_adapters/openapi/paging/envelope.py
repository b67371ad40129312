"""What a reply says about its list: where the items are, and what follows them."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

from spanway.adapter import Json
from spanway_adapters.openapi.prose import folded

Path = tuple[str, ...]

NEXT_URL = (
    *("nexturl", "nexturi", "nexthref", "nextlink", "odatanextlink", "nextrecordsurl"),
    *("nextpageurl", "nextpageuri", "nextpagelink", "nextpage", "next"),
)

_LIST_NAMES = ("items", "data", "results", "values", "value", "records", "entries", "hits", "rows", "content")
_NOT_THE_LIST = {"links", "errors", "warnings", "messages", "included", "facets", "sort", "schemas"}
_MORE = ("hasmore", "hasnext", "hasnextpage", "more", "morepages", "hasmoreitems", "istruncated", "moreresults")
_LAST = ("islast", "islastpage", "lastpage", "last", "done", "endofstream")
_TOTAL = (
    *("total", "totalcount", "totalresults", "totalitems", "totalelements", "totalrecords", "totalentries"),
    *("totalsize", "odatacount", "numfound"),
)
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATION = re.compile(r""";\s*rel\s*=\s*(?:"([^"]*)"|'?([\w-]+))""", re.IGNORECASE)
_ABOUT_PAGES = re.compile("meta|pag|link|cursor|next|info|nav|continu|result", re.IGNORECASE)
"""The members, besides those on the way to the list, whose own members may speak of it."""
_DEEPEST = 3
_WIDEST = 100

_folded = lru_cache(maxsize=4096)(folded)


class Envelope:
    """Parses the reply only if it is asked about more than the headers."""

    def __init__(
        self, content: Json, headers: Mapping[str, str], items: Path | None, noun: str = "", length: Any = None
    ) -> None:
        """Without `items`, the list is told by its name, by the `noun` of its path, or by the `length` asked for."""
        self._content = content
        self.headers = headers
        self.path = items if items is not None else self._find_list(noun, length)
        """None when the reply holds no list."""

    @property
    def items(self) -> list[Any]:
        found = self.at(self.path or ())
        return found if isinstance(found, list) else []

    def at(self, path: Path) -> Any:
        return member_at(self._content.value, path)

    def links(self) -> dict[str, str]:
        """The URLs of the Link header by relation."""
        found: dict[str, str] = {}
        for url, attributes in _LINK.findall(self.headers.get("link", "")):
            relations = " ".join(map("".join, _RELATION.findall(attributes)))
            found = dict.fromkeys(relations.lower().split(), url) | found
        return found

    def said(self, *names: str) -> Iterator[Any]:
        """The values of the members and headers that go by these folded names, in that order."""
        return (self._facts[name] for name in names if name in self._facts)

    def number(self, *names: str) -> int | None:
        numbers = (as_number(value) for value in self.said(*names))
        return next((number for number in numbers if number is not None), None)

    def has_more(self) -> bool | None:
        flags = [value for value in self.said(*_MORE) if isinstance(value, bool)]
        flags += [not value for value in self.said(*_LAST) if isinstance(value, bool)]
        return flags[0] if flags else None

    def total(self) -> int | None:
        """`count` is the total only when it cannot be the length of this page."""
        count = self.number("count")
        total = self.number(*_TOTAL)
        return total if total is not None else count if count and count > len(self.items) else None

    @cached_property
    def _facts(self) -> dict[str, Any]:
        """A member counts under its own name, and under its parent's with its own: `next.after` is `nextafter`."""
        facts: dict[str, Any] = {}
        for path, value in () if self.path == () else _members(self._content.value):
            if path[:-1] != (self.path or ())[: len(path) - 1] and not any(map(_ABOUT_PAGES.search, path[:-1])):
                continue
            facts.setdefault(_folded(path[-1]), value)
            facts.setdefault(_folded("".join(path[-2:])), value)
            if isinstance(value, list) and _folded(path[-1]) == "links":
                facts |= {str(link.get("rel")): link for link in value if isinstance(link, dict)}
        for name, value in self.headers.items():
            if name.startswith(("x-", "next", "total")):
                facts.setdefault(_folded(name.removeprefix("x-ms-").removeprefix("x-")), value)
        return facts

    def _find_list(self, noun: str, length: Any) -> Path | None:
        if self._content.text.startswith("["):
            return ()
        lists = [
            (path, value)
            for path, value in _members(self._content.value)
            if isinstance(value, list) and not _NOT_THE_LIST & set(map(_folded, path))
        ]
        return min(lists, key=lambda each: _rank(each[0], each[1], noun, length))[0] if lists else None


def _rank(path: Path, items: list[Any], noun: str, length: Any) -> tuple[Any, ...]:
    name, of_objects = _folded(path[-1]), bool(items) and isinstance(items[0], dict)
    return name != noun, name not in _LIST_NAMES, not of_objects, len(items) != length, len(path), -len(items)


def _members(value: Any) -> Iterator[tuple[Path, Any]]:
    """The shallowest first, without going into lists."""
    holders: list[tuple[Path, Any]] = [((), value)]
    for path, holder in holders:
        if isinstance(holder, dict) and len(path) < _DEEPEST and len(holder) <= _WIDEST:
            members = [((*path, name), member) for name, member in holder.items()]
            holders += members
            yield from members


def member_at(value: Any, path: Path) -> Any:
    """A dot in a config's path may also be part of a name, as in `@odata.nextLink`."""
    if not path:
        return value
    for length in range(1, len(path) + 1):
        if isinstance(value, dict) and (name := ".".join(path[:length])) in value:
            return member_at(value[name], path[length:])
    return None


def as_number(value: Any) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 19:
        return int(value)
    return value if type(value) is int else None
