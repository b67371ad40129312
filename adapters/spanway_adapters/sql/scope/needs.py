"""Reads off a rule which type each of its claims must have. One of another type could match any row."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import Token, at, split, walk
from spanway_adapters.sql.schema import Relation, ValueKind
from spanway_adapters.sql.scope.claims import Kind, Need
from spanway_adapters.sql.scope.constants import TRUTHS
from spanway_adapters.sql.scope.names import Names
from spanway_adapters.sql.scope.terms import OPERATORS, lone_name, terms

INEQUALITIES = words("< <= > >= between")

_KINDS: Mapping[ValueKind, Kind] = {
    "integer": "integer",
    "decimal": "number",
    "float": "number",
    "boolean": "boolean",
    "text": "text",
    "enum": "text",
    "uuid": "text",
}
# The other engines refuse what is no date.
_DATED: Mapping[ValueKind, Kind] = {"date": "moment", "timestamp": "moment", "time": "time"}
_CAST_KINDS: Mapping[str, Kind] = {
    **dict.fromkeys(words("int integer bigint smallint signed unsigned"), "integer"),
    **dict.fromkeys(words("decimal numeric real double float"), "number"),
    **dict.fromkeys(words("char varchar text"), "text"),
    **dict.fromkeys(words("bool boolean"), "boolean"),
    **dict.fromkeys(words("date datetime"), "moment"),
}
_NUMERIC = words("integer decimal float")
_ARITHMETIC = words("+ - * / %")
_COMPARES = OPERATORS | {"<=>"}
_ENDS_A_CONDITION = words("then where join inner left right cross group having order limit union")
_BEFORE_A_CONDITION = words("where on having when and or not")
_AFTER_A_CONDITION = _ENDS_A_CONDITION | words("and or )") | {""}
_LIST_OPERATORS = words("&& @> <@ ?| ?&")
_LIST_FUNCTIONS = re.compile(r"any|all|some|unnest|contains|cardinality|of|(json|list_|array_).*")


@dataclass
class Needs:
    """For one rule."""

    outline: Outline
    literals: Mapping[int, str]
    relations: Sequence[Relation]
    """The rule's own table, then those that it reads."""
    own_functions: Collection[str]
    names: Names
    dialect: str

    def __post_init__(self) -> None:
        self._is_lenient = self.dialect in ("sqlite", "mysql")

    def of(self, placeholder: Token) -> Need:
        """Raises a CallError that is meant for the operator."""
        tokens = self.outline.tokens
        position = tokens.index(placeholder)
        comparison = _comparison_around(placeholder, self.outline.top)
        operands = _cases(tokens, position) or _compared_with(placeholder, comparison)
        takes_list = self._takes_list(position, operands)
        kinds = {self._kind(other, is_bound=_sides(comparison)[1] in INEQUALITIES) for other in operands}
        kind = _CAST_KINDS.get(at(tokens, position + 2).name) if at(tokens, position + 1).keyword == "as" else None
        kind = kind or (kinds.pop() if len(kinds) == 1 else None)
        if not kind and not operands and _is_condition(tokens, position):
            return Need("boolean")
        if kind := kind or self._inferred(position, comparison, takes_list):
            return Need(kind, kind if takes_list else None)
        # MySQL makes a number of a text where it needs one, so text is the safe choice where the type is not known.
        kind = "text" if self.dialect == "mysql" else "scalar" if operands else "any"
        return Need(kind, "any" if takes_list else None)

    def _kind(self, operand: Tokens, is_bound: bool) -> Kind | None:
        first = at(operand, 0)
        if len(operand) == 1 and first.kind == "string":
            is_truth = self.literals[first.index][1:-1] in TRUTHS
            return "truth" if is_truth else None if is_bound and not self._is_lenient else "text"
        if len(operand) == 1 and first.keyword in TRUTHS:
            return "boolean"
        if at(operand, len(operand) - 1).kind == "number" and len(operand) == 1 + (first.keyword == "-"):
            return "number"
        known = {**_KINDS, **_DATED} if self._is_lenient else _KINDS
        kinds = {known.get(each) for each in self._column_kinds(lone_name(operand)[-1:])}
        return kinds.pop() if len(kinds) == 1 else None

    def _column_kinds(self, tokens: Tokens) -> set[ValueKind]:
        columns = (self.names.column(relation, token) for token in walk(tokens) for relation in self.relations)
        return {column.kind for column in columns if column}

    def _inferred(self, position: int, comparison: Tokens, takes_list: bool) -> Kind | None:
        """For a claim inside or against an expression."""
        tokens, kinds = self.outline.tokens, self._column_kinds(comparison)
        if self.dialect == "duckdb":
            # It would cast a column to meet a number, and quote the row that fails. A text it casts itself.
            counts = any(at(tokens, position + step).keyword in _ARITHMETIC for step in (-1, 1))
            is_textual = kinds == {"text"} if takes_list else bool(kinds & {"text", "enum", "json"})
            return "text" if is_textual and not counts else None
        if not self._is_lenient:
            return None
        if kinds and kinds <= _NUMERIC:
            return "number"
        left, operator, _ = _sides(comparison)
        is_typed = self._kind(left, is_bound=True) is not None
        if not kinds & _NUMERIC and (operator not in INEQUALITIES or is_typed):
            return None
        claim = tokens[position].text
        message = f"The type of {claim} is not known, and a claim of another type could match any row."
        raise CallError(
            "invalid_arguments", message, f"Compare it with a column, or write cast({claim} as decimal) or as char."
        )

    def _takes_list(self, position: int, operands: Sequence[Tokens]) -> bool:
        """Anywhere else a list would pass as its JSON text, which differs from every word."""
        tokens, function = self.outline.tokens, _called_with(self.outline.tokens, position)
        cast = tokens[position + 2 : position + 4] if at(tokens, position + 1).keyword in ("::", "as") else ()
        return (
            any(at(tokens, position + step).keyword in _LIST_OPERATORS for step in (-1, 1))
            or any(token.keyword == "[" or token.name in ("json", "jsonb") for token in cast)
            or any(self._column_kinds(lone_name(each)[-1:]) & {"array", "json"} for each in operands)
            or bool(_LIST_FUNCTIONS.fullmatch(function))
            or function in self.own_functions
        )


