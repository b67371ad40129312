"""Whether a write to a table that a row rule reads could let its caller see more.

It could, unless it adds or removes one of the rule's `Parents`, or changes nothing that the rule reads.
"""

from collections.abc import Iterator, Sequence

from spanway_adapters.sql.guard.outline import TableUse
from spanway_adapters.sql.guard.tokens import at, split, walk
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.bindings import Bindings
from spanway_adapters.sql.scope.comparisons import KEY_KINDS
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.parents import Link, Parents
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.rules import Rule
from spanway_adapters.sql.scope.standins import SYSTEM_COLUMNS
from spanway_adapters.sql.scope.terms import lone_name, terms
from spanway_adapters.sql.scope.usage import Usage

Changed = set[str] | None
"""The columns that a write changes; None for any of them."""


def could_widen(rewrite: Rewrite, relation: Relation, verb: str, changed: Changed) -> bool:
    restrictions = rewrite.restrictions
    kin = restrictions.lineage.kin(relation)
    verb = "update" if rewrite.outline.upserts else verb
    for table in restrictions.stated.ruled:
        if _joins_to_withheld(restrictions, table, kin):
            return True
        for rule in rewrite.rules(table):
            if rule.own_function or any(restrictions.lineage.may_draw_on(read, kin) for read in rule.reads.values()):
                return True
            uses = [use for use, read in rule.reads.items() if read in kin]
            if uses and verb == "update":
                idle = _pinned(relation, rewrite.rules(relation)) | _of_others(rule, table, uses)
                if changed is None or changed & _names(rule) - (set() if table in kin else idle):
                    return True
            elif uses and any(each.kind != "partition" and each.parents for each in kin):
                # A key does not bind the tables that inherit, so a new parent could be a hidden one's twin.
                return True
            # Where a rule reads its own table, one row could leave as another comes in, unnoticed by the census.
            elif uses and (table in kin or not all(map(_parents(rewrite, table, rule).links, uses))):
                return True
    return verb != "update" and not all(_is_declared(restrictions, link) for link in _veiled_links(rewrite, relation))


def glimpsed(rewrite: Rewrite, relation: Relation, changed: Changed) -> Relation | None:
    """A table that the write reads, and whose visible rows it could change until it is rolled back.

    Some engines show a statement's sub-selects the rows that it has changed so far.
    """
    if not _may_shift_meanwhile(rewrite, relation, changed):
        return None
    lineage = rewrite.restrictions.lineage
    kin = [each for table in (relation, *lineage.sources(relation)) for each in lineage.kin(table)]
    for table in rewrite.replaced.values():
        for rule in rewrite.rules(table):
            if rule.own_function or any(each in kin or lineage.may_draw_on(each, kin) for each in rule.reads.values()):
                return table
    return None


def _may_shift_meanwhile(rewrite: Rewrite, relation: Relation, changed: Changed) -> bool:
    verb, own = rewrite.outline.verb, rewrite.rules(relation)
    if verb == "insert":
        return any(own if rewrite.restrictions.trusts(relation) else loose_links(rewrite, relation))
    if verb == "delete":
        return not all(_is_enforced(rewrite, link) for link in _veiled_links(rewrite, relation))
    return changed is None or bool(changed & _pinned(relation, own))


def _joins_to_withheld(restrictions: Restrictions, view: Relation, kin: Sequence[Relation]) -> bool:
    """Whether a ruled view draws on these tables, and on one that nothing but the view's rule guards."""
    tables = [each for each in restrictions.lineage.sources(view) if each.kind != "view"]
    others = [each for each in tables if each not in kin]
    return others != tables and not all(map(restrictions.shows, others))


def loose_links(rewrite: Rewrite, relation: Relation) -> Iterator[tuple[Relation, Link]]:
    """Those by which rows may already point at a new row of that table, each after the parent that the rule names."""
    for parents, use in _lookups(rewrite, relation):
        loose = (link for link in parents.links(use) if not _is_enforced(rewrite, link))
        yield from ((parents.bindings.reads[use], link) for link in loose)


