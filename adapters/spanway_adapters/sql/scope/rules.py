"""Turns a row rule into SQL that means the same wherever it is put, with the caller's claims as bound values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spanway.errors import CallError, did_you_mean
from spanway_adapters.sql.guard.grammars import Grammar, words
from spanway_adapters.sql.guard.outline import Outline, TableUse, Tokens
from spanway_adapters.sql.guard.template import Editor, Part, Slot, Values
from spanway_adapters.sql.guard.tokens import NOTHING, Token, at, dotted, scan
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.comparisons import OPERATORS
from spanway_adapters.sql.scope.restrictions import Restrictions

_DECIMAL = re.compile(r"-?[0-9]{1,38}\.[0-9]{1,38}")
_INTEGER = re.compile(r"-?[0-9]{1,38}")
_KINDS = {"integer": "integer", "decimal": "number", "float": "number", "text": "text", "enum": "text", "uuid": "uuid"}
_CAST_KINDS = {
    **dict.fromkeys(words("int integer bigint smallint signed unsigned"), "integer"),
    **dict.fromkeys(words("decimal numeric real double float"), "number"),
    **dict.fromkeys(words("char varchar text"), "text"),
}
_INEQUALITIES = words("< <= > >= <> != between")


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
        other, operator = _compared_with(placeholder, outline)
        kind = _cast_kind(placeholder, outline)
        kind = kind if kind is not None else _kind(other, [relation, *reads.values()], restrictions)
        dialect = restrictions.guard.grammar.dialect
        if kind is None and dialect in ("sqlite", "mysql") and operator in _INEQUALITIES:
            message = f"The type of {placeholder.text} is not known, and a claim of another type could match every row."
            hint = f"Compare it with a column, or write cast({placeholder.text} as decimal) or as char."
            raise CallError("invalid_arguments", message, hint)
        kind = kind or ("any" if dialect == "mysql" else "")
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


def _compared_with(placeholder: Token, outline: Outline) -> tuple[Token, str]:
    """The other side and the operator of `x = :claim`, `:claim = x`, `x BETWEEN 0 AND :claim`, `x IN (.., :claim)`."""
    tokens = outline.tokens
    position = tokens.index(placeholder)
    before, after = at(tokens, position - 1).keyword, at(tokens, position + 1).keyword
    if before == "between" or (before == "and" and _ends_between(placeholder, outline)):
        position = max(n for n in range(position) if tokens[n].keyword == "between")
        return at(tokens, position - (2 if at(tokens, position - 1).keyword == "not" else 1)), "between"
    if before in OPERATORS:
        return tokens[position - 2], before
    if after in OPERATORS | {"between"}:
        return (dotted(tokens, position + 2) or [at(tokens, position + 2)])[-1], after
    opener = next((n for n, token in enumerate(tokens) if placeholder in token.inside), position)
    if at(tokens, opener - 1).keyword == "in" and before in ("in", "(", ","):
        negated = at(tokens, opener - 2).keyword == "not"
        return at(tokens, opener - 2 - negated), "<>" if negated else "="
    return NOTHING, ""


def _ends_between(placeholder: Token, outline: Outline) -> bool:
    level = next((token.inside for token in outline.tokens if placeholder in token.inside), outline.top)
    earlier = [token.keyword for token in level[: level.index(placeholder) - 1] if token.keyword in ("and", "between")]
    return earlier[-1:] == ["between"]


def _cast_kind(placeholder: Token, outline: Outline) -> str | None:
    """That of `cast(:claim as type)`."""
    position = outline.tokens.index(placeholder)
    if at(outline.tokens, position + 1).keyword != "as":
        return None
    return _CAST_KINDS.get(at(outline.tokens, position + 2).name)


def _kind(other: Token, relations: Sequence[Relation], restrictions: Restrictions) -> str | None:
    """None if nothing tells, and empty for a column whose type the engine gives to the claim by itself."""
    if other.kind == "number":
        return "number"
    kinds = {column.kind for relation in relations if (column := restrictions.names.column(relation, other))}
    typed = {_KINDS.get(kind, "") for kind in kinds}
    return typed.pop() if len(typed) == 1 else None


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
