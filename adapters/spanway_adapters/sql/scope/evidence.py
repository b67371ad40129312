"""What is known of the type of an expression, and what follows for the claims in it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from spanway_adapters.sql.guard.tokens import Token
from spanway_adapters.sql.schema import Column, ValueKind
from spanway_adapters.sql.scope.claims import Kind

_KINDS: Mapping[ValueKind, Kind] = {
    "integer": "integer",
    "decimal": "number",
    "float": "number",
    "boolean": "boolean",
    "text": "text",
    "enum": "text",
    "uuid": "text",
    "date": "moment",
    "timestamp": "moment",
    "time": "time",
}
_NUMBERS: frozenset[Kind] = frozenset({"integer", "number", "flag"})
_HAS_A_ZONE = re.compile(r"with time zone|tz\b", re.IGNORECASE)
_LIST_OF_NUMBERS = re.compile(r"(u?(tiny|small|big|huge)?int(eger)?|double|float|decimal.*)\[\d*\]", re.IGNORECASE)


@dataclass(frozen=True)
class Evidence:
    """Of one expression, or of several that must have one type."""

    firm: frozenset[Kind] = frozenset()
    """From columns, casts and functions."""
    loose: frozenset[Kind] = frozenset()
    """From literals, which take the type of what they meet."""
    claims: tuple[Token, ...] = ()
    """Those that may be its value."""
    holds_lists: bool = False
    stored: frozenset[ValueKind] = frozenset()
    """Those of the columns that may be its value."""

    @property
    def is_uniform(self) -> bool:
        """Whether no column has to be converted to meet the rest. A literal text is converted itself."""
        meets_number = self.loose & (_NUMBERS | {"boolean"}) and self.kind not in self.loose and not self.is_numeric
        meets_clock = "moment" in self.loose and self.stored.isdisjoint({"date", "timestamp"})
        return len(self.stored) <= 1 and len(self.firm) == 1 and not (meets_number or meets_clock)

    @property
    def kind(self) -> Kind | None:
        kinds = self.firm or self.loose
        if kinds <= _NUMBERS and len(kinds) > 1:
            return "number"
        kinds -= {"flag"} if "boolean" in kinds else {"truth"} if "text" in kinds else set()
        return next(iter(kinds)) if len(kinds) == 1 else None

    def taken_as(self, kind: Kind) -> "Evidence":
        return replace(self, firm=frozenset({kind}))

    @property
    def is_numeric(self) -> bool:
        return self.kind in _NUMBERS


JSON = Evidence(holds_lists=True, stored=frozenset({"json"}))


def surely(kind: Kind) -> Evidence:
    return Evidence(firm=frozenset({kind}))


def likely(kind: Kind) -> Evidence:
    return Evidence(loose=frozenset({kind}))


def pooled(parts: Iterable[Evidence]) -> Evidence:
    parts = list(parts)
    return Evidence(
        frozenset(kind for each in parts for kind in each.firm),
        frozenset(kind for each in parts for kind in each.loose),
        tuple(claim for each in parts for claim in each.claims),
        any(each.holds_lists for each in parts),
        frozenset(kind for each in parts for kind in each.stored),
    )


def of_column(column: Column) -> Evidence:
    return replace(_of_type(column), stored=frozenset({column.kind}))


def _of_type(column: Column) -> Evidence:
    if column.kind in ("array", "json"):
        return Evidence(frozenset({"number"} if _LIST_OF_NUMBERS.fullmatch(column.type) else ()), holds_lists=True)
    if column.type.lower().startswith("tinyint(1)"):  # What MySQL makes of BOOLEAN.
        return surely("flag")
    if column.kind in ("timestamp", "time") and _HAS_A_ZONE.search(column.type):
        return surely("text")
    return surely(_KINDS[column.kind]) if column.kind in _KINDS else Evidence()
