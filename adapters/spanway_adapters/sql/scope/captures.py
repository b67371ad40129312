"""SQLite looks up the words of a view among the names of the query around it, so a caller could redefine one.

That holds for TRUE and FALSE, and for a "string" in double quotes.
"""

from collections.abc import Collection, Iterable

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline
from spanway_adapters.sql.guard.tokens import split
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.constants import TRUTHS
from spanway_adapters.sql.scope.lineage import Lineage

_BEFORE_A_VALUE = words("all and distinct from is not or")


def check_aliases(outline: Outline, truths: Collection[int]) -> None:
    """`truths` are the places of the strings that spell TRUE or FALSE, since a string can be an alias too."""
    for item in (item for block in outline.blocks for item in split(block.clauses.get("select", ())) if len(item) > 1):
        before, last = item[-2:]
        is_value = before.keyword in _BEFORE_A_VALUE or (before.kind == "symbol" and before.keyword != "(")
        if (last.name in TRUTHS or last.index in truths) and not is_value:
            raise CallError("denied", "Under this policy no result can be named true or false.", "Use another alias.")


def check_views(relations: Iterable[Relation], lineage: Lineage) -> None:
    for view in (each for relation in relations for each in (relation, *lineage.sources(relation))):
        if view.quotes_strings:
            message = "A view that the policy relies on has a string in double quotes, which a caller could redefine."
            raise CallError("denied", message, "The operator can write it in single quotes.")
