"""What a verdict may know of a statement's values. It is cached under this, so it can depend on nothing more."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from spanway_adapters.sql.guard.template import Values

Sort = Literal["number", "text", "other"]

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(?::\d\d(?:\.(\d+))?)?)?", re.ASCII)


@dataclass(frozen=True)
class Constants:
    sorts: tuple[tuple[str, Sort], ...]
    """Of the parameters."""
    precisions: tuple[tuple[str | int, int], ...]
    """Of the parameters, by name, and the literals, by place, that are moments."""

    @classmethod
    def of(cls, params: Values, literals: Mapping[int, str]) -> Self:
        values: list[tuple[str | int, Any]] = [
            *params.items(),
            *((place, text[1:-1]) for place, text in literals.items()),
        ]
        precisions = [(key, found) for key, value in values if (found := _precision(value)) is not None]
        return cls(tuple((name, _sort_of(value)) for name, value in params.items()), tuple(precisions))


def _sort_of(value: Any) -> Sort:
    if isinstance(value, list):
        sorts = {_sort_of(item) if not isinstance(item, list) else "other" for item in value}
        return sorts.pop() if len(sorts) == 1 else "other"
    if isinstance(value, str):
        return "text"
    return "number" if isinstance(value, int | float) and not isinstance(value, bool) else "other"


def _precision(value: Any) -> int | None:
    """The digits that a well-formed moment has after its seconds, and -1 for a date. None for anything else."""
    if isinstance(value, list):
        found = [_precision(item) if isinstance(item, str) else None for item in value]
        return None if None in found else max((each for each in found if each is not None), default=None)
    if not isinstance(value, str) or not (moment := _MOMENT.fullmatch(value)):
        return None
    return len(moment[2] or "") if moment[1] else -1
