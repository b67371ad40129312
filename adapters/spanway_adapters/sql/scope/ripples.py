"""Refuses a write whose effect would spread past the policy: through a view, a cascade or what a rule reads."""

import re
from collections.abc import Iterable, Sequence

from spanway.errors import CallError
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import at, dotted, split, walk
from spanway_adapters.sql.schema import Relation, Schema
from spanway_adapters.sql.scope.comparisons import terms
from spanway_adapters.sql.scope.names import loosely, mentions
from spanway_adapters.sql.scope.reads import ROW_IDS, Rewrite
from spanway_adapters.sql.scope.rules import Rule

_EXCLUDES = re.compile(r" not +(in|exists) | except ")

Changed = set[str] | None
"""The columns that a write changes; None for any of them."""


def check_ripples(rewrite: Rewrite, relation: Relation) -> None:
    outline, label = rewrite.outline, relation.label
    if rewrite.restrictions.trusts(relation.labels):
        return
    changed = _changed(outline)
    if relation.kind == "view":
        message = f"Under this policy a write cannot go through the view {label}."
    elif (outline.verb != "insert" or outline.upserts) and _cascades(rewrite, relation, changed):
        message = f"A change to {label} could cascade to data that the policy withholds."
    elif _touches(changed, _decisive_columns(rewrite, relation)):
        message = f"A row rule reads {label}, so this write could change which rows the caller sees."
    else:
        return
    raise CallError("denied", message, f"The operator can allow it by listing {label} under trusted.")


def _changed(outline: Outline) -> Changed:
    if outline.verb != "update" or not outline.written:
        return None
    assignments = split(outline.written.clauses.get("set", ()))
    targets = [token for assignment in assignments for token in walk(split(assignment, "=")[0])]
    # In SQLite a string or rowid can name a column too.
    return (
        None
        if any(each.kind == "string" or each.name in ROW_IDS for each in targets)
        else {loosely(each.name) for each in targets}
    )


def _touches(changed: Changed, columns: Iterable[str]) -> bool:
    return any(changed is None or loosely(name) in changed for name in columns)


def _cascades(rewrite: Rewrite, relation: Relation, changed: Changed) -> bool:
    """A foreign key changes the rows of another table with no regard for its rule, and shows which of them it links."""
    restrictions = rewrite.restrictions
    waiting, seen = [(each, changed) for each in restrictions.kin(relation)], set()
    while waiting:
        parent, columns = waiting.pop()
        for child, key in restrictions.schema.referrers.get(parent.key, ()):
            if key.cascades and (columns is None or _touches(columns, key.target_columns)):
                withheld = restrictions.on(child)
                if withheld.hidden or withheld.rules or withheld.masked & set(key.columns):
                    return True
                waiting += [] if child.key in seen else [(child, None)]
                seen.add(child.key)
    return False


def _decisive_columns(rewrite: Rewrite, relation: Relation) -> set[str]:
    """The columns that a rule's sub-select reads and that the caller would be free to choose.

    In `customer_id IN (SELECT id FROM customer WHERE rep = :me)` there are none, if customer's own rule settles `rep`:
    a new key admits no row that exists. In `team IN (SELECT team FROM member WHERE who = :me)` there is `team`.
    """
    restrictions, kin = rewrite.restrictions, rewrite.restrictions.kin(relation)
    columns, own = {loosely(column.name) for column in relation.columns}, rewrite.rules(relation)
    decisive: set[str] = set()
    rules = [(table, rule) for table in restrictions.ruled for rule in rewrite.rules(table)]
    for table, rule in rules:
        if any(_view_may_read(read, kin, restrictions.schema) for read in rule.reads):
            decisive |= columns
        elif not any(read in kin for read in rule.reads):
            continue
        elif _EXCLUDES.search(text := _spelt(rule.condition)):
            decisive |= set(text.split())
        elif table in kin:
            # One row could leave as another comes in, and the census would not notice.
            decisive |= set(text.split()) if rewrite.outline.verb != "delete" else set()
        else:
            decisive |= _left_free(rule, own) - _fresh_key(relation, table, rule)
    return decisive & columns


def _spelt(tokens: Tokens) -> str:
    return "".join(f" {loosely(token.name or token.text)} " for token in walk(tokens))


def _view_may_read(read: Relation, tables: Sequence[Relation], schema: Schema) -> bool:
    views = [each for each in schema.listed if each.kind == "view" and each is not read] if read.kind == "view" else []
    named = any(mentions(read.definition, each.name) for each in (*tables, *views))
    return read.kind == "view" and (named or not read.definition)


def _left_free(rule: Rule, own: Sequence[Rule]) -> set[str]:
    """The names in a rule's brackets, but for where it repeats the written table's own rule or that pins them."""
    text = "".join(_spelt(token.inside) for token in rule.condition)
    pinned = set()
    for each in own:
        text = text.replace(_spelt(each.condition), " ")
        for term in terms(each.condition):
            column = dotted(term)
            rest = term[2 * len(column) - 1 :]
            if column and len(rest) == 2 and rest[0].keyword in ("=", "in") and not rest[1].name:
                constants = rest[0].keyword == "in" and at(rest[1].inside, 0).kind in ("number", "string")
                pinned |= set() if constants else {loosely(column[-1].name)}
    return set(text.split()) - pinned


def _fresh_key(relation: Relation, table: Relation, rule: Rule) -> set[str]:
    """A lone primary key, unless it points at rows that exist: then to choose it is to claim one."""
    key = relation.primary_key
    refers = any(set(key) & set(each.columns) for each in relation.foreign_keys)
    meets_key = {loosely(token.name) for token in rule.condition} & set(map(loosely, table.primary_key))
    return {loosely(key[0])} if len(key) == 1 and not refers and not meets_key else set()
