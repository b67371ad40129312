"""Works out `next`: the call that carries on exactly where a result ends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from spanway.results import Arguments, Json, Page
from spanway.shaping.budget import Cut
from spanway.shaping.cursors import Cursors, Members, Position
from spanway.shaping.extras import Shape
from spanway.shaping.paging import Joined, Part, value_at, with_value


@dataclass(frozen=True, slots=True)
class Step:
    """A call to make, and how much of its result to drop because the caller has it."""

    arguments: Arguments
    seen: Mapping[Members, int] = field(default_factory=dict)

    def spelt(self, request: Shape, cursors: Cursors, *, masked: bool) -> Arguments:
        """The arguments as the caller sends them. Under a mask, whatever the caller did not write is sealed."""
        shown = {name: value for name, value in self.arguments.items() if name not in request.fixed}
        state = shown.pop("_cursor", None)
        sealed = {name: value for name, value in shown.items() if masked and request.given.get(name) != value}
        shown = {name: value for name, value in shown.items() if name not in sealed}
        shown |= {name: request.given[name] for name in sealed if name in request.given}
        shown |= request.extras
        if state is not None or sealed or self.seen:
            shown["_cursor"] = cursors.seal(Position(state, sealed, self.seen), shown)
        return shown


def next_page(page: Page | None) -> Step | None:
    return None if page is None or page.next is None else Step(page.next)


def unseen(value: Any, seen: Mapping[Members, int]) -> Any:
    """`value` without what earlier calls have shown."""
    for path, count in seen.items():
        part = value_at(value, path)
        if isinstance(part, dict):
            value = with_value(value, path, dict(islice(part.items(), count, None)))
        elif isinstance(part, list | str):
            value = with_value(value, path, part[count:])
    return value


def after_cuts(cuts: Sequence[Cut], shown: Any, reply: Json, page: Page | None, request: Shape) -> Step | None:
    """What follows `shown`, which is what `cuts` left of the selected `reply`.

    An item that had to be shortened counts as seen, or it would be the first of every call from then on.
    """
    kept = {members: cut.kept for cut in cuts if (members := _members(cut)) is not None}
    if page and (listed := _list_of_items(page, request)) is not None and isinstance(value_at(shown, listed), list):
        if listed not in kept:
            return next_page(page)
        return _within_pages(request.seen.get(listed, 0) + kept[listed], listed, reply, page, request)
    if not kept:
        return next_page(page)
    if not request.repeatable or not any(kept.values()):
        return None
    return Step(request.again(), _seen_so_far(kept, shown, request.seen))


def _members(cut: Cut) -> Members | None:
    names = tuple(step for step in cut.path if isinstance(step, str))
    return names if len(names) == len(cut.path) else None


def _seen_so_far(kept: Mapping[Members, int], shown: Any, earlier: Mapping[Members, int]) -> dict[Members, int]:
    seen = dict(kept)
    for path, count in earlier.items():
        # A part that has now been shown to its end stays empty while the others are read on.
        rest = value_at(shown, path)
        seen[path] = count + kept.get(path, len(rest) if isinstance(rest, list | dict | str) else 0)
    # Members that were cut inside must come again, so an object moves on only once they are through.
    for path in list(seen):
        if isinstance(value_at(shown, path), dict) and any(_inside(inner, path) and kept[inner] for inner in kept):
            seen[path] = earlier.get(path, 0)
    return {path: count for path, count in seen.items() if count and value_at(shown, path) is not None}


def _inside(inner: Members, outer: Members) -> bool:
    return len(inner) > len(outer) and inner[: len(outer)] == outer


def _list_of_items(page: Page, request: Shape) -> Members | None:
    """Where the result has a list that runs in step with the pages' items, if it has one."""
    if request.selection is None:
        return page.items
    return () if request.selection.maps_over(page.items) else None


def _within_pages(count: int, listed: Members, reply: Json, page: Page, request: Shape) -> Step | None:
    """The call that starts from the page on which the first `count` of the list end."""
    items = value_at(reply.value, page.items)
    parts = page.parts if isinstance(page, Joined) else [Part(request.again(), len(items), page.resume)]
    start = 0
    for part in parts[:-1]:
        size = part.count
        if request.selection:
            alone = with_value(reply.value, page.items, items[start : start + size])
            size = len(request.selection.apply(alone, len(reply.text)))
        if count < size:
            break
        count, start = count - size, start + part.count
    else:
        part = parts[-1]
    if count and part.resume and not request.selection:
        return Step(part.resume(count))
    return Step(part.arguments, {listed: count} if count else {}) if request.repeatable else None
