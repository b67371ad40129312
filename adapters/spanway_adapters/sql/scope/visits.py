"""Refuses a write whose outcome could depend on the order in which it visits rows.

The engine picks that order with statistics of hidden rows, and it may be the order of an index on a masked column.
"""

import re

from spanway.errors import CallError
from spanway_adapters.sql.guard.outline import Block, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import split, walk
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.names import loosely, mentions
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.standins import ROW_IDS

# Functions and defaults whose values tell which row came first.
_COUNTS_CALLS = re.compile(
    r"\(?(rand|uuid(?!_to)|sys_guid|sysdate|clock_timestamp|timeofday|rownum|nextval|identity|auto_increment)"
)


def check_visits(rewrite: Rewrite, block: Block, target: TableUse) -> None:
    restrictions, relation = rewrite.restrictions, rewrite.relations[target]
    withheld = restrictions.on(relation)
    if not (withheld.rules or restrictions.telling_indexes(relation) or withheld.masked & set(relation.primary_key)):
        return
    if rewrite.stand_ins.narrowing(target).by_key(restrictions.readable_key(relation), "="):
        return
    if "limit" in block.clauses:
        raise _refusal(relation, "use LIMIT")
    for call in rewrite.outline.calls:
        if _COUNTS_CALLS.match(name := call.parts[-1].name):
            raise _refusal(relation, f"use {name.upper()}")
    for assignment in filter(None, split(block.clauses.get("set", ()))):
        columns, *_ = split(assignment, "=")
        _check_assignment(rewrite, relation, list(walk(columns)), list(walk(assignment[len(columns) + 1 :])))


def _check_assignment(rewrite: Rewrite, relation: Relation, targets: Tokens, value: Tokens) -> None:
    if not any(token.name and token.keyword not in ("null", "true", "false") for token in value):
        return  # Rows that all get one constant clash in any order, or in none.
    names = {loosely(token.name) for token in targets}
    unknown = bool(names & ROW_IDS) or any(token.kind == "string" for token in targets)
    unique = _unique_texts(rewrite, relation)
    for column in relation.columns:
        if unknown or loosely(column.name) in names:
            if any(not text or mentions(text, column.name) for text in unique):
                raise _refusal(relation, f"compute {column.name}, which is part of a unique key")
            if any(token.keyword == "default" for token in value) and _COUNTS_CALLS.match(column.default or ""):
                raise _refusal(relation, f"use the default of {column.name}")
    # SQLite's sub-selects see the rows that the statement has changed so far.
    own = (use.parts[0] for use, read in rewrite.relations.items() if read is relation)
    if rewrite.grammar.dialect == "sqlite" and not set(value).isdisjoint(own):
        raise _refusal(relation, "compute a value from other rows of that table")


def _unique_texts(rewrite: Rewrite, relation: Relation) -> list[str]:
    texts = [text for each in rewrite.restrictions.kin(relation) for text in (*each.primary_key, *each.unique_texts)]
    computed = [each for each in relation.columns if each.generated and any(mentions(one, each.name) for one in texts)]
    return texts + [column.default or "" for column in computed]


def _refusal(relation: Relation, what: str) -> CallError:
    message = f"Under this policy a write to several rows of {relation.label} cannot {what}."
    return CallError("denied", message, "Find the rows with a query, and write to each by its primary key.")
