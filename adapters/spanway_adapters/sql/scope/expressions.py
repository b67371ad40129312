"""Cuts an expression at its operators, for those who need more of it than its terms."""

from collections.abc import Collection, Iterator

from spanway_adapters.sql.guard.ambiguities import JOIN_KINDS
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Tokens
from spanway_adapters.sql.guard.tokens import CLOSERS, Token, at, split

_ENDS_AN_ON = JOIN_KINDS | words("join straight_join using ,")
# A name at the end of a result column is its alias, unless it is part of the expression.
ENDS_A_VALUE = words("end null true false unknown isnull notnull")
_WANTS_A_VALUE = words("""
    and or xor not is like ilike glob regexp rlike match to escape between in div mod collate from over zone binary""")
_BEFORE_A_STRING = words("date time timestamp timestamptz interval x b n")
_ENDS_A_TYPE = words("precision varying zone array")
_UNITS = words("microsecond millisecond second minute hour day week month quarter year")


def folded(tokens: Tokens) -> list[Token]:
    """With each CASE made one token that holds the rest, as a bracket does."""
    opened = [Token("", "", "", -1, -1)]
    for token in tokens:
        if token.keyword == "case" and token.kind == "word":
            opened[-1].inside.append(case := Token("symbol", token.text, "", token.index, token.last, keyword="case"))
            opened.append(case)
        elif token.keyword == "end" and len(opened) > 1:
            opened.pop()
        else:
            opened[-1].inside.append(token)
    return opened[0].inside


def cut(tokens: Tokens, operators: Collection[str]) -> tuple[list[Tokens], list[str]]:
    """The operands, and the operators between them. The AND of a BETWEEN counts only where BETWEEN does."""
    operands: list[list[Token]] = [[]]
    found, betweens = [], 0
    for position, token in enumerate(tokens):
        word = "between" if token.keyword == "and" and betweens else token.keyword
        betweens += (token.keyword == "between") - (word != token.keyword)
        is_function = token.kind == "word" and not position and at(tokens, 1).keyword == "("
        if word in operators and not is_function:
            operands.append([])
            found.append(word)
        else:
            operands[-1].append(token)
    return list(operands), found


def without_alias(item: Tokens) -> Tokens:
    """The value of a result column."""
    item = item[at(item, 0).keyword in ("distinct", "all") :]
    return split(item, "as")[0]


def lacks_alias(item: Tokens) -> bool:
    last, before = item[-1], at(item, len(item) - 2)
    starred = item[0].keyword == "*" or (at(item, 2).text == "*" and at(item, 1).keyword == ".")
    if starred or any(token.keyword in (":", "as", "columns") for token in item):
        return False
    is_bare_end = last.keyword == "end" and all(token.keyword != "case" for token in item)
    if last.kind in ("symbol", "number", "placeholder") or (last.keyword in ENDS_A_VALUE and not is_bare_end):
        return True
    if before.kind == "symbol" and before.keyword not in CLOSERS:
        return True
    if last.kind == "string" and (before.keyword in _BEFORE_A_STRING or before.text.startswith("_")):
        return True
    if last.keyword in _ENDS_A_TYPE and any(token.keyword == "::" for token in item):
        return True
    is_unit = last.keyword.rpartition("_")[2].removesuffix("s") in _UNITS
    return before.keyword in _WANTS_A_VALUE or (is_unit and any(token.keyword == "interval" for token in item))


def is_query(group: Token) -> bool:
    first = at(group.inside, 0).keyword
    return first in ("select", "with") or (first == "(" and any(each.keyword == "union" for each in group.inside))


def join_conditions(clause: Tokens) -> Iterator[Tokens]:
    """What follows each ON of a FROM list."""
    for rest in split(clause, "on")[1:]:
        ends = (n for n, token in enumerate(rest) if token.keyword in _ENDS_AN_ON and not _is_call(rest, n))
        yield rest[: next(ends, len(rest))]


def _is_call(tokens: Tokens, position: int) -> bool:
    return tokens[position].keyword in ("left", "right") and at(tokens, position + 1).keyword == "("
