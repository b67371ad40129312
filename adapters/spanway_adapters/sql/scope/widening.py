"""Whether a write to a table that a row rule reads could let its caller see more.

It could, unless it has one of two harmless forms. It adds or removes a parent, which the rule only looks up by a key
that other rows point at: `customer_id IN (SELECT id FROM customer WHERE ...)`. Or it changes nothing that the rule
reads.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Block, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import Token, at, split, walk
from spanway_adapters.sql.schema import Column, Relation, mentions
from spanway_adapters.sql.scope.comparisons import KEY_KINDS
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.rules import Rule
from spanway_adapters.sql.scope.standins import SYSTEM_COLUMNS
from spanway_adapters.sql.scope.terms import lone_name, terms
from spanway_adapters.sql.scope.usage import Usage

Changed = set[str] | None
"""The columns that a write changes; None for any of them."""

_LENGTH = re.compile(r"\(\d+\)")
_LOOKUP_CLAUSES = words("select from where union")
_NOT_IN_A_LOOKUP = words("except intersect left right full anti")


def could_widen(rewrite: Rewrite, relation: Relation, verb: str, changed: Changed) -> bool:
    restrictions = rewrite.restrictions
    kin, dialect = restrictions.lineage.kin(relation), rewrite.grammar.dialect
    verb = "update" if rewrite.outline.upserts else verb
    for table in restrictions.stated.ruled:
        for rule in rewrite.rules(table):
            if rule.own_function or any(restrictions.lineage.may_draw_on(read, kin) for read in rule.reads.values()):
                return True
            uses = [use for use, read in rule.reads.items() if read in kin]
            if uses and verb == "update":
                pinned = set() if table in kin else _pinned(relation, rewrite.rules(relation)) | _outer(rule, table)
                if changed is None or changed & _names(rule) - pinned:
                    return True
            elif uses and any(each.kind != "partition" and each.parents for each in kin):
                # A key does not bind the tables that inherit, so a new parent could be a hidden one's twin.
                return True
            # Where a rule reads its own table, one row could leave as another comes in, unnoticed by the census.
            elif uses and (table in kin or not all(_is_parent(use, table, rule, dialect) for use in uses)):
                return True
    return False


def _names(rule: Rule) -> set[str]:
    usage = Usage(rule.outline, rule.reads)
    by_storage = not usage.mentioned.isdisjoint(SYSTEM_COLUMNS)
    columns = (
        each for use, read in rule.reads.items() for each in (read.columns if by_storage else usage.columns(use))
    )
    return usage.mentioned | {loosely(column.name) for column in columns}


def _outer(rule: Rule, table: Relation) -> set[str]:
    """The names that stand only for columns of the ruled table."""
    tokens, usage = rule.outline.tokens, Usage(rule.outline, rule.reads)
    if any(map(usage.takes_all, rule.reads)) or not usage.mentioned.isdisjoint(SYSTEM_COLUMNS):
        return set()
    handles = {loosely(use.handle.name) for use in rule.outline.tables}
    inner = {
        token
        for group in tokens
        if any(use.parts[0] in walk(group.inside) for use in rule.reads)
        for token in walk(group.inside)
    }
    owner = {loosely(table.name)} - handles
    return usage.mentioned - {
        loosely(token.name)
        for n, token in enumerate(tokens)
        if token in inner and not (at(tokens, n - 1).keyword == "." and loosely(at(tokens, n - 2).name) in owner)
    }


def _pinned(relation: Relation, own: Sequence[Rule]) -> set[str]:
    """The columns that a table's own rules hold to one value, as in `rep = :me`. A text may have several spellings."""
    pairs = [split(term, "=") for rule in own for term in terms(rule.condition)]
    fixed = [
        lone_name(pair[0]) for pair in pairs if [each.kind for side in pair[1:] for each in side] == ["placeholder"]
    ]
    exact = {loosely(column.name) for column in relation.columns if column.kind in KEY_KINDS}
    return {loosely(column[-1].name) for column in fixed if column} & exact


