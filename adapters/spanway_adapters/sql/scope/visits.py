"""Keeps the outcome of a write from depending on the order in which it visits rows.

The engine picks that order with statistics of hidden rows, and it may be the order of an index on a masked column.
"""

import re
from itertools import pairwise

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Block, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import Token, walk
from spanway_adapters.sql.schema import Column, Relation, mentions
from spanway_adapters.sql.scope.names import loosely, may_read
from spanway_adapters.sql.scope.plain import CONSTANTS
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.ripples import altered, assignments, cascaded, fed
from spanway_adapters.sql.scope.standins import ROW_IDS

# Functions and defaults whose values tell which row came first.
_COUNTS_CALLS = re.compile(
    r"\b(rand|uuid(?!_to)|sys_guid|sysdate|clock_timestamp|timeofday|rownum|next.?val|identity|auto_increment)", re.I
)
_MOST_QUICK_TOKENS = 500
_MOST_QUICK_NAMES = 50
_QUICK = words("= , . + - ( ) null true false default now current_timestamp current_date")
_PATTERNS = words("like ilike similar glob regexp rlike match")
_CALL = re.compile(r"[\w\"`]\(")
_STEADY_CALLS = re.compile(r"^'([^']|'')*'(::[\w ]+(\([\d,]+\))?)?$|\b(now|current_timestamp)\(\d?\)", re.IGNORECASE)
_INDEX = re.compile(r"( USING \w+ \(|CREATE [^(]*\(|\[)(?P<keys>[^()]+)[])](?P<rest>.*)", re.DOTALL)


class SeveralRowsError(CallError):
    def __init__(self, relation: Relation, what: str) -> None:
        message = f"Under this policy a write to several rows of {relation.label} cannot {what}."
        super().__init__("denied", message, "Find the rows with a query, and write to each by its primary key.")


def check_visits(rewrite: Rewrite, block: Block, target: TableUse) -> bool:
    """Refuses what would show that order. True if the rows must be picked before the first of them is changed."""
    restrictions, relation = rewrite.restrictions, rewrite.relations[target]
    withheld = restrictions.on(relation)
    if not (withheld.rules or restrictions.telling_indexes(relation) or withheld.masked & set(relation.primary_key)):
        return False
    if rewrite.fence.chains_assignments and _has_any_sub_select(rewrite, relation):
        _check_chains(rewrite, relation)
    if names_one_row(rewrite, target):
        return False
    if "limit" in block.clauses:
        raise SeveralRowsError(relation, "use LIMIT")
    if rewrite.fence.moves_rows and cascaded(rewrite, relation):
        raise SeveralRowsError(relation, "cascade by a foreign key")
    for call in rewrite.outline.calls:
        if _COUNTS_CALLS.match(name := call.parts[-1].name):
            raise SeveralRowsError(relation, f"use {name.upper()}")
    for word, group in pairwise(rewrite.outline.tokens):
        if word.keyword == "default" and any(map(_may_count, _among(relation, group.inside))):
            raise SeveralRowsError(relation, "use a default that the engine computes")
    for targets, value in assignments(rewrite.outline):
        _check_assignment(rewrite, relation, targets, value)
    unsteady = _unsteady(rewrite, target)
    values = set(walk(block.clauses.get("set", ())))
    if unsteady and any(use.parts[0] in values for use in rewrite.outline.tables if use.cte or use in unsteady):
        raise SeveralRowsError(relation, "compute a value from rows that it may change")
    return bool(unsteady)


def names_one_row(rewrite: Rewrite, target: TableUse) -> bool:
    key = rewrite.restrictions.readable_key(rewrite.relations[target])
    return bool(rewrite.stand_ins.narrowing(target).by_key(key, "="))


def is_quick(rewrite: Rewrite, block: Block, relation: Relation) -> bool:
    """Whether no row can take long. If one can fail and another stall, the reply tells which came first."""
    tokens = list(walk(block.clauses.get("set", ())))
    names = sum(bool(token.name) for token in walk(block.clauses["where"]))
    quick = _QUICK if rewrite.fence.long_numbers else _QUICK | {"*", "/"}
    return (
        len(tokens) <= _MOST_QUICK_TOKENS
        and names <= _MOST_QUICK_NAMES
        and "order" not in block.clauses
        and not has_sub_select(rewrite)
        and all(call.parts[-1].name == "now" for call in rewrite.outline.calls)
        and all(each.kind in CONSTANTS or each.keyword in quick or _is_column(each, relation) for each in tokens)
        and rewrite.comparisons.harmless(block.clauses["where"], block)
    )


