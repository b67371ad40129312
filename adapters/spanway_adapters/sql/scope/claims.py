"""Binds a claim as a value of the type that its place in a rule needs."""

import re
from collections.abc import Sequence
from typing import Any

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.template import Slot, Values
from spanway_adapters.sql.guard.tokens import Token, at, dotted, split, walk
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.names import Names
from spanway_adapters.sql.scope.terms import OPERATORS, terms

_DECIMAL = re.compile(r"-?[0-9]{1,38}\.[0-9]{1,38}")
_INTEGER = re.compile(r"-?[0-9]{1,38}")
_KINDS = {"integer": "integer", "decimal": "number", "float": "number", "text": "text", "enum": "text", "uuid": "uuid"}
_SQLITE_KINDS = _KINDS | dict.fromkeys(words("other binary boolean"), "untyped")
_CAST_KINDS = {
    **dict.fromkeys(words("int integer bigint smallint signed unsigned"), "integer"),
    **dict.fromkeys(words("decimal numeric real double float"), "number"),
    **dict.fromkeys(words("char varchar text"), "text"),
}
_NUMERIC = words("integer number")
_COMPARES = OPERATORS | {"<=>"}
_ENDS_A_CONDITION = words("then where join inner left right cross group having order limit union")
INEQUALITIES = words("< <= > >= between")


class ClaimSlots:
    """For one rule. `relations` are the rule's own table, then those that it reads."""

    def __init__(self, outline: Outline, relations: Sequence[Relation], names: Names, dialect: str) -> None:
        self._outline, self._relations, self._names, self._dialect = outline, relations, names, dialect

    def __call__(self, placeholder: Token, spreads: bool) -> Slot:
        """Raises a CallError that is meant for the operator."""
        tokens = self._outline.tokens
        position = tokens.index(placeholder)
        kind = _CAST_KINDS.get(at(tokens, position + 2).name) if at(tokens, position + 1).keyword == "as" else None
        comparison = _comparison_around(placeholder, self._outline.top)
        kinds = {self._kind(other) for other in _compared_with(placeholder, comparison)}
        kind = kind or (kinds.pop() if len(kinds) == 1 else None)
        if kind is None and self._dialect in ("sqlite", "mysql"):
            kind = self._inferred(placeholder, comparison)
        kind = kind or ("any" if self._dialect == "mysql" else "")
        return _claim(placeholder.text[1:], kind, spreads, self._relations[0])

    def _kind(self, operand: Tokens) -> str | None:
        """None if nothing tells, and empty for a column whose type the engine gives to the claim by itself."""
        if len(operand) == 1 and operand[0].kind in ("number", "string"):
            return "number" if operand[0].kind == "number" else ""
        parts = dotted(operand)
        kinds = self._column_kinds(parts[-1]) if 2 * len(parts) - 1 == len(operand) else set()
        return kinds.pop() if len(kinds) == 1 and kinds != {"untyped"} else None

    def _column_kinds(self, name: Token) -> set[str]:
        columns = (self._names.column(relation, name) for relation in self._relations)
        kinds = _SQLITE_KINDS if self._dialect == "sqlite" else _KINDS
        return {kinds.get(column.kind, "") for column in columns if column}

    def _inferred(self, placeholder: Token, comparison: Tokens) -> str:
        """For a claim inside or against an expression, on an engine that compares a text with a number unasked."""
        kinds = {kind for token in walk(comparison) for kind in self._column_kinds(token)}
        if kinds and kinds <= _NUMERIC:
            return "number"
        left, operator, _ = _sides(comparison)
        if not kinds & _NUMERIC and (operator not in INEQUALITIES or self._kind(left) is not None):
            return ""
        message = f"The type of {placeholder.text} is not known, and a claim of another type could match any row."
        hint = f"Compare it with a column, or write cast({placeholder.text} as decimal) or as char."
        raise CallError("invalid_arguments", message, hint)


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


def _claim(name: str, kind: str, spreads: bool, relation: Relation) -> Slot:
    def fetch(_params: Values, claims: Values) -> Any:
        value = claims.get(name)
        try:
            if isinstance(value, list | tuple) and (spreads or not kind):
                return [_typed(item, kind) for item in value] or (None if spreads else [])
            return _typed(value, kind)
        except ValueError:
            fault = "which the caller lacks" if value is None else "and the caller's is of the wrong type"
            message = f'The row rule of {relation.label} needs the claim "{name}", {fault}.'
            raise CallError("denied", message, "Ask the operator to give the caller that claim.") from None

    # A name of this form cannot be written as a placeholder, so no parameter can stand in for a claim.
    return Slot(".".join(filter(None, ["claim", name, kind])), fetch, spreads)


def _typed(value: Any, kind: str) -> Any:
    """MySQL takes 'abc' to equal 0, and SQLite any text to exceed any number, so a claim gets its column's type."""
    if not isinstance(value, str | int | float) or (kind not in ("", "any") and isinstance(value, bool)):
        raise ValueError
    if kind == "number" and isinstance(value, str) and _DECIMAL.fullmatch(value):
        return float(value)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if kind == "integer" or (kind == "number" and isinstance(value, str)):
        if not _INTEGER.fullmatch(str(value)):
            raise ValueError
        return int(value)
    # MySQL makes a number of a text where it needs one, so text is the safe choice where the type is not known.
    return str(value) if kind in ("text", "uuid", "any") and not isinstance(value, bool) else value
