"""Whether a rule could fail on a row. It runs on hidden ones too, so it counts as able to unless it is plainly not."""

from collections.abc import Iterable, Iterator, Sequence

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.routines import Use
from spanway_adapters.sql.guard.tokens import at, split
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.terms import OPERATORS

_TOTAL_FUNCTIONS = words("cast coalesce ifnull lower upper trim length concat now count min max any all some")
_TOTAL_WORDS = words("""
    select distinct from inner left join on using where union all as exists in between like ilike is null true false
    and or not case when then else end current_date current_timestamp""")
_TOTAL_SYMBOLS = OPERATORS | words("( ) [ ] , . :: <=> ||")
_ALSO_TOTAL = {"postgres": words("-> ->> && @> <@"), "sqlite": words("+ - * / %")}


def may_fail(outline: Outline, tables: Sequence[Relation], functions: Iterable[Use], dialect: str) -> bool:
    """By what it is written with. A comparison of different types is for `Inference` to find."""
    tokens, symbols = outline.tokens, _TOTAL_SYMBOLS | _ALSO_TOTAL.get(dialect, frozenset())
    names = {loosely(column.name) for table in tables for column in table.columns}
    names |= {loosely(each.name) for each in (*outline.declarations, *tables) if each}
    types = {token for _, to in _casts(outline) for token in to}
    for position, token in enumerate(tokens):
        if token.kind == "symbol":
            is_total = token.keyword in symbols or (at(tokens, position - 1).keyword, token.keyword) == ("select", "*")
        elif at(tokens, position + 1).keyword == "(":
            is_total = token.keyword in _TOTAL_FUNCTIONS | _TOTAL_WORDS
        else:
            is_total = not token.name or token.keyword in _TOTAL_WORDS or loosely(token.name) in names
        # A column may be named like a word of `AT TIME ZONE` or `SIMILAR TO`.
        if token.keyword in ("zone", "similar") and at(tokens, position + 1).kind != "symbol":
            return True
        if not (is_total or token in types) or (dialect == "duckdb" and token.keyword == "using"):
            return True
    return casts_or_divides(outline) or not all(each.builtin for each in functions)


def casts_or_divides(outline: Outline) -> bool:
    return any(token.keyword == "/" for token in outline.tokens) or any(
        any(token.name or token.kind == "symbol" for token in value)
        and [token.name for token in to] not in (["text"], ["varchar"])
        for value, to in _casts(outline)
    )


def _casts(outline: Outline) -> Iterator[tuple[Tokens, Tokens]]:
    """Each value, or at least its end, with the type that it is cast to."""
    tokens = outline.tokens
    for position, token in enumerate(tokens):
        if token.keyword == "::":
            is_array = at(tokens, position + 2).keyword in ("[", "array")
            yield tokens[position - 1 : position], tokens[position + 1 : position + 2 + is_array]
    for call in outline.calls:
        if call.parts[-1].name == "cast":
            halves = split(call.arguments.inside, "as")
            yield halves[0], halves[-1]