def _is_parent(use: TableUse, table: Relation, rule: Rule, dialect: str, above: Sequence[TableUse] = ()) -> bool:
    """Whether the rule reaches that table only by its key, from a column that is no key itself.

    A key that refers to another table, or that meets another key, stands for a row that exists: to choose it is to
    claim that row. So does one of two new rows that point at each other, which `above` serves to find.
    """
    parent = rule.reads[use]
    key = parent.primary_key
    if len(key) != 1 or use in above or any(key[0] in each.columns for each in parent.foreign_keys):
        return False
    others = [table, *(read for each, read in rule.reads.items() if each is not use)]

    def is_anchored(child: Relation) -> bool:
        uses = (each for each, read in rule.reads.items() if read is child)
        return child is table or any(_is_parent(each, table, rule, dialect, (*above, use)) for each in uses)

    return any(
        loosely(own[-1].name) == loosely(key[0])
        and (own[-2].name == use.handle.name if len(own) > 1 else block.items == 1)
        and _points_at(parent, other, others, dialect, is_anchored)
        for block in _lookups(rule.condition, rule)
        if use in block.tables
        for own, other in _equated(block, rule)
    )


def _points_at(
    parent: Relation, name: Token, tables: Sequence[Relation], dialect: str, is_anchored: Callable[[Relation], bool]
) -> bool:
    """Whether a column of that name stands for the parent and no other row, and can equal only one value of its key."""

    def fits(table: Relation, column: Column, key: Column) -> bool:
        pairs = (
            (each.target, *pair)
            for each in table.foreign_keys
            for pair in zip_longest(each.columns, each.target_columns)
        )
        targets = {(target, other) for target, own, other in pairs if own == column.name}
        is_linked = (parent.key, key.name) in targets
        if not is_linked and (targets or _is_key(column, table) or not is_anchored(table)):
            return False
        if key.kind == column.kind and key.kind in KEY_KINDS:
            return True
        # Texts must be compared as the key compares them, which on SQLite and DuckDB a foreign key does not assure.
        is_alike = _LENGTH.sub("", key.type) == _LENGTH.sub("", column.type) and key.collation == column.collation
        return is_linked and is_alike and dialect not in ("sqlite", "duckdb")

    key, wanted = parent.column(parent.primary_key[0]), loosely(name.name)
    found = [(table, column) for table in tables for column in table.columns if loosely(column.name) == wanted]
    return bool(found) and all(key and fits(table, column, key) for table, column in found)


def _is_key(column: Column, table: Relation) -> bool:
    return column.name in table.primary_key or any(mentions(text, column.name) for text in table.unique_texts)


def _lookups(condition: Tokens, rule: Rule) -> Iterator[Block]:
    """The sub-selects whose rows can only count in favour: plain ones after IN or EXISTS, under AND and OR alone."""
    for term in terms(condition, words("and or")) if condition else ():
        keywords, inside = [token.keyword for token in term], term[-1].inside if term else []
        is_lookup = keywords == ["exists", "("] or (keywords[-2:] == ["in", "("] and lone_name(term[:-2]))
        if not is_lookup or any(token.keyword in _NOT_IN_A_LOOKUP for token in inside):
            continue
        for block in rule.outline.blocks:
            selected = block.clauses.get("select", ())
            is_plain = block.clauses.keys() <= _LOOKUP_CLAUSES and "(" not in [token.keyword for token in selected]
            if selected and selected[0] in inside and is_plain:
                yield block
                yield from _lookups(block.clauses.get("where", ()), rule)


def _equated(block: Block, rule: Rule) -> Iterator[tuple[Tokens, Token]]:
    """Pairs of columns that a sub-select holds equal: by its conditions, or as `other IN (SELECT own ...)`."""
    tokens = rule.outline.tokens
    if selected := lone_name(block.clauses.get("select", ())):
        start = tokens.index(selected[0])
        if [at(tokens, start - back).keyword for back in (3, 2, 1)] == ["in", "(", "select"]:
            yield from [(selected, tokens[start - 4])] if tokens[start - 4].name else []
    for condition in (block.clauses.get("where", ()), *(use.on for use in block.tables)):
        for term in terms(condition):
            sides = [lone_name(side) for side in split(term, "=")]
            if len(sides) == 2 and all(sides):
                yield from ((sides[0], sides[1][-1]), (sides[1], sides[0][-1]))
