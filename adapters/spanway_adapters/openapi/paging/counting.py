"""Paging by offset or page number, where only arithmetic says whether more follows."""

import re

from spanway.adapter import Arguments
from spanway_adapters.openapi.paging.envelope import Envelope, as_number
from spanway_adapters.openapi.paging.slots import Slot

_FROM_ZERO = re.compile(
    r"(?i)(zero|\b0)[- ](based|indexed)|(start|begin|count|index)\w* (at|from|with) (0|zero)\b|first page is 0"
)
_LARGEST_START = 10**8
"""Past this, a number is a time or an id."""


def start_of(slot: Slot, arguments: Arguments, envelope: Envelope, usual: int) -> int | None:
    """The offset or number of this page; None when the slot holds something else, such as a token."""
    if (given := slot.get(arguments)) is not None:
        start = as_number(given)
        return start if start is not None and start < _LARGEST_START else None
    told = envelope.number(slot.name, *(("page", "currentpage", "pagenumber", "pageindex", "number") if usual else ()))
    return next(each for each in (told, _first(slot), usual) if each in (0, 1))


def _first(slot: Slot) -> int | None:
    """Whether the document counts from 0 or from 1."""
    documented = (as_number(slot.shape.default), as_number(slot.shape.bounds.get("minimum")))
    from_zero = slot.shape.example == 0 or slot.name in ("offset", "skip") or _FROM_ZERO.search(slot.description)
    return next((each for each in documented if each in (0, 1)), 0 if from_zero else None)


def after_offset(slot: Slot, size: Slot | None, arguments: Arguments, envelope: Envelope) -> Arguments | None:
    if (start := start_of(slot, arguments, envelope, 0)) is None:
        return None
    end = start + len(envelope.items)
    # Where it may count from 1, an empty page at the end is a smaller harm than a lost item.
    seen = end if start == 0 or _first(slot) == 0 else end - 1
    return slot.set(arguments, end) if _goes_on(seen, size, arguments, envelope) else None


def after_page(slot: Slot, size: Slot | None, arguments: Arguments, envelope: Envelope) -> Arguments | None:
    if (number := start_of(slot, arguments, envelope, 1)) is None:
        return None
    done, count = number + (number == 0 or slot.shape.default == 0), len(envelope.items)
    if (pages := envelope.number("totalpages", "pagecount", "pages", "lastpage", "numpages")) is not None:
        return slot.set(arguments, number + 1) if done < pages else None
    usual = None if size and size.get(arguments) else _page_length(size, arguments, envelope)
    if usual and (done - 1) * usual + count == envelope.total():
        return None
    # Earlier pages were at least as long as this one, so this never overstates what has been seen.
    seen = done * count
    return slot.set(arguments, number + 1) if _goes_on(seen, size, arguments, envelope) else None


def _goes_on(seen: int, size: Slot | None, arguments: Arguments, envelope: Envelope) -> bool:
    if not envelope.items:
        return False
    if envelope.has_more():
        return True
    # A total below what has been seen counts something else.
    if (total := envelope.total()) is not None and total >= seen:
        return seen < total
    length = _page_length(size, arguments, envelope)
    return not (length and _is_short(length, envelope))


def _page_length(size: Slot | None, arguments: Arguments, envelope: Envelope) -> int | None:
    told = envelope.number("limit", "perpage", "pagesize", "maxresults")
    return told or (as_number(size.get(arguments) or size.shape.default) if size else None)


def _is_short(length: int, envelope: Envelope) -> bool:
    """A page of a round length may have been capped by the server, so only an odd one proves the end."""
    count = len(envelope.items)
    return count < length and bool(count % 10 and count % 25)
