"""Keeps a write inside the policy. Its target cannot be swapped for a sub-select, so it is hemmed in instead."""

from dataclasses import replace

from spanway.errors import CallError
from spanway_adapters.sql.guard.outline import Block, TableUse
from spanway_adapters.sql.guard.template import Part, Template, joined
from spanway_adapters.sql.guard.tokens import at, walk
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.parents import Link
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.references import check_references, check_spellings
from spanway_adapters.sql.scope.ripples import borders_on_withheld, check_ripples, is_entangled
from spanway_adapters.sql.scope.standins import listed
from spanway_adapters.sql.scope.visits import (
    SeveralRowsError,
    check_visits,
    has_sub_select,
    is_quick,
    may_follow_mask,
    names_one_row,
)
from spanway_adapters.sql.scope.widening import loose_links

_BY_SUB_SELECT = "Name one table, and reach the others through sub-selects."


def govern_write(rewrite: Rewrite, target: TableUse) -> Template:
    outline, restrictions, relation = rewrite.outline, rewrite.restrictions, rewrite.relations[target]
    if outline.joins_targets:
        raise CallError("denied", "Under this policy a write cannot change a join.", _BY_SUB_SELECT)
    check_spellings(rewrite)
    check_ripples(rewrite, relation)
    _forbid_replacing(rewrite, relation)
    census = _hem_in(rewrite, target, relation) if restrictions.on(relation) else None
    links = loose_links(rewrite, relation) if outline.verb == "insert" else ()
    tallies = tuple(dict.fromkeys(_count_childless(rewrite, *each) for each in links))
    if outline.verb == "insert" and (census or tallies):
        _check_countable(rewrite, relation)
    if (census or tallies) and _may_feed_itself(rewrite, relation):
        tallies += (f"SELECT count(*) FROM {restrictions.names.qualified(relation)}",)
    confined = restrictions.on(relation) or tallies or borders_on_withheld(rewrite, relation)
    # In full, as it is sent: by itself its name may first mean a hidden table.
    template = replace(rewrite.template(), targets=(tuple(filter(None, relation.key)),))
    return replace(template, census=census, tallies=tallies, confined=relation.label if confined else "")


def _hem_in(rewrite: Rewrite, target: TableUse, relation: Relation) -> Template | None:
    """Returns the count that shows whether a row was left outside the rule."""
    outline, rule = rewrite.outline, listed((each.parts for each in rewrite.rules(relation)), " AND ")
    _check_form(rewrite, target, relation)
    check_references(rewrite, target, relation)
    if outline.written:
        picks_first = check_visits(rewrite, outline.written, target)
        _fence_count(rewrite, outline.written, target)
        if rule or picks_first or _must_scan(rewrite, outline.written, target):
            _narrow(rewrite, outline.written, target, rule, picks_first)
    if not rule or outline.verb == "delete":
        return None
    lock = rewrite.fence.census_lock if outline.verb == "update" else ""
    census = [f"SELECT count(*) FROM {rewrite.restrictions.names.qualified(relation)} WHERE ", *rule, lock]
    return Template(joined(census))


def _count_childless(rewrite: Rewrite, parent: Relation, link: Link) -> str:
    """By the keys alone, so that no claim, clock or other write bears on it. NOT IN could take quadratic time."""
    table, quoted = rewrite.restrictions.names.qualified, rewrite.grammar.quoted
    keys = f"SELECT c.{quoted(link.column.name)} FROM {table(link.table)} AS c"
    every = f"SELECT count(*) FROM {table(parent)}"
    return f"SELECT ({every}) - ({every} WHERE {quoted(parent.primary_key[0])} IN ({keys}))"


def _may_feed_itself(rewrite: Rewrite, relation: Relation) -> bool:
    """A row that a trigger adds would make up, in any count but that of all rows, for one that should fail it."""
    lineage = rewrite.restrictions.lineage
    tables = [each for table in (relation, *lineage.sources(relation)) for each in lineage.kin(table)]
    return any(each.has_triggers for each in tables) and any(each.is_fed for each in tables)


def _check_countable(rewrite: Rewrite, relation: Relation) -> None:
    """The census is held against the number of rows that the engine reports."""
    lineage = rewrite.restrictions.lineage
    tables = [relation, *lineage.sources(relation)]
    partitions = [each for table in tables for each in lineage.descendants(table) if each.kind == "partition"]
    if any(each.diverts_inserts for each in (*tables, *partitions)):
        message = f"The database redirects the new rows of {relation.label}, so they cannot be held to a row rule."
        raise CallError("denied", message, "Insert into the table that stores them, or ask for a trusted named query.")


def _forbid_replacing(rewrite: Rewrite, relation: Relation) -> None:
    """A SQLite table can declare ON CONFLICT REPLACE, which would delete whichever row is in the way."""
    outline, verb = rewrite.outline, rewrite.outline.verb_token
    applies = relation.settles_conflicts and outline.verb != "delete" and is_entangled(rewrite, relation)
    if verb and applies and at(outline.top, outline.top.index(verb) + 1).keyword != "or":
        rewrite.editor.after[verb.index].append(" OR ABORT")


