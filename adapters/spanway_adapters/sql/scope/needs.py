"""Decides which type each claim of a rule must have. One of another type could match any row."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Tokens
from spanway_adapters.sql.guard.tokens import Token, at
from spanway_adapters.sql.scope.claims import Kind, Need
from spanway_adapters.sql.scope.evidence import Evidence
from spanway_adapters.sql.scope.inference import Place
from spanway_adapters.sql.scope.signatures import SEARCHERS
from spanway_adapters.sql.scope.terms import INEQUALITIES

_LIST_OPERATORS = words("&& @> <@ ?| ?&")
_LIST_FUNCTIONS = re.compile(r"any|all|some|unnest|contains|cardinality|of|(json|list_|array_).*")
_NOT_UNDERSTOOD = Place(Evidence(), is_safe=False)


@dataclass(frozen=True)
class Needs:
    """For one rule."""

    tokens: Tokens
    places: Mapping[Token, Place]
    own_functions: Collection[str]
    dialect: str

    def of(self, claim: Token) -> Need:
        """Raises a CallError that is meant for the operator."""
        position = self.tokens.index(claim)
        function, before = _called_with(self.tokens, position), at(self.tokens, position - 1).keyword
        is_searched = function.startswith("list_") and before == "(" and function in SEARCHERS
        is_array = function in ("any", "all", "some", "unnest") or before in ("?|", "?&") or is_searched
        meets_json = "json" in self.places.get(claim, _NOT_UNDERSTOOD).evidence.stored
        is_json = meets_json or (function.startswith("json") and before == "(" and "build" not in function)
        return replace(
            self._typed(claim), only_lists=is_array, as_json=self.dialect == "postgres" and is_json and not is_array
        )

    def _typed(self, claim: Token) -> Need:
        place = self.places.get(claim, _NOT_UNDERSTOOD)
        takes_list = place.evidence.holds_lists or self._takes_list(self.tokens.index(claim))
        if kind := self._known(place):
            return Need(kind, kind if takes_list else None)
        if self.dialect in ("sqlite", "mysql") and (place.evidence.firm or not place.is_safe):
            message = f"The type of {claim.text} is not known, and a claim of another type could match any row."
            hint = f"Compare it with a column, or write cast({claim.text} as decimal(30, 10)) or as char."
            raise CallError("invalid_arguments", message, hint)
        # To meet a number, both would cast a column: MySQL to 0, and DuckDB with an error that quotes the row.
        if self.dialect == "mysql" or (self.dialect == "duckdb" and place.operator):
            return Need("text", ("any" if self.dialect == "mysql" else "text") if takes_list else None)
        return Need("scalar" if place.operator else "any", "any" if takes_list else None)

    def _known(self, place: Place) -> Kind | None:
        kind = place.evidence.kind
        if self.dialect in ("sqlite", "mysql") or place.evidence.firm:
            return kind
        # To the others a quoted bound may be a number, and the clock has a zone.
        return None if kind == "moment" or (kind == "text" and place.operator in INEQUALITIES) else kind

    def _takes_list(self, position: int) -> bool:
        """Anywhere else a list would pass as its JSON text, which differs from every word."""
        function = _called_with(self.tokens, position)
        beside = {at(self.tokens, position + step).keyword for step in (-1, 1)}
        return (
            (self.dialect != "mysql" and not beside.isdisjoint(_LIST_OPERATORS))
            or bool(_LIST_FUNCTIONS.fullmatch(function))
            or function in self.own_functions
        )


def _called_with(tokens: Tokens, position: int) -> str:
    """The function of which it is a whole argument."""
    if at(tokens, position - 1).keyword not in ("(", ",") or at(tokens, position + 1).keyword not in (")", ",", "::"):
        return ""
    groups = [n for n in range(position) if tokens[n].keyword == "(" and tokens[n].last > tokens[position].index]
    return at(tokens, groups[-1] - 1).name if groups else ""
