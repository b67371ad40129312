"""Refuses the ways to governed data that do not pass through a table's name: functions, variables and types."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from spanway.errors import CallError, did_you_mean
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.routines import Use
from spanway_adapters.sql.guard.tokens import Token, at, dotted, split
from spanway_adapters.sql.guard.vocabulary import LOOKUP_TYPES, SYNTAX
from spanway_adapters.sql.scope.restrictions import Restrictions

_BEFORE_STRINGS = SYNTAX | words("similar uescape path version b x n")
_RESERVED = words("and case else from in like or select then when where")


def check_detours(outline: Outline, functions: Iterable[Use], restrictions: Restrictions) -> None:
    for function in functions:
        if not restrictions.admits(function):
            message = f"{function} could show data that the policy withholds."
            raise CallError("denied", message, "Do without it, or ask the operator to list it under trusted.")
    dialect = restrictions.guard.grammar.dialect
    if outline.reports:
        message = f"{outline.reports[0].keyword.upper()} cannot start a query under this policy."
        raise CallError("denied", message, "Write a SELECT, or use describe_table.")
    if dialect == "mysql" and any(token.keyword == "@@" for token in outline.tokens):
        raise CallError("denied", "The policy closes the server's variables.")
    if ("rows", "examined") in pairwise(token.keyword for token in outline.tokens):
        raise CallError("denied", "ROWS EXAMINED counts hidden rows too.", "Use LIMIT alone.")
    if name := restrictions.table_called(outline):
        hint = "Name a table without brackets, or ask the operator to list it under trusted."
        raise CallError("denied", f"Under this policy {name}() cannot stand for a table.", hint)
    if dialect == "postgres":
        _check_types(outline, restrictions)


def _check_types(outline: Outline, restrictions: Restrictions) -> None:
    """Each table is a type too, so `NULL::payroll` would tell that it exists and what its columns are."""
    # A member that is no column is tried as a cast, and an array's type is its element's with _ in front.
    types = restrictions.schema.types
    members = [
        each
        for each in outline.possible_calls
        if each.name in LOOKUP_TYPES or each.name.startswith("_") or types.get(each.name) is False
    ]
    columns = {column.name for relation in (restrictions.relations if members else ()) for column in relation.columns}
    for parts in filter(None, [*_types(outline), *([each] for each in members if each.name not in columns)]):
        name = ".".join(part.name for part in parts)
        if not types.get(name) and not (len(parts) == 1 and _is_syntax(parts[0], restrictions)):
            hint = did_you_mean(name, filter(types.get, types), "No type that leads to a table can be used.")
            raise CallError("invalid_arguments", f'No type "{name}" under this policy.', hint)


def _is_syntax(token: Token, restrictions: Restrictions) -> bool:
    """Some of these words, such as DOCUMENT, can name a table too."""
    if token.kind != "word" or token.name not in _BEFORE_STRINGS:
        return False
    namesakes = (relation for relation in restrictions.schema.relations.values() if relation.name == token.name)
    return token.name in _RESERVED or all(map(restrictions.shows, namesakes))


def _types(outline: Outline) -> Iterator[Tokens]:
    tokens = outline.tokens
    for position, token in enumerate(tokens):
        if token.keyword == "::":
            yield dotted(tokens, position + 1)
        elif token.name and at(tokens, position + 1).kind == "string" and at(tokens, position - 1).keyword != "time":
            yield dotted(tokens, position - 2 if at(tokens, position - 1).keyword == "." else position)
    for group in outline.column_lists:
        yield from _defined(group.inside)
    for call in outline.calls:
        inside, name = call.arguments.inside, call.parts[-1].name
        if name == "columns":
            yield from _defined(inside)
        for position, token in enumerate(inside):
            if token.keyword == "returning" or (token.keyword == "as" and name in ("cast", "treat", "xmlserialize")):
                yield dotted(inside, position + 1)
            elif token.keyword == "columns" and name == "xmltable":
                yield from _defined(inside[position + 1 :])


def _defined(columns: Tokens) -> Iterator[Tokens]:
    for column in split(columns):
        yield dotted(column, 1)
