"""Which tables a rule only looks up, by a key that other rows point at: `customer_id IN (SELECT id FROM customer)`.

A new row of such a parent brings no other row into view, as long as none points at it already.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Block, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import at, split, walk
from spanway_adapters.sql.schema import Column, ForeignKey, Relation
from spanway_adapters.sql.scope.bindings import Bindings
from spanway_adapters.sql.scope.comparisons import KEY_KINDS
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.terms import lone_name, terms

_LENGTH = re.compile(r"\(\d+\)")
_LOOKUP_CLAUSES = words("select from where union")
_NOT_IN_A_LOOKUP = words("except intersect left right full anti")


class Link(NamedTuple):
    """A column that points at a parent."""

    use: TableUse | None
    """None for the ruled table."""
    table: Relation
    column: Column
    declared: ForeignKey | None


@dataclass
class Parents:
    bindings: Bindings
    condition: Tokens
    dialect: str

    def links(self, use: TableUse, above: Sequence[TableUse] = ()) -> Sequence[Link]:
        """Empty if that table is no parent. `above` serves to find new rows that could point at each other."""

        def holds(link: Link) -> bool:
            # A child that is no parent itself takes no new rows.
            if link.use is None or (link.declared and not any(self._candidates(link.use))):
                return True
            return bool(self.links(link.use, (*above, use)))

        found = [links for links in self._candidates(use) if all(map(holds, links))] if use not in above else []
        return max(found, key=lambda links: all(link.declared for link in links), default=())

    def chain(self, use: TableUse, above: Sequence[TableUse] = ()) -> Iterator[tuple[Relation, Link]]:
        """Each step from that parent down to the ruled table, after the table that it points at."""
        for link in self.links(use, above):
            yield self.bindings.reads[use], link
            yield from self.chain(link.use, (*above, use)) if link.use else ()

    def _candidates(self, use: TableUse) -> Iterator[Sequence[Link]]:
        """For each name that is held equal to its key, what that may stand for.

        A key that refers to another table, or that meets another key, stands for a row that exists: to choose it is to
        claim that row.
        """
        parent = self.bindings.reads[use]
        key = parent.column(parent.primary_key[0]) if len(parent.primary_key) == 1 else None
        renames = any(each.renames_columns for each in self.bindings.outline.tables)
        if not key or renames or any(key.name in each.columns for each in parent.foreign_keys):
            return
        for block in (each for each in self._lookups(self.condition) if use in each.tables):
            for own, other in self._equated(block):
                is_own = own[-2].name == use.handle.name if len(own) > 1 else block.items == 1
                if is_own and loosely(own[-1].name) == loosely(key.name):
                    links = [self._link(use, key, *each) for each in self._meanings(other)]
                    yield from [list(filter(None, links))] if links and all(links) else []

    def _meanings(self, name: Tokens) -> list[tuple[TableUse | None, Relation, Column]]:
        """In doubt, more than one."""
        ruled, reads, columns = self.bindings.ruled, self.bindings.reads, self.bindings.columns(name)
        owner = loosely(name[-2].name) if len(name) > 1 else ""
        uses = [use for use in reads if owner in ("", loosely(use.handle.name)) and self._is_in_scope(use, name)]
        tables: list[tuple[TableUse | None, Relation]] = [(use, reads[use]) for use in uses]
        tables += [(None, ruled)] if owner in ("", loosely(ruled.name)) else []
        return [(*table, own) for table in tables for own in table[1].columns if any(own is each for each in columns)]

    def _is_in_scope(self, use: TableUse, name: Tokens) -> bool:
        """Whether it stands, at any depth, in the FROM list of a SELECT around the name."""
        blocks = self.bindings.outline.blocks
        around = (each for each in blocks if any(name[-1] in walk(clause) for clause in each.clauses.values()))
        return any(use.parts[0] in walk(block.clauses.get("from", ())) for block in around)

    def _link(self, use: TableUse, key: Column, child: TableUse | None, table: Relation, own: Column) -> Link | None:
        """None unless the column stands for the parent and no other row, and can equal only one value of its key."""
        keys = [each for each in table.foreign_keys if own.name in each.columns]
        may_be_null = {each.name for each in table.columns if each.nullable} - {own.name}
        fitting = (
            each
            for each in keys
            if each.target == self.bindings.reads[use].key
            and (own.name, key.name) in zip(each.columns, each.target_columns, strict=False)
            and may_be_null.isdisjoint(each.columns)  # A null in another of its columns lifts a foreign key.
        )
        declared = next(fitting, None)
        if child is use or (not declared and (keys or table.is_in_unique_key(own.name))):
            return None
        # Texts must be compared as the key compares them, which on SQLite and DuckDB a foreign key does not assure.
        is_alike = _LENGTH.sub("", key.type) == _LENGTH.sub("", own.type) and key.collation == own.collation
        is_assured = declared and is_alike and self.dialect not in ("sqlite", "duckdb")
        is_exact = key.kind == own.kind and key.kind in KEY_KINDS
        return Link(child, table, own, declared) if is_assured or is_exact else None

    def _lookups(self, condition: Tokens) -> Iterator[Block]:
        """The sub-selects whose rows can only count in favour: plain ones after IN or EXISTS, under AND and OR."""
        for term in terms(condition, words("and or")) if condition else ():
            keywords, inside = [token.keyword for token in term], term[-1].inside if term else []
            is_lookup = keywords == ["exists", "("] or (keywords[-2:] == ["in", "("] and lone_name(term[:-2]))
            if not is_lookup or any(token.keyword in _NOT_IN_A_LOOKUP for token in inside):
                continue
            for block in self.bindings.outline.blocks:
                selected = block.clauses.get("select", ())
                clauses = block.clauses.keys() - ({"limit"} if keywords[0] == "exists" else set())
                is_plain = clauses <= _LOOKUP_CLAUSES and "(" not in [each.keyword for each in selected]
                if selected and selected[0] in inside and is_plain:
                    yield block
                    yield from self._lookups(block.clauses.get("where", ()))

    def _equated(self, block: Block) -> Iterator[tuple[Tokens, Tokens]]:
        """Pairs of columns that a sub-select holds equal: by its conditions, or as `other IN (SELECT own ...)`."""
        tokens = self.bindings.outline.tokens
        results = block.clauses.get("select", ())
        if selected := lone_name([token for token in results if token.keyword != "distinct"]):
            start = tokens.index(results[0])
            if [at(tokens, start - back).keyword for back in (3, 2, 1)] == ["in", "(", "select"]:
                is_qualified = at(tokens, start - 5).keyword == "."
                other = lone_name(tokens[start - 4 - 2 * is_qualified : start - 3])
                yield from [(selected, other)] if other else []
        for condition in (block.clauses.get("where", ()), *(use.on for use in block.tables)):
            for term in terms(condition):
                sides = [lone_name(side) for side in split(term, "=")]
                if len(sides) == 2 and all(sides):
                    yield from ((sides[0], sides[1]), (sides[1], sides[0]))
