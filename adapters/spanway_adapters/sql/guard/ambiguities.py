"""Words that are syntax in one place and a name, or other syntax, in another."""

from itertools import pairwise

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Tokens
from spanway_adapters.sql.guard.tokens import at

JOIN_KINDS = words("inner left right full cross natural asof positional semi anti")


def starts_clause(tokens: Tokens, position: int, current: str) -> bool:
    """Whether a word that can start a clause does so here."""
    before = [at(tokens, position - back).keyword for back in (3, 2, 1)]
    after = [at(tokens, position + ahead).keyword for ahead in (1, 2, 3)]
    match tokens[position].keyword:
        case "from":
            compares = before[1:] == ["is", "distinct"] or before == ["is", "not", "distinct"]
            return not compares and not (current == "from" and before[2] == "rows" and after[0] == "(")
        case "group" | "order":
            return after[0] == "by" and before[2] != "for"
        case "window":
            return after[1:] == ["as", "("]
        case "union":  # Also a type of DuckDB.
            return before[2] != "::" and before[1:] != ["::", "setof"]
        case "on":
            is_conflict = after[0] == "conflict" and (after[1] in ("(", "do") or after[1:] == ["on", "constraint"])
            return is_conflict or after[:2] == ["duplicate", "key"]
    return True


def is_nested_write(tokens: Tokens) -> bool:
    """Some of these words also name functions and columns."""
    if tokens[0].keyword == "truncate":
        return bool(at(tokens, 1).name)
    if tokens[0].keyword in ("update", "copy"):
        return any(token.keyword in ("set", "to") for token in tokens)
    return at(tokens, 1).keyword in ("into", "or") or (tokens[0].keyword, at(tokens, 1).keyword) == ("delete", "from")


def starts_phrase(tokens: Tokens) -> bool:
    """Whether a word that could be a table's alias is syntax here, as in OFFSET 5 or DuckDB's APPROX NEAREST."""
    word, following = at(tokens, 0).keyword, at(tokens, 1)
    counts = following.kind in ("number", "placeholder") or following.keyword in ("first", "next", "by")
    is_nearest = word in ("approx", "exact") and following.keyword == "nearest"
    return is_nearest or (word in ("offset", "fetch", "nearest") and counts)


def without_join_kind(tokens: Tokens) -> Tokens:
    while at(tokens, len(tokens) - 1).keyword in JOIN_KINDS | {"outer"}:
        tokens = tokens[:-1]
    return tokens


def nests_joins(tokens: Tokens) -> bool:
    """Whether two conditions follow each other in a FROM list."""
    marks = [token.keyword for token in tokens if token.keyword in ("on", "using", "join", "straight_join", ",")]
    return any({one, other} <= {"on", "using"} for one, other in pairwise(marks))
