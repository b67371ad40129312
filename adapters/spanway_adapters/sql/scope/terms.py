"""Cuts a condition into its parts."""

from collections.abc import Iterator

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Tokens
from spanway_adapters.sql.guard.tokens import at, dotted

OPERATORS = words("= == <> != < <= > >=")
INEQUALITIES = words("< <= > >= between")


def terms(tokens: Tokens, connectives: frozenset[str] = frozenset({"and"})) -> Iterator[Tokens]:
    """The parts of a condition between its ANDs, each of which a row must meet; or between other connectives."""
    keywords = {token.keyword for token in tokens}
    if len(tokens) == 1 and "(" in keywords and at(tokens[0].inside, 0).keyword not in ("select", "with", "from"):
        yield from terms(tokens[0].inside, connectives)
        return
    cuts, cases, betweens = [-1], 0, 0
    for position, token in enumerate(tokens):
        cases += (token.keyword == "case") - (token.keyword == "end" and cases > 0)
        if not cases and token.keyword in ("between", "and") and (betweens or token.keyword == "between"):
            betweens += 1 if token.keyword == "between" else -1
        elif not cases and token.keyword in connectives:
            cuts.append(position)
    if len(cuts) == 1 or keywords & {"or", "xor", "||"} - connectives:
        yield tokens
        return
    for start, end in zip(cuts, [*cuts[1:], len(tokens)], strict=True):
        yield from terms(tokens[start + 1 : end], connectives)


def lone_name(tokens: Tokens) -> Tokens:
    """The parts of a name such as `table.column`, if there is nothing beside it."""
    parts = dotted(tokens)
    return parts if 2 * len(parts) - 1 == len(tokens) else ()
