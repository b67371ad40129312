"""Whether a rule could fail on a row. It runs on hidden ones too, so it counts as able to unless it is plainly not."""

from collections.abc import Sequence
from itertools import pairwise

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline
from spanway_adapters.sql.guard.routines import Use
from spanway_adapters.sql.guard.tokens import at
from spanway_adapters.sql.scope.terms import OPERATORS

_TOTAL_FUNCTIONS = words("cast coalesce ifnull lower upper trim length concat now count min max any all some")
_BEFORE_BRACKETS = words("select distinct from join on using where having union as exists in and or not when then else")
_TOTAL_SYMBOLS = OPERATORS | words("( ) [ ] , . :: <=> ||")
_ALSO_TOTAL = {"postgres": words("-> ->> && @> <@"), "sqlite": words("+ - * / %")}


def may_fail(outline: Outline, functions: Sequence[Use], dialect: str, converts: bool) -> bool:
    """`converts` says that it may compare values of different types, for which DuckDB casts one."""
    tokens, symbols = outline.tokens, _TOTAL_SYMBOLS | _ALSO_TOTAL.get(dialect, frozenset())
    operators = {
        token.keyword
        for position, token in enumerate(tokens)
        if token.kind == "symbol" and (at(tokens, position - 1).keyword, token.keyword) != ("select", "*")
    }
    called = {token.name for token, following in pairwise(tokens) if token.name and following.keyword == "("}
    return (
        not operators <= symbols
        or not called <= _TOTAL_FUNCTIONS | _BEFORE_BRACKETS
        or not all(each.builtin for each in functions)
        or casts_or_divides(outline)
        or (dialect == "duckdb" and (converts or any(token.keyword == "using" for token in tokens)))
    )


def casts_or_divides(outline: Outline) -> bool:
    tokens = outline.tokens
    casts = [(tokens[n - 1], at(tokens, n + 1)) for n, token in enumerate(tokens) if token.keyword == "::"]
    inside = [call.arguments.inside for call in outline.calls if call.parts[-1].name == "cast"]
    casts += [(each[0], each[-1]) for each in inside if each]
    return any(token.keyword == "/" for token in tokens) or any(
        (value.name or value.kind == "symbol") and to.name not in ("text", "varchar") for value, to in casts
    )
