"""Which operations supply the ids that another one needs."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from spanway_adapters.openapi.document.model import PLACEHOLDER

if TYPE_CHECKING:
    from spanway_adapters.openapi.operation import ApiOperation

_MOST = 4
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID = {"id", "gid", "sid", "uuid", "key", "slug"}
_NOISE = {"api", "rest", "v", "json", "list", "all", "get"}
_SELF = {"me", "myself", "self", "whoami"}
Nouns = tuple[str, ...]


class Suppliers:
    """An id comes from a search for its kind of thing, from a list of such things, or from who is logged in."""

    def __init__(self, operations: Sequence["ApiOperation"]) -> None:
        self._reads = [each for each in operations if not each.writes and each.endpoint.method != "HEAD"]
        self._by_path = {_skeleton(each.endpoint.path): each for each in reversed(self._reads)}

    def of(self, operation: "ApiOperation") -> list["ApiOperation"]:
        """The best supplier of each id before the second best of any, and those of its last id first."""
        ranked = [
            (rank, supplier)
            for suppliers in self._for_each_id(operation)
            for rank, supplier in enumerate(dict.fromkeys(suppliers))
            if supplier is not operation
        ]
        return list(dict.fromkeys(supplier for _, supplier in sorted(ranked, key=lambda pair: pair[0])))[:_MOST]

    def list_before(self, start_of_path: str) -> "ApiOperation | None":
        return self._by_path.get(_skeleton(start_of_path))

    def _for_each_id(self, operation: "ApiOperation") -> Iterator[list["ApiOperation"]]:
        path = operation.endpoint.path
        for placeholder in reversed(list(PLACEHOLDER.finditer(path))):
            before = path[: placeholder.start()]
            # /repos/{owner}/{repo} names one thing.
            if not before.endswith("}/"):
                yield self._for_kind(_kind(placeholder[1]) or "".join(_nouns(before)[-1:]), self.list_before(before))
        named = [
            name for name, each in operation.inputs.parameters.items() if each.required and each.location != "path"
        ]
        if payload := operation.inputs.payload:
            named += payload.shape.required
        for name in named:
            yield self._for_kind(_kind(name), None)

    def _for_kind(self, kind: str, parent: "ApiOperation | None") -> list["ApiOperation"]:
        """`parent` is the list that the path goes through."""
        general = self._starts.get(("search",)) if kind in self._found_by_general_search else None
        oneself = self._ending.get("me") if kind in ("user", "account") else None
        searches = [self._starts.get(("search", kind)), self._starts.get((kind, "search"))]
        return list(filter(None, [*searches, oneself, parent, general, None if parent else self._ending.get(kind)]))

    @cached_property
    def _starts(self) -> dict[Nouns, "ApiOperation"]:
        """The reads that need no id, by the nouns of their path, the shortest first."""
        found: dict[Nouns, ApiOperation] = {}
        for operation in sorted(self._reads, key=lambda each: len(each.endpoint.path)):
            if "{" not in operation.endpoint.path:
                found.setdefault(_nouns(operation.endpoint.path), operation)
        return found

    @cached_property
    def _ending(self) -> dict[str, "ApiOperation"]:
        """The first of those for each last noun."""
        return {
            "me" if nouns[-1] in _SELF else nouns[-1]: operation
            for nouns, operation in reversed(self._starts.items())
            if nouns and "search" not in nouns
        }

    @cached_property
    def _found_by_general_search(self) -> Nouns:
        if (search := self._starts.get(("search",))) is None:
            return ()
        return _nouns(" ".join([search.endpoint.summary, search.endpoint.description[:300], *search.reply.members()]))


def _skeleton(path: str) -> str:
    return PLACEHOLDER.sub("{}", path).rstrip("/").removesuffix(".json")


def _kind(name: str) -> str:
    """`order` for `order_id` or `orderIdOrKey`, and nothing for a name that is not that of an id."""
    nouns = _nouns(name)
    return next((nouns[at - 1] for at in range(1, len(nouns)) if nouns[at] in _ID), "")


@lru_cache(maxsize=4096)
def _nouns(text: str) -> Nouns:
    """In a form that is the same for singular and plural."""
    found = (word.lower() for word in _WORD.findall(PLACEHOLDER.sub("", text)))
    return tuple(re.sub("(?<=..)ie$", "y", word.removesuffix("s")) for word in found if word not in _NOISE)