def _check_form(rewrite: Rewrite, target: TableUse, relation: Relation) -> None:
    outline, label = rewrite.outline, relation.label
    keywords = {token.keyword for token in outline.top}
    if relation.kind == "virtual table":
        raise CallError("denied", f"{label} is a virtual table, so a write to it cannot be held to the policy.")
    if outline.upserts:
        raise CallError("denied", f"Under this policy {label} takes no upsert.", "Send an UPDATE, then an INSERT.")
    # IGNORE shows which rows come first, and on MySQL whether a foreign key found a hidden row.
    ignore_tells = outline.verb == "update" or rewrite.grammar.dialect == "mysql"
    if found := keywords & {"returning", "partition", *(["ignore"] if ignore_tells else [])}:
        message = f"Under this policy a write to {label} takes no {min(found).upper()}."
        raise CallError("denied", message, "Leave it out, and read the rows afterwards.")
    if outline.written and (outline.written.items > 1 or target.renames_columns):
        raise CallError("denied", f"Under this policy a write to {label} cannot join other tables.", _BY_SUB_SELECT)
    if outline.written:
        # Anything more might be an alias that we did not take for one, or a hint that sorts by a masked column.
        named = outline.written.clauses["" if outline.verb == "update" else "from"]
        if named[-1] is not target.handle or not target.handle.name:
            message = f"Under this policy a write names {label} and at most an alias."
            raise CallError("denied", message, "Drop what follows.")


def _fence_count(rewrite: Rewrite, block: Block, target: TableUse) -> None:
    """The count for an approval is a SELECT, which may take another plan than the write, and is fenced like one."""
    source = rewrite.stand_ins.of(target, in_place=True)
    rewrite.editor.counted = [*source, f" AS {target.handle.text} WHERE ", *rewrite.editor.text(block.clauses["where"])]


def _narrow(rewrite: Rewrite, block: Block, target: TableUse, rule: list[Part], picks_first: bool) -> None:
    """Adds the rule to the condition, in such a way that the caller's part never meets a hidden row."""
    relation, condition = rewrite.relations[target], block.clauses["where"]
    before: list[Part]
    if row_id := rewrite.fence.row_id:
        if relation.column(row_id):
            raise CallError("denied", f"{relation.label} has a column {row_id}, so its row rule cannot bind a write.")
        source = rewrite.stand_ins.of(target, also=[row_id])
        # A bare IN becomes a join, which may store the rows anew in the hash order of ids that count hidden rows.
        before = [f"coalesce({row_id} IN (SELECT {row_id} FROM ", *source, f" AS {target.handle.text} WHERE "]
        after = "), false)"
    elif target.alias and any(each.qualifies_by(relation.name) for each in rewrite.rules(relation)):
        raise CallError("denied", f"Under this policy a write cannot give {relation.label} an alias.", "Leave it out.")
    elif picks_first:
        held = ["CASE WHEN ", *rule, " THEN 1 END"] if rule and may_follow_mask(rewrite, relation) else rule
        before = [*held, " AND " if rule else "", *_picking(rewrite, target)]
        after = f" {rewrite.fence.clause}) AS picked)"
    elif _may_plan_freely(rewrite, block, target):
        before, after = [*rule, " AND ("], ")"
    else:
        # A key gives an estimate that tells nothing. Any other would let the caller tip the plan by hidden rows.
        keyed = rewrite.stand_ins.narrowing(target).by_key(rewrite.restrictions.readable_key(relation), "=", "in")
        picked = listed([rule or ["1 = 1"], *(each.parts for each in keyed)], " AND ")
        case = ["CASE WHEN ", *picked, rewrite.fence.last_of_all, " THEN "]
        if _must_scan(rewrite, block, target):  # PostgreSQL drops a CASE whose test always holds.
            before, after = [*case, "coalesce(("], "), NULL) END"
        else:
            before, after = [*picked, " AND ", *case, "("], ") END"
    rewrite.editor.before[condition[0].index] += before
    rewrite.editor.after[condition[-1].last].append(after)


def _may_plan_freely(rewrite: Rewrite, block: Block, target: TableUse) -> bool:
    """Whether the condition may meet hidden rows, and the plan that it leads to cannot show."""
    if not names_one_row(rewrite, target):
        return is_quick(rewrite, block, rewrite.relations[target]) and not _must_scan(rewrite, block, target)
    return not has_sub_select(rewrite) and rewrite.comparisons.harmless(block.clauses["where"], block)


def _must_scan(rewrite: Rewrite, block: Block, target: TableUse) -> bool:
    """Whether an index could show the order of a masked column, among whose values a caller can insert its own."""
    relation = rewrite.relations[target]
    rules = (token for rule in rewrite.rules(relation) for token in rule.outline.tokens)
    by = [*walk(block.clauses["where"]), *rules] if is_quick(rewrite, block, relation) else None
    return not names_one_row(rewrite, target) and may_follow_mask(rewrite, relation, by)


def _picking(rewrite: Rewrite, target: TableUse) -> list[Part]:
    """The start of a sub-select that the engine must run to its end before it can change a row."""
    relation, fence = rewrite.relations[target], rewrite.fence
    key = [rewrite.grammar.quoted(column.name) for column in rewrite.restrictions.sorting_key(relation)]
    stored = [fence.insertion_order] if not key and fence.insertion_order else []
    if not (key or stored) or any(map(relation.column, stored)):
        raise SeveralRowsError(relation, "pick them by a sub-select of rows that it may change")
    names = key or stored
    start = f"({', '.join(map(fence.exact_key.format, key)) or stored[0]}) IN (SELECT * FROM (SELECT {', '.join(names)}"
    return [start, " FROM ", *rewrite.stand_ins.of(target, also=stored), f" AS {target.handle.text} WHERE "]
