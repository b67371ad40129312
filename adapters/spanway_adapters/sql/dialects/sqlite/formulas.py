"""SQLite reports the formula of a generated column only in the text that created its table."""

from itertools import pairwise

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import SQLITE
from spanway_adapters.sql.guard.tokens import nest, scan, split, tokenize


def formulas(create_table: str) -> dict[str, str]:
    """By the name of their column. Empty if the text cannot be read."""
    try:
        shape, literals = scan(create_table, SQLITE)
        tokens = tokenize(shape, SQLITE)
        body = next((token.inside for token in nest(tokens) if token.keyword == "("), [])
    except CallError:
        return {}
    found = {}
    for definition in split(body):
        for word, group in pairwise(definition):
            if (word.keyword, group.keyword) == ("as", "("):
                inside = (token for token in tokens if group.index < token.index < group.last)
                found[definition[0].spelling] = "".join(
                    each.gap + literals.get(each.index, each.text) for each in inside
                )
    return found
