"""Turns a row rule into SQL that means the same wherever it is put, with the caller's claims as bound values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spanway.errors import CallError, did_you_mean
from spanway_adapters.sql.guard.grammars import Grammar
from spanway_adapters.sql.guard.outline import Outline, TableUse, Tokens
from spanway_adapters.sql.guard.template import Editor, Part, Slot, Values
from spanway_adapters.sql.guard.tokens import Token, at, scan
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.comparisons import OPERATORS
from spanway_adapters.sql.scope.restrictions import Restrictions

_DECIMAL = re.compile(r"-?[0-9]{1,38}\.[0-9]{1,38}")
_INTEGER = re.compile(r"-?[0-9]{1,38}")
_KINDS = {"integer": "integer", "decimal": "number", "float": "number", "text": "text", "enum": "text", "uuid": "uuid"}


@dataclass(frozen=True)
class Rule:
    parts: tuple[Part, ...]
    """In brackets."""
    outline: Outline
    reads: Mapping[TableUse, Relation]
    """The tables of its sub-selects, which it sees in full."""

    @property
    def condition(self) -> Tokens:
        return self.outline.top[3:]

    def qualifies_by(self, name: str) -> bool:
        tokens = self.outline.tokens
        return any(
            token.name.casefold() == name.casefold() and at(tokens, position + 1).keyword == "."
            for position, token in enumerate(tokens)
        )


def compile_rule(rule: str, relation: Relation, restrictions: Restrictions) -> Rule:
    """Raises a CallError that is meant for the operator."""
    shape, literals = scan(f"select 1 where {rule}", restrictions.guard.grammar)
    outline, _ = restrictions.guard.examine(shape, writing=False)
    condition = outline.top[3:]
    if not condition or outline.blocks[-1].clauses.get("where") != condition:
        raise CallError("invalid_arguments", "It is not one condition.", "Write only what would follow WHERE.")
    reads = {use: _relation(use, restrictions) for use in outline.tables if not use.cte}

    def slot(placeholder: Token, spreads: bool) -> Slot:
        kind = _kind(_compared_with(placeholder, outline), [relation, *reads.values()], restrictions)
        if not kind and restrictions.guard.grammar.dialect == "mysql":
            kind = "any"
        return _claim(placeholder.text[1:], kind, spreads, relation)

    editor = Editor(outline, slot)
    if restrictions.guard.grammar.dialect == "sqlite":
        _pin_for_sqlite(editor, restrictions.guard.grammar)
    for use, read in reads.items():
        editor.replace(use.parts, [restrictions.names.qualified(read)])
    parts = [literals[part] if isinstance(part, int) else part for part in editor.text(condition)]
    return Rule(("(", *parts, ")"), outline, reads)


def _pin_for_sqlite(editor: Editor, grammar: Grammar) -> None:
    """SQLite takes a misspelt "name" for a string, and TRUE for a caller's column if there is one of that name."""
    tokens = editor.outline.tokens
    for position, token in enumerate(tokens):
        if token.kind == "quoted":
            editor.replace([token], [grammar.quoted(token.spelling)])
        elif token.keyword in ("true", "false"):
            before = [at(tokens, position - back).keyword for back in (2, 1)]
            if before[1] == "is" or before in (["is", "not"], ["distinct", "from"]):
                message = f"On SQLite a caller could redefine the {token.text} after IS."
                raise CallError("invalid_arguments", message, "Write 1 or 0 there.")
            editor.replace([token], ["1" if token.keyword == "true" else "0"])


def _relation(use: TableUse, restrictions: Restrictions) -> Relation:
    if relation := next(restrictions.names.candidates(use.parts), None):
        return relation
    name = ".".join(use.names)
    hint = did_you_mean(name, (each.label for each in restrictions.schema.listed))
    raise CallError("invalid_arguments", f'It reads "{name}", and there is no such table.', hint)


def _compared_with(placeholder: Token, outline: Outline) -> Token | None:
    """The column or number in `x = :claim`, `:claim = x`, `x BETWEEN 0 AND :claim` or `x IN (..., :claim)`."""
    tokens = outline.tokens
    position = tokens.index(placeholder)
    if at(tokens, position - 1).keyword == "and" and at(tokens, position - 3).keyword == "between":
        return at(tokens, position - 4)
    if at(tokens, position - 1).keyword in OPERATORS | {"between"}:
        return tokens[position - 2]
    if at(tokens, position + 1).keyword in OPERATORS:
        position += 2
        while at(tokens, position + 1).keyword == ".":
            position += 2
        return at(tokens, position)
    opener = next((n for n, token in enumerate(tokens) if placeholder in token.inside), position)
    if at(tokens, opener - 1).keyword == "in":
        return at(tokens, opener - (3 if at(tokens, opener - 2).keyword == "not" else 2))
    return None


def _kind(other: Token | None, relations: Sequence[Relation], restrictions: Restrictions) -> str:
    if other is None or other.kind == "number":
        return "number" if other else ""
    kinds = {column.kind for relation in relations if (column := restrictions.names.column(relation, other))}
    return _KINDS.get(kinds.pop(), "") if len(kinds) == 1 else ""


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
    if kind == "integer" or (kind == "number" and isinstance(value, str)):
        if not _INTEGER.fullmatch(str(value)):
            raise ValueError
        return int(value)
    # MySQL makes a number of a text where it needs one, so text is the safe choice where the type is not known.
    return str(value) if kind in ("text", "uuid", "any") and not isinstance(value, bool) else value