def _is_column(token: Token, relation: Relation) -> bool:
    return bool(token.name and relation.column(token.name)) and token.keyword not in _PATTERNS


def may_follow_mask(rewrite: Rewrite, relation: Relation, by: Tokens | None = None) -> bool:
    """Whether the rule or a readable column can bring an index into play whose order follows a masked column.

    With `by`, only the columns that these tokens name count.
    """
    restrictions = rewrite.restrictions
    telling, masked = set(restrictions.telling_indexes(relation)), restrictions.masked(relation)
    usable = [each.name for each in relation.columns if each.name not in masked or "" in telling]
    if by is not None:
        named = {loosely(token.name) for token in by}
        usable = [name for name in usable if loosely(name) in named]
        usable += [column.name for column in fed(relation, usable)]
    return any(
        name and name in telling and (not text or any(mentions(text, each) for each in usable))
        for table in restrictions.lineage.kin(relation)
        for name, text in table.index_texts
    )


def has_sub_select(rewrite: Rewrite) -> bool:
    return any(block is not rewrite.outline.written for block in rewrite.outline.blocks)


def _has_any_sub_select(rewrite: Rewrite, relation: Relation) -> bool:
    return has_sub_select(rewrite) or any(len(rule.outline.blocks) > 1 for rule in rewrite.rules(relation))


def _check_chains(rewrite: Rewrite, relation: Relation) -> None:
    """Refuses a value that reads a column after it is set, directly or through a formula."""
    earlier: set[str] = set()
    for targets, value in assignments(rewrite.outline):
        named = {loosely(token.name) for token in value}
        if any(token.keyword == "default" for token in value):
            defaults = [column.default for column in _among(relation, targets) if column.reads_row]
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
    # Any other UPDATE that bears on the rule of a table that it reads has been refused.
    rules_count = rewrite.outline.verb == "delete" or restrictions.trusts(written)

    def is_unsteady(relation: Relation) -> bool:
        through = [read for rule in rewrite.rules(relation) for read in rule.reads.values() if rules_count]
        return any(
            each in changing or restrictions.lineage.may_draw_on(each, changing) for each in (relation, *through)
        )

    return [use for use, relation in rewrite.relations.items() if use is not target and is_unsteady(relation)]


def _check_assignment(rewrite: Rewrite, relation: Relation, targets: Tokens, value: Tokens) -> None:
    unique = _unique_texts(rewrite, relation)
    if not any(token.name and token.keyword not in ("null", "true", "false") for token in value):
        # Rows that all get one constant clash in any order or in none, unless the key mixes it with other values.
        unique = [text for text in unique if _mixes_columns(text, relation)]
    for column in _among(relation, targets):
        if any(not text or mentions(text, column.name) for text in unique):
            raise SeveralRowsError(relation, f"set {column.name} in this way, since a unique key may depend on it")
        if any(token.keyword == "default" for token in value) and _may_count(column):
            raise SeveralRowsError(relation, f"use the default of {column.name}")


def _mixes_columns(text: str, relation: Relation) -> bool:
    """Whether a formula or a condition of an index may read more than one column."""
    index = _INDEX.fullmatch(text)
    names = [name.strip(" '\"`") for name in (index["keys"] if index else text).split(",")]
    rest = text if not all(map(relation.column, names)) else index["rest"] if index else ""
    return not text or sum(mentions(rest, column.name) for column in relation.columns) > 1


def _may_count(column: Column) -> bool:
    """Any function may hide a sequence."""
    default = _STEADY_CALLS.sub("", column.default or "")
    return bool(_CALL.search(default) or _COUNTS_CALLS.search(default))


def _unique_texts(rewrite: Rewrite, relation: Relation) -> list[str]:
    """SQL that names whatever a unique key depends on, through any number of formulas."""
    texts = [
        text for each in rewrite.restrictions.lineage.kin(relation) for text in (*each.primary_key, *each.unique_texts)
    ]
    formulas = {each.name: each.default or "" for each in relation.columns if each.generated}
    for text in texts:
        texts += [formulas.pop(name) for name in list(formulas) if mentions(text, name)]
    return texts
