"""What a verdict may know of a statement's values. It is cached under this, so it can depend on nothing more."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from spanway_adapters.sql.guard.template import Values

Sort = Literal["number", "text", "other"]
Precision = tuple[Literal["number", "moment", "uuid"], int]
"""The digits after the point of a number, or after the seconds of a moment. A date has -1."""

TRUTHS = ("true", "false")

_NUMBER = re.compile(r"-?\d+(?:\.(\d+))?", re.ASCII)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(?::\d\d(?:\.(\d+))?)?)?", re.ASCII)
# MariaDB takes some of the higher versions for malformed.
_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-[0-7][\da-f]{3}-[\da-f]{4}-[\da-f]{12}", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Constants:
    sorts: tuple[tuple[str, Sort], ...]
    """Of the parameters."""
    precisions: tuple[tuple[str | int, Precision], ...]
    """Of the parameters, by name, and the literals, by place, that are well-formed numbers, moments or UUIDs."""
    truths: tuple[int, ...]
    """The places of the strings 'true' and 'false'."""

    @classmethod
    def of(cls, params: Values, literals: Mapping[int, str]) -> Self:
        values: list[tuple[str | int, Any]] = [
            *params.items(),
            *((place, text.removeprefix("'").removesuffix("'")) for place, text in literals.items()),
        ]
        precisions = [(key, found) for key, value in values if (found := _precision(value)) is not None]
        truths = [place for place, text in literals.items() if text[1:-1].lower() in TRUTHS]
        return cls(tuple((name, _sort_of(value)) for name, value in params.items()), tuple(precisions), tuple(truths))


def _sort_of(value: Any) -> Sort:
    if isinstance(value, list):
        sorts = {_sort_of(item) if not isinstance(item, list) else "other" for item in value}
        return sorts.pop() if len(sorts) == 1 else "other"
    if isinstance(value, str):
        return "text"
    return "number" if isinstance(value, int | float) and not isinstance(value, bool) else "other"


def _precision(value: Any) -> Precision | None:
    if isinstance(value, list):
        found = [each for item in value if not isinstance(item, list) and (each := _precision(item))]
        return max(found) if len(found) == len(value) and len({kind for kind, _ in found}) == 1 else None
    text = str(int(value) if isinstance(value, bool) else value) if isinstance(value, str | int | float) else ""
    if number := _NUMBER.fullmatch(text):
        return "number", len((number[1] or "").rstrip("0"))
    if moment := _MOMENT.fullmatch(text):
        return "moment", len(moment[2] or "") if moment[1] else -1
    return ("uuid", 0) if _UUID.fullmatch(text) else None