def _called_with(tokens: Tokens, position: int) -> str:
    """The function of which it is a whole argument."""
    if at(tokens, position - 1).keyword not in ("(", ",") or at(tokens, position + 1).keyword not in (")", ",", "::"):
        return ""
    groups = [n for n in range(position) if tokens[n].keyword == "(" and tokens[n].last > tokens[position].index]
    return at(tokens, groups[-1] - 1).name if groups else ""


def _is_condition(tokens: Tokens, position: int) -> bool:
    """As in `:admin OR ...`, `NOT (:guest)`, `:admin IS TRUE`, `if(:admin, ...)` and `coalesce(:admin, false)`."""
    start, following = position - 1, [token.keyword for token in tokens[position + 1 : position + 4]]
    while at(tokens, start).keyword == "(":
        start -= 1
    before = at(tokens, start).name or at(tokens, start).keyword
    if following[:1] == [","]:
        return before in ("if", "iif") or (before in ("coalesce", "ifnull") and following[1] in TRUTHS)
    is_tested = following[:1] == ["is"] and any(each in TRUTHS for each in following)
    return is_tested or (before in _BEFORE_A_CONDITION and at(tokens, position + 1).keyword in _AFTER_A_CONDITION)


def _cases(tokens: Tokens, position: int) -> list[Tokens]:
    """What it meets in `CASE :claim WHEN x` and in `CASE x WHEN :claim`."""
    around = (at(tokens, position - 1).keyword, at(tokens, position + 1).keyword)
    starts: list[int] = []
    for place, token in enumerate(tokens[:position]):
        starts = [*starts, place + 1] if token.keyword == "case" else starts[:-1] if token.keyword == "end" else starts
    if not starts or around not in (("case", "when"), ("when", "then")):
        return []
    subject, first, *_ = split(tokens[starts[-1] :], "when")
    return [split(first, "then")[0]] if around[0] == "case" else [subject] if subject else []


def _comparison_around(placeholder: Token, tokens: Tokens) -> Tokens:
    """The innermost one, or failing that the whole of `tokens`."""
    holder = next(n for n, token in enumerate(tokens) if token.index <= placeholder.index <= token.last)
    start = max((n + 1 for n in range(holder) if tokens[n].keyword in ("where", "on", "having", "when")), default=0)
    end = next((n for n in range(holder, len(tokens)) if tokens[n].keyword in _ENDS_A_CONDITION), len(tokens))
    term = next(each for each in terms(tokens[start:end], words("and or")) if placeholder in walk(each))
    group = next(token for token in term if token.index <= placeholder.index <= token.last)
    inner = _comparison_around(placeholder, group.inside) if group.inside else ()
    return inner if any(token.keyword in _COMPARES | {"in", "between", "like"} for token in inner) else term


def _compared_with(placeholder: Token, comparison: Tokens) -> Sequence[Tokens]:
    """What it meets in `x = :claim`, `x BETWEEN 0 AND :claim`, `x IN (..., :claim)`, or the same turned round."""
    left, operator, right = _sides(comparison)
    is_list = operator == "in" and len(right) == 1 and right[0].keyword == "("
    operands = split(right[0].inside) if is_list else split(right, "and")
    if left == [placeholder]:
        return operands
    return [left] if [placeholder] in operands else []


def _sides(comparison: Tokens) -> tuple[Tokens, str, Tokens]:
    tokens = [token for token in comparison if token.keyword != "not"]
    cut = next((n for n, token in enumerate(tokens) if token.keyword in _COMPARES | {"in", "between"}), 0)
    return tokens[:cut], at(tokens, cut).keyword, tokens[cut + 1 :]
