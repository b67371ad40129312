"""Keeps the outcome of a write from depending on the order in which it visits rows.

The engine picks that order with statistics of hidden rows, and it may be the order of an index on a masked column.
"""

import re

from spanway.errors import CallError
from spanway_adapters.sql.guard.outline import Block, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import walk
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.scope.names import loosely, may_read, mentions
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.ripples import altered, assignments, cascaded, fed
from spanway_adapters.sql.scope.standins import ROW_IDS

# Functions and defaults whose values tell which row came first.
_COUNTS_CALLS = re.compile(
    r"\b(rand|uuid(?!_to)|sys_guid|sysdate|clock_timestamp|timeofday|rownum|next.?val|identity|auto_increment)", re.I
)


def check_visits(rewrite: Rewrite, block: Block, target: TableUse) -> bool:
    """Refuses what would show that order. True if the rows must be picked before the first of them is changed."""
    restrictions, relation = rewrite.restrictions, rewrite.relations[target]
    withheld = restrictions.on(relation)
    if not (withheld.rules or restrictions.telling_indexes(relation) or withheld.masked & set(relation.primary_key)):
        return False
    if rewrite.fence.chains_assignments and _has_any_sub_select(rewrite, relation):
        _check_chains(rewrite, relation)
    if rewrite.stand_ins.narrowing(target).by_key(restrictions.readable_key(relation), "="):
        return False
    if "limit" in block.clauses:
        raise refusal(relation, "use LIMIT")
    if rewrite.fence.moves_rows and cascaded(rewrite, relation):
        raise refusal(relation, "cascade by a foreign key")
    for call in rewrite.outline.calls:
        if _COUNTS_CALLS.match(name := call.parts[-1].name):
            raise refusal(relation, f"use {name.upper()}")
    for targets, value in assignments(rewrite.outline):
        _check_assignment(rewrite, relation, targets, value)
    unsteady = _unsteady(rewrite, target)
    values = set(walk(block.clauses.get("set", ())))
    if unsteady and any(use.parts[0] in values for use in rewrite.outline.tables if use.cte or use in unsteady):
        raise refusal(relation, "compute a value from rows that it may change")
    return bool(unsteady)


def _has_any_sub_select(rewrite: Rewrite, relation: Relation) -> bool:
    return len(rewrite.outline.blocks) > 1 or any(len(rule.outline.blocks) > 1 for rule in rewrite.rules(relation))


def _check_chains(rewrite: Rewrite, relation: Relation) -> None:
    """Refuses a value that reads a column after it is set, directly or through a formula."""
    earlier: set[str] = set()
    for targets, value in assignments(rewrite.outline):
        named = {loosely(token.name) for token in value}
        if any(token.keyword == "default" for token in value):
            defaults = [column.default for column in _among(relation, targets) if "`" in (column.default or "")]
            named |= {loosely(name) for name in earlier for text in defaults if may_read(text, name, relation)}
        for name in sorted(earlier | {column.name for column in fed(relation, earlier)}):
            if loosely(name) in named:
                message = f"Under this policy it is open whether a later assignment sees the old or the new {name}."
                raise CallError("denied", message, f"Put the assignments that read {name} first, or send two updates.")
        earlier |= {column.name for column in _among(relation, targets)}


def _among(relation: Relation, targets: Tokens) -> list[Column]:
    """The columns that an assignment may set."""
    names = {loosely(token.name) for token in targets}
    return [column for column in relation.columns if names & ROW_IDS or loosely(column.name) in names]


def _unsteady(rewrite: Rewrite, target: TableUse) -> list[TableUse]:
    """The tables that a sub-select might read half changed."""
    if not rewrite.fence.reads_own_changes:
        return []
    restrictions, written = rewrite.restrictions, rewrite.relations[target]
    changing = altered(rewrite, written)
    # Any other UPDATE of what a rule reads has been refused.
    rules_count = rewrite.outline.verb == "delete" or restrictions.trusts(written.labels)

    def is_unsteady(relation: Relation) -> bool:
        through = [read for rule in rewrite.rules(relation) for read in rule.reads.values() if rules_count]
        return any(
            each in changing or restrictions.lineage.may_draw_on(each, changing) for each in (relation, *through)
        )

    return [use for use, relation in rewrite.relations.items() if use is not target and is_unsteady(relation)]


def _check_assignment(rewrite: Rewrite, relation: Relation, targets: Tokens, value: Tokens) -> None:
    if not any(token.name and token.keyword not in ("null", "true", "false") for token in value):
        return  # Rows that all get one constant clash in any order, or in none.
    unique = _unique_texts(rewrite, relation)
    for column in _among(relation, targets):
        if any(not text or mentions(text, column.name) for text in unique):
            raise refusal(relation, f"compute {column.name}, which a unique key may depend on")
        if any(token.keyword == "default" for token in value) and _COUNTS_CALLS.search(column.default or ""):
            raise refusal(relation, f"use the default of {column.name}")


def _unique_texts(rewrite: Rewrite, relation: Relation) -> list[str]:
    """SQL that names whatever a unique key depends on, through any number of formulas."""
    texts = [
        text for each in rewrite.restrictions.lineage.kin(relation) for text in (*each.primary_key, *each.unique_texts)
    ]
    formulas = {each.name: each.default or "" for each in relation.columns if each.generated}
    for text in texts:
        texts += [formulas.pop(name) for name in list(formulas) if mentions(text, name)]
    return texts


def refusal(relation: Relation, what: str) -> CallError:
    message = f"Under this policy a write to several rows of {relation.label} cannot {what}."
    return CallError("denied", message, "Find the rows with a query, and write to each by its primary key.")
