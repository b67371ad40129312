"""SQLite reports a column's formula and its collation only in the text that created its table."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import SQLITE
from spanway_adapters.sql.guard.tokens import Token, lower, nest, scan, split, tokenize, walk


@dataclass
class Declaration:
    formula: str | None = None
    collation: str = ""
    collated_in_key: bool = False


def declarations(create_table: str) -> dict[str, Declaration]:
    """By the name of their column, in lower case. Empty if the text cannot be read."""
    try:
        shape, literals = scan(create_table, SQLITE)
        tokens = tokenize(shape, SQLITE)
        body = next((token.inside for token in nest(tokens) if token.keyword == "("), [])
    except CallError:
        return {}
    found: dict[str, Declaration] = defaultdict(Declaration)
    for definition in split(body):
        for word, following in pairwise(definition):
            if (word.keyword, following.keyword) == ("as", "("):
                inside = (token for token in tokens if following.index < token.index < following.last)
                found[lower(definition[0].spelling)].formula = "".join(
                    each.gap + literals.get(each.index, each.text) for each in inside
                )
            elif word.keyword == "collate":
                found[lower(definition[0].spelling)].collation = (
                    following.name or literals[following.index][1:-1].lower()
                )
            elif (word.keyword, following.keyword) == ("key", "("):
                for name in _collated(following):
                    found[name].collated_in_key = True
    return found


def _collated(key: Token) -> Iterator[str]:
    """Every word in those parts of a key that name a collation, since a column may stand in brackets or quotes."""
    for part in split(key.inside):
        if any(token.keyword == "collate" for token in walk(part)):
            yield from (lower(token.spelling) for token in walk(part))
