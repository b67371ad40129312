"""Paging by offset or page number, where only arithmetic says whether more follows."""

from spanway.adapter import Arguments
from spanway_adapters.openapi.paging.envelope import Envelope, as_number
from spanway_adapters.openapi.paging.slots import Slot


def start_of(slot: Slot, arguments: Arguments, envelope: Envelope, first: int) -> int | None:
    """The offset or number of this page; None when the slot holds something else, such as a token."""
    if (given := slot.get(arguments)) is not None:
        return as_number(given)
    told = envelope.number(slot.name, *(("page", "currentpage", "pagenumber") if first else ()))
    documented = (as_number(slot.shape.default), as_number(slot.shape.bounds.get("minimum")))
    return told if told is not None else next((each for each in documented if each in (0, 1)), first)


def after_offset(slot: Slot, size: Slot | None, arguments: Arguments, envelope: Envelope) -> Arguments | None:
    if (start := start_of(slot, arguments, envelope, 0)) is None:
        return None
    end = start + len(envelope.items)
    counted_from_one = 1 in (slot.shape.default, slot.shape.bounds.get("minimum"))
    return slot.set(arguments, end) if _goes_on(end - counted_from_one, size, arguments, envelope) else None


def after_page(slot: Slot, size: Slot | None, arguments: Arguments, envelope: Envelope) -> Arguments | None:
    if (number := start_of(slot, arguments, envelope, 1)) is None:
        return None
    counted_from_zero = number == 0 or slot.shape.default == 0
    done = number + counted_from_zero
    if (pages := envelope.number("totalpages", "pagecount", "pages", "lastpage", "numpages")) is not None:
        return slot.set(arguments, number + 1) if done < pages else None
    # Earlier pages were at least as long as this one, so this never overstates what has been seen.
    seen = done * len(envelope.items)
    if (length := _page_length(size, arguments, envelope)) and _is_short(length, envelope):
        return None
    return slot.set(arguments, number + 1) if _goes_on(seen, size, arguments, envelope) else None


def _goes_on(seen: int, size: Slot | None, arguments: Arguments, envelope: Envelope) -> bool:
    if not envelope.items:
        return False
    if envelope.has_more():
        return True
    if (total := envelope.total()) is not None:
        return seen < total
    length = _page_length(size, arguments, envelope)
    return not (length and _is_short(length, envelope))


def _page_length(size: Slot | None, arguments: Arguments, envelope: Envelope) -> int | None:
    told = envelope.number("limit", "perpage", "pagesize", "maxresults")
    return told or (as_number(size.get(arguments) or size.shape.default) if size else None)


def _is_short(length: int, envelope: Envelope) -> bool:
    """A page of a round length may have been capped by the server, so only an odd one proves the end."""
    count = len(envelope.items)
    return not envelope.has_more() and count < length and (count == 0 or bool(count % 10 and count % 25))
