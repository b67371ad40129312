"""Refuses a write whose effect would spread past the policy: through a view, a cascade or what a rule reads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from spanway.errors import CallError
from spanway_adapters.sql.guard.outline import Outline
from spanway_adapters.sql.guard.tokens import Token, split, walk
from spanway_adapters.sql.schema import Column, ForeignKey, Relation, mentions
from spanway_adapters.sql.scope.names import loosely, may_read
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.standins import ROW_IDS
from spanway_adapters.sql.scope.widening import Changed, could_widen, glimpsed, loose_links

# What any UPDATE changes on MySQL and MariaDB: ON UPDATE columns, and the period of a table that keeps its history.
_RENEWED = re.compile(r" on update |^row (start|end)$", re.IGNORECASE)
_IMPLICIT_PERIOD = frozenset({"row_start", "row_end"})


def check_ripples(rewrite: Rewrite, relation: Relation) -> None:
    _check_effects(rewrite, relation)
    if child := glimpsed(rewrite, relation, _changed(rewrite, relation)):
        message = f"The row rule of {child.label} reads {relation.label}, so this write cannot read {child.label}."
        raise CallError("denied", message, "Send a query first, and put its results in the write.")


def _check_effects(rewrite: Rewrite, relation: Relation) -> None:
    outline, label = rewrite.outline, relation.label
    if rewrite.restrictions.trusts(relation):
        if rewrite.restrictions.rule_passed_by(relation):
            message = f"A write to {label} could change rows that the policy withholds."
            raise CallError("denied", message, f"The operator can allow it by giving {label} a row rule of its own.")
        _check_tables_of(rewrite, relation)
        return
    changed = _changed(rewrite, relation)
    if relation.kind == "view":
        message = f"Under this policy a write cannot go through the view {label}."
    elif (outline.verb != "insert" or outline.upserts) and _cascades(rewrite, relation, changed):
        message = f"A change to {label} could cascade to data that the policy withholds."
    elif computed := _computed_with_masked(rewrite.restrictions, relation, [each.name for each in assigned(outline)]):
        message = f"{computed} is computed from a masked column and from one that this write sets."
    elif could_widen(rewrite, relation, outline.verb, changed):
        message = f"A row rule may read {label}, so this write could change which rows the caller sees."
        hint = f"The operator can declare the foreign key that the rule follows, or list {label} under trusted."
        raise CallError("denied", message, hint)
    else:
        return
    raise CallError("denied", message, f"The operator can allow it by listing {label} under trusted.")


def _check_tables_of(rewrite: Rewrite, view: Relation) -> None:
    """A view is mostly trusted so that it can be read, which does not vouch for every change to its tables."""
    restrictions, verb = rewrite.restrictions, rewrite.outline.verb
    tables = restrictions.lineage.sources(view) if view.kind == "view" else ()
    for table in (each for each in tables if each.kind != "view" and not restrictions.trusts(each)):
        changed = _changed(rewrite, table, view)
        cascades = (verb != "insert" or rewrite.outline.upserts) and _cascades(rewrite, table, changed)
        is_governed = restrictions.on(table) or restrictions.reaches_round(table)
        may_adopt = verb == "insert" and any(loose_links(rewrite, table))
        if is_governed or cascades or may_adopt or could_widen(rewrite, table, verb, changed):
            message = f"A write through {view.label} could reach data that the policy withholds."
            hint = "Write to its table. The operator can also list that under trusted, and exclude it or govern it."
            raise CallError("denied", message, hint)


def assignments(outline: Outline) -> Iterator[tuple[list[Token], list[Token]]]:
    """Every token left of the =, and every one right of it, for each assignment of an UPDATE."""
    for tokens in split(outline.written.clauses.get("set", ())) if outline.written else ():
        cut = next((n for n, token in enumerate(tokens) if token.keyword in ("=", "==")), len(tokens))
        yield list(walk(tokens[:cut])), list(walk(tokens[cut + 1 :]))


def assigned(outline: Outline) -> list[Token]:
    return [token for targets, _ in assignments(outline) for token in targets]


def altered(rewrite: Rewrite, relation: Relation) -> list[Relation]:
    """The tables whose rows an UPDATE or DELETE can change."""
    return [*rewrite.restrictions.lineage.kin(relation), *cascaded(rewrite, relation)]


def cascaded(rewrite: Rewrite, relation: Relation) -> list[Relation]:
    """Those that it changes through a foreign key."""
    return [child for child, key in _reached(rewrite, relation, _changed(rewrite, relation)) if key.cascades]


def _changed(rewrite: Rewrite, relation: Relation, through: Relation | None = None) -> Changed:
    outline, kin = rewrite.outline, rewrite.restrictions.lineage.kin(relation)
    if outline.verb != "update" or not outline.written:
        return None
    targets = assigned(outline)
    if any(each.name in ROW_IDS for each in targets):
        return None
    written = {loosely(each.name) for each in targets}
    if through:
        named = (column.name for column in through.columns if loosely(column.name) in written)
        written = {loosely(own) for name in named for _, own in rewrite.restrictions.lineage.roots(through, name)}
    columns = [column for each in kin for column in each.columns]
    names = {each.name for each in columns if loosely(each.name) in written or _RENEWED.search(each.default or "")}
    names |= _IMPLICIT_PERIOD - {loosely(each.name) for each in columns}
    names |= {column.name for each in kin for column in fed(each, names)}
    # A row that moves to another partition is deleted from its own.
    partition_keys = [text for each in kin for index, text in each.index_texts if not index]
    moves = any(not text or mentions(text, name) for text in partition_keys for name in names)
    return None if moves else written | set(map(loosely, names))


def fed(relation: Relation, columns: Iterable[str]) -> list[Column]:
    """The generated columns that depend on these, directly or not."""
    names, found = set(filter(None, columns)), []
    generated = [column for column in relation.columns if column.generated]
    for column in generated * len(generated):
        if column not in found and any(may_read(column.default, name, relation) for name in names):
            names.add(column.name)
            found.append(column)
    return found


def _computed_with_masked(restrictions: Restrictions, relation: Relation, columns: Sequence[str]) -> str | None:
    """What the write feeds along with a masked column. With `price * quantity`, an overflow would give the price."""
    for table in (relation, *restrictions.lineage.descendants(relation)):
        masked, computed = restrictions.masked(table), fed(table, columns)
        for column in computed:
            if any(may_read(column.default, name, table) for name in masked):
                return f"{relation.label}.{column.name}"
        changed = [*filter(None, columns), *(column.name for column in computed)]
        levels = (table, *restrictions.lineage.ancestors(table))
        keys = " ".join(text for each in levels for index, text in each.index_texts if not index)
        if any(mentions(keys, name) for name in masked) and any(mentions(keys, name) for name in changed):
            return f"The partition key of {relation.label}"
    return None


def _touches(changed: Changed, columns: Iterable[str]) -> bool:
    return any(changed is None or loosely(name) in changed for name in columns)


def _reached(rewrite: Rewrite, relation: Relation, changed: Changed) -> Iterator[tuple[Relation, ForeignKey]]:
    """Each foreign key that a change to the table can meet, directly or at the end of a cascade."""
    restrictions, seen = rewrite.restrictions, set()
    waiting = [(each, changed, rewrite.outline.verb == "delete") for each in restrictions.lineage.kin(relation)]
    while waiting:
        parent, columns, only_deletes = waiting.pop()
        for child, declared in restrictions.schema.referrers.get(parent.key, ()):
            key = replace(declared, cascades=declared.cascades_deletes) if only_deletes else declared
            if columns is None or _touches(columns, key.target_columns):
                yield from ((each, key) for each in restrictions.lineage.kin(child))
                if key.cascades and child.key not in seen:
                    seen.add(child.key)
                    waiting += [(each, None, False) for each in restrictions.lineage.kin(child)]


def _cascades(rewrite: Rewrite, relation: Relation, changed: Changed) -> bool:
    """A foreign key changes the rows of another table with no regard for its rule, and shows which of them it links."""
    for child, key in _reached(rewrite, relation, changed):
        withheld, parent = rewrite.restrictions.on(child), rewrite.restrictions.schema.linked.get(key.target)
        from_mask = parent and rewrite.restrictions.masked(parent) & set(key.target_columns)
        is_shut = withheld.hidden or rewrite.restrictions.is_shut_by_a_view(child)
        if key.cascades and (is_shut or withheld.rules or withheld.masked & set(key.columns) or from_mask):
            return True
        feeds = _computed_with_masked(rewrite.restrictions, child, key.columns)
        if key.cascades and (feeds or could_widen(rewrite, child, "update", None)):
            return True
    return False


def is_entangled(rewrite: Rewrite, relation: Relation) -> bool:
    """Whether the loss of one of its rows could touch what the policy withholds."""
    is_plain = relation.kind == "table" and not rewrite.restrictions.on(relation)
    spreads = _cascades(rewrite, relation, None) or could_widen(rewrite, relation, "update", None)
    return not is_plain or spreads or borders_on_withheld(rewrite, relation)


def borders_on_withheld(rewrite: Rewrite, relation: Relation) -> bool:
    """The error of a foreign key names the other table, and that of a cascade may quote its row."""
    restrictions = rewrite.restrictions
    if relation.kind == "view":  # Its rules and triggers may write anywhere.
        return True
    children = [child for child, _ in _reached(rewrite, relation, None)]
    targets = {key.target for each in (*restrictions.lineage.kin(relation), *children) for key in each.foreign_keys}
    parents = filter(None, map(restrictions.schema.linked.get, targets))
    is_withheld = (restrictions.on(each) or restrictions.is_shut_by_a_view(each) for each in children)
    return any(map(restrictions.hidden, parents)) or any(is_withheld)