def _veiled_links(rewrite: Rewrite, relation: Relation) -> Iterator[Link]:
    """Those to that table that lead on through withheld data, which shows when rows come and go with their parent."""
    masked, hidden = rewrite.restrictions.masked, rewrite.restrictions.hidden
    for parents, use in _lookups(rewrite, relation):
        if any(
            parent.primary_key[0] in masked(parent)
            or link.column.name in masked(link.table)
            or (link.use and hidden(link.table))
            for parent, link in parents.chain(use)
        ):
            yield from parents.links(use)


def _lookups(rewrite: Rewrite, relation: Relation) -> Iterator[tuple[Parents, TableUse]]:
    """Each place where a rule reads that table, unless it is trusted."""
    restrictions = rewrite.restrictions
    kin = restrictions.lineage.kin(relation)
    for table in restrictions.stated.ruled if not restrictions.trusts(relation) else ():
        for rule in rewrite.rules(table):
            yield from ((_parents(rewrite, table, rule), use) for use, read in rule.reads.items() if read in kin)


def _is_declared(restrictions: Restrictions, link: Link) -> bool:
    """A foreign key does not bind the tables that inherit."""
    is_inherited = any(each.kind != "partition" for each in restrictions.lineage.descendants(link.table))
    return bool(link.declared and not (link.declared.partial or is_inherited))


def _is_enforced(rewrite: Rewrite, link: Link) -> bool:
    """SQLite checks foreign keys only at the end of a statement, and most programs write to it with them off."""
    return _is_declared(rewrite.restrictions, link) and rewrite.grammar.dialect != "sqlite"


def _parents(rewrite: Rewrite, table: Relation, rule: Rule) -> Parents:
    bindings = Bindings(rule.outline, table, rule.reads, rewrite.restrictions.names)
    return Parents(bindings, rule.condition, rewrite.grammar.dialect)


def _names(rule: Rule) -> set[str]:
    usage = Usage(rule.outline, rule.reads)
    by_storage = not usage.mentioned.isdisjoint(SYSTEM_COLUMNS)
    columns = (
        each for use, read in rule.reads.items() for each in (read.columns if by_storage else usage.columns(use))
    )
    return usage.mentioned | {loosely(column.name) for column in columns}


def _of_others(rule: Rule, table: Relation, written: Sequence[TableUse]) -> set[str]:
    """The names that stand only for columns of the ruled table, or of tables that are not written."""
    tokens, usage = rule.outline.tokens, Usage(rule.outline, rule.reads)
    if any(map(usage.takes_all, rule.reads)) or not usage.mentioned.isdisjoint(SYSTEM_COLUMNS):
        return set()
    others = {loosely(table.name), *(loosely(use.handle.name) for use in rule.reads)}
    others -= {loosely(use.handle.name) for use in rule.outline.tables if use in written or use.cte}
    inner = {
        token
        for group in tokens
        if any(use.parts[0] in walk(group.inside) for use in rule.reads)
        for token in walk(group.inside)
    }
    return usage.mentioned - {
        loosely(token.name)
        for n, token in enumerate(tokens)
        if token in inner and not (at(tokens, n - 1).keyword == "." and loosely(at(tokens, n - 2).name) in others)
    }


def _pinned(relation: Relation, own: Sequence[Rule]) -> set[str]:
    """The columns that a table's own rules hold to one value, as in `rep = :me`. A text may have several spellings."""
    pairs = [split(term, "=") for rule in own for term in terms(rule.condition)]
    fixed = [
        lone_name(pair[0]) for pair in pairs if [each.kind for side in pair[1:] for each in side] == ["placeholder"]
    ]
    exact = {loosely(column.name) for column in relation.columns if column.kind in KEY_KINDS}
    return {loosely(column[-1].name) for column in fixed if column} & exact
