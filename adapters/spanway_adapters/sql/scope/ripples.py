"""Refuses a write whose effect would spread past the policy: through a view, a cascade or what a rule reads."""

from collections.abc import Iterable

from spanway.errors import CallError
from spanway_adapters.sql.guard.outline import Outline
from spanway_adapters.sql.guard.tokens import split, walk
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.reads import ROW_IDS, Rewrite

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
    settled = {name for rule in rewrite.rules(relation) for name in rule.names}
    settled |= set(map(loosely, relation.primary_key)) if len(relation.primary_key) == 1 else set()
    decisive: set[str] = set()
    for table in restrictions.ruled:
        for rule in (rule for rule in rewrite.rules(table) if any(read in kin for read in rule.reads)):
            if table not in kin:
                decisive |= rule.names_in_sub_selects - settled
            elif rewrite.outline.verb != "delete":
                decisive |= rule.names  # One row could leave as another comes in, and the census would not notice.
    return decisive & {loosely(column.name) for column in relation.columns}
