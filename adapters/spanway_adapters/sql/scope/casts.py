"""On PostgreSQL each table is a type too, so `NULL::payroll` would tell that it exists and what its columns are."""

from collections.abc import Iterator

from spanway.errors import CallError, did_you_mean
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import CLOSERS, Token, at, dotted, split
from spanway_adapters.sql.guard.vocabulary import LOOKUP_TYPES, TYPES
from spanway_adapters.sql.scope.restrictions import Restrictions

# Syntax that can stand before a string. PostgreSQL reserves the first kind, and the others can name a table too.
_RESERVED = words("""
    all and asymmetric between both case default distinct else for from having in leading limit not offset on or placing
    returning select symmetric then to trailing variadic when where""")
_ALWAYS_TYPES = words("character dec decimal float int integer bigint smallint real boolean nchar national")
_INFIXES = words("escape passing path range similar uescape value")
_PREFIXES = words("b n x")
_PHRASES = {
    *((word, "by") for word in ("group", "order", "partition")),
    *((word, kind) for word in ("xmlparse", "xmlserialize") for kind in ("content", "document")),
    ("time", "zone"),
}


def check_types(outline: Outline, restrictions: Restrictions) -> None:
    # A member that is no column is tried as a cast, and an array's type is its element's with _ in front.
    types = restrictions.schema.types
    members = [
        each
        for each in outline.possible_calls
        if each.name in LOOKUP_TYPES or each.name.startswith("_") or types.get(each.name) is False
    ]
    columns = {column.name for relation in (restrictions.relations if members else ()) for column in relation.columns}
    named = [*_types(outline), *_literal_types(outline.tokens, restrictions)]
    for parts in filter(None, [*named, *([each] for each in members if each.name not in columns)]):
        name = ".".join(part.name for part in parts)
        if not types.get(name) and not (name in TYPES and _names_no_table(parts[0], restrictions)):
            shown = {column.type for relation in restrictions.relations for column in relation.columns}
            known = (each for each in types if types[each] and (each in shown or f"pg_catalog.{each}" in types))
            hint = did_you_mean(name, known, "No type that leads to a table can be used.")
            hint += " If you meant a column, write its name without the table's." if parts[0] in members else ""
            raise CallError("invalid_arguments", f'No type "{name}" under this policy.', hint)


def _names_no_table(token: Token, restrictions: Restrictions) -> bool:
    """For a word that may be syntax here, or may name a table's type."""
    if token.keyword in _ALWAYS_TYPES:
        return True
    namesakes = (relation for relation in restrictions.schema.relations.values() if relation.name == token.name)
    return token.kind == "word" and all(map(restrictions.shows, namesakes))


def _literal_types(tokens: Tokens, restrictions: Restrictions) -> Iterator[Tokens]:
    """The names before a string, as in `date '2020-01-01'` and `numeric(3) '1'`."""
    names_before = {token.last: position - 1 for position, token in enumerate(tokens) if token.keyword == "("}
    for position in (position for position, token in enumerate(tokens) if token.kind == "string"):
        position = names_before.get(at(tokens, position - 1).index, position - 1)
        if at(tokens, position).name and not _is_syntax(tokens, position, restrictions):
            yield dotted(tokens, position - 2 if at(tokens, position - 1).keyword == "." else position)


def _is_syntax(tokens: Tokens, position: int, restrictions: Restrictions) -> bool:
    word, previous = tokens[position], at(tokens, position - 1)
    opener = at(tokens, position - 2) if previous.keyword == "(" else previous
    is_operator = (word.keyword, at(tokens, position + 1).keyword) == ("operator", "(")
    if word.keyword in _RESERVED or (opener.keyword, word.keyword) in _PHRASES or is_operator:
        return True
    is_open_symbol = previous.kind == "symbol" and previous.keyword not in CLOSERS.values()
    follows_a_value = not is_open_symbol and previous.keyword not in _RESERVED - {"not"}
    if follows_a_value and word.keyword in ("like", "ilike"):
        return True
    may_be = word.keyword in _PREFIXES or (follows_a_value and word.keyword in _INFIXES)
    return may_be and _names_no_table(word, restrictions)


def _types(outline: Outline) -> Iterator[Tokens]:
    tokens = outline.tokens
    yield from (dotted(tokens, position + 1) for position, token in enumerate(tokens) if token.keyword == "::")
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
        if at(column, 1).keyword != "for" and [token.keyword for token in column[:2]] != ["nested", "path"]:
            yield dotted(column, 1)
