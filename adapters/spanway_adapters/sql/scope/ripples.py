"""Refuses a write whose effect would spread past the policy: through a view, a cascade or what a rule reads."""

from collections.abc import Iterable, Iterator

from spanway.errors import CallError
from spanway_adapters.sql.guard.outline import Outline
from spanway_adapters.sql.guard.tokens import Token, split, walk
from spanway_adapters.sql.schema import ForeignKey, Relation
from spanway_adapters.sql.scope.names import loosely, may_read
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.standins import ROW_IDS
from spanway_adapters.sql.scope.widening import Changed, could_widen


def check_ripples(rewrite: Rewrite, relation: Relation) -> None:
    outline, label = rewrite.outline, relation.label
    if rewrite.restrictions.trusts(relation.labels):
        return
    changed = _changed(outline, relation)
    if relation.kind == "view":
        message = f"Under this policy a write cannot go through the view {label}."
    elif (outline.verb != "insert" or outline.upserts) and _cascades(rewrite, relation, changed):
        message = f"A change to {label} could cascade to data that the policy withholds."
    elif computed := _computed_with_masked(rewrite.restrictions, relation, (each.name for each in assigned(outline))):
        message = f"{label}.{computed} is computed from a masked column and from one that this write sets."
    elif could_widen(rewrite, relation, outline.verb, changed):
        message = f"A row rule reads {label}, so this write could change which rows the caller sees."
    else:
        return
    raise CallError("denied", message, f"The operator can allow it by listing {label} under trusted.")


def assignments(outline: Outline) -> Iterator[tuple[list[Token], list[Token]]]:
    """Every token left of the =, and every one right of it, for each assignment of an UPDATE."""
    for tokens in split(outline.written.clauses.get("set", ())) if outline.written else ():
        cut = next((n for n, token in enumerate(tokens) if token.keyword in ("=", "==")), len(tokens))
        yield list(walk(tokens[:cut])), list(walk(tokens[cut + 1 :]))


def assigned(outline: Outline) -> list[Token]:
    return [token for targets, _ in assignments(outline) for token in targets]


def altered(rewrite: Rewrite, relation: Relation) -> list[Relation]:
    """The tables whose rows an UPDATE or DELETE can change."""
    reached = _reached(rewrite.restrictions, relation, _changed(rewrite.outline, relation))
    return [*rewrite.restrictions.kin(relation), *(child for child, key in reached if key.cascades)]


def _changed(outline: Outline, relation: Relation) -> Changed:
    if outline.verb != "update" or not outline.written:
        return None
    targets = assigned(outline)
    if any(each.kind == "string" or each.name in ROW_IDS for each in targets):
        return None  # In SQLite these can name a column too.
    computed = [each.name for each in relation.columns if each.generated or " on update " in (each.default or "")]
    return set(map(loosely, [*(each.name for each in targets), *computed]))


def _computed_with_masked(restrictions: Restrictions, relation: Relation, columns: Iterable[str]) -> str | None:
    """A masked column whose formula the write feeds. With `price * quantity`, an overflow would give the price."""
    fed, masked = set(filter(None, columns)), restrictions.masked(relation)
    formulas = {column.name: column.default for column in relation.columns if column.generated}
    for name, formula in [*formulas.items()] * len(formulas):
        if any(may_read(formula, each, relation) for each in fed):
            if any(may_read(formula, each, relation) for each in masked):
                return name
            fed.add(name)
    return None


def _touches(changed: Changed, columns: Iterable[str]) -> bool:
    return any(changed is None or loosely(name) in changed for name in columns)


def _reached(restrictions: Restrictions, relation: Relation, changed: Changed) -> Iterator[tuple[Relation, ForeignKey]]:
    """Each foreign key that a change to the table can meet, directly or at the end of a cascade."""
    waiting, seen = [(each, changed) for each in restrictions.kin(relation)], set()
    while waiting:
        parent, columns = waiting.pop()
        for child, key in restrictions.schema.referrers.get(parent.key, ()):
            if columns is None or _touches(columns, key.target_columns):
                yield from ((each, key) for each in restrictions.kin(child))
                if key.cascades and child.key not in seen:
                    seen.add(child.key)
                    waiting += [(each, None) for each in restrictions.kin(child)]


def _cascades(rewrite: Rewrite, relation: Relation, changed: Changed) -> bool:
    """A foreign key changes the rows of another table with no regard for its rule, and shows which of them it links."""
    for child, key in _reached(rewrite.restrictions, relation, changed):
        withheld = rewrite.restrictions.on(child)
        if key.cascades and (withheld.hidden or withheld.rules or withheld.masked & set(key.columns)):
            return True
        feeds = _computed_with_masked(rewrite.restrictions, child, key.columns)
        if key.cascades and (feeds or could_widen(rewrite, child, "update", None)):
            return True
    return False


def borders_on_withheld(rewrite: Rewrite, relation: Relation) -> bool:
    """The error of a foreign key names the other table, and that of a cascade may quote its row."""
    restrictions = rewrite.restrictions
    children = [child for child, _ in _reached(restrictions, relation, None)]
    targets = {key.target for each in (*restrictions.kin(relation), *children) for key in each.foreign_keys}
    parents = filter(None, map(restrictions.schema.linked.get, targets))
    return any(map(restrictions.hidden, parents)) or any(map(restrictions.on, children))
