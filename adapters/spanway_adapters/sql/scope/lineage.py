"""Which relations share rows, and which tables a view draws on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from spanway.errors import CallError
from spanway_adapters.sql.guard import Guard
from spanway_adapters.sql.guard.outline import Outline, TableUse
from spanway_adapters.sql.guard.reader import read
from spanway_adapters.sql.guard.routines import Reach
from spanway_adapters.sql.guard.tokens import scan
from spanway_adapters.sql.schema import Name, Relation, Schema, mentions
from spanway_adapters.sql.scope.names import Names
from spanway_adapters.sql.scope.origins import Origins, origins


class _Sources(NamedTuple):
    known: Sequence[Relation]
    are_all: bool = True


class Lineage:
    def __init__(self, schema: Schema, guard: Guard, names: Names, trusts: Callable[[Relation], bool]) -> None:
        self._schema, self._guard, self._names, self._trusts = schema, guard, names, trusts
        self._sources: dict[Name, _Sources] = {}
        self._origins: dict[Name, Mapping[str, Origins]] = {}

    def parents(self, relation: Relation) -> Iterator[Relation]:
        yield from filter(None, map(self._schema.linked.get, relation.parents))
        for owner in self._without_known_storage if relation.kind == "table" else ():
            if relation.name.casefold().startswith(f"{owner.name.casefold()}_") and not self._trusts(relation):
                yield owner

    @cached_property
    def _without_known_storage(self) -> list[Relation]:
        """SQLite names the tables that hold a virtual table's data only if it has that table's module."""
        virtual = (each for each in self._schema.listed if each.kind == "virtual table" and each.definition)
        return [each for each in virtual if each.key not in self._children]

    @cached_property
    def _children(self) -> dict[Name, list[Relation]]:
        found = defaultdict(list)
        for relation in self._schema.linked.values():
            for parent in relation.parents:
                found[parent].append(relation)
        return found

    def ancestors(self, relation: Relation) -> list[Relation]:
        return _closure(relation, self.parents)

    def descendants(self, relation: Relation) -> list[Relation]:
        return _closure(relation, lambda each: self._children.get(each.key, ()))

    def kin(self, relation: Relation) -> list[Relation]:
        """The relation, and those that it shares rows with, such as the other parent of a child."""
        holders = [relation, *self.descendants(relation)]
        above = (ancestor for each in holders for ancestor in self.ancestors(each))
        return list({each.key: each for each in (*holders, *above)}.values())

    def definition(self, view: Relation) -> Outline:
        shape, _ = scan(view.definition, self._guard.grammar)
        if next((text.lower() for _, kind, text in shape if kind != "comment"), "") == "create":
            start = next((n for n, (_, kind, text) in enumerate(shape) if (kind, text.lower()) == ("word", "as")), 0)
            shape = shape[start + 1 :]
        return read(shape, self._guard.grammar)

    def sources(self, view: Relation) -> list[Relation]:
        """What it is known to draw on, directly or not."""
        return _closure(view, lambda each: self._sources_of(each).known)

    def may_draw_on(self, view: Relation, tables: Sequence[Relation]) -> bool:
        """Through any number of views. What cannot be followed may draw on anything."""
        return any(each in tables for each in self.sources(view)) or self.is_opaque(view)

    def is_opaque(self, view: Relation) -> bool:
        return not all(self._sources_of(each).are_all for each in (view, *self.sources(view)))

    def origins(self, view: Relation, column: str) -> list[tuple[Relation, str]]:
        """The columns that one of a view's is made of, in the tables and views that it names."""
        if view.key not in self._origins:
            self._origins[view.key] = self._trace(view)
        return [(self._schema.linked[key], name) for key, name in self._origins[view.key].get(column, ())]

    def roots(self, view: Relation, column: str) -> set[tuple[Name, str]]:
        """The same, through any number of views."""
        found, waiting = set[tuple[Name, str]](), self.origins(view, column)
        while waiting:
            relation, name = waiting.pop()
            if (relation.key, name) not in found:
                found.add((relation.key, name))
                waiting += self.origins(relation, name)
        return {(key, name) for key, name in found if not self.origins(self._schema.linked[key], name)}

    def _trace(self, view: Relation) -> Mapping[str, Origins]:
        if view.kind not in ("view", "materialized view"):
            return {}
        try:
            return origins(view, self.definition(view), lambda use: self._meanings(use, view)[:1])
        except CallError:
            everything = frozenset((each.key, column.name) for each in self.named_by(view) for column in each.columns)
            return {column.name: everything for column in view.columns}

    def named_by(self, relation: Relation) -> list[Relation]:
        """What its definition may name, as the `content` of a full-text table."""
        others = (each for each in self._schema.relations.values() if each is not relation)
        return [each for each in others if mentions(relation.definition, each.name)]

    def _sources_of(self, relation: Relation) -> _Sources:
        if relation.key not in self._sources:
            self._sources[relation.key] = self._read_sources(relation)
        return self._sources[relation.key]

    def _read_sources(self, relation: Relation) -> _Sources:
        if relation.kind == "virtual table":
            return _Sources(self.named_by(relation))
        if relation.kind not in ("view", "materialized view"):
            return _Sources(())
        try:
            outline = self.definition(relation)
        except CallError:
            return _Sources(self.named_by(relation), are_all=False)
        meanings = {use: self._meanings(use, relation) for use in outline.tables}
        lost = any(not (found or use.cte) for use, found in meanings.items())
        called = (self._names.candidates(call.parts) for call in outline.calls if call.is_table)
        known = [each for found in (*meanings.values(), *called) for each in found]
        return _Sources(known, not (lost or outline.reports or self._may_call_own(outline)))

    def _may_call_own(self, outline: Outline) -> bool:
        try:
            return any(
                not each.builtin and each.reach is not Reach.PURE for each in self._guard.routines.check(outline)
            )
        except CallError:
            return True

    def _meanings(self, use: TableUse, view: Relation) -> list[Relation]:
        unreadable = (each for each in self._schema.unreadable.values() if each.name == use.parts[-1].exact)
        return [each for each in (*self._names.candidates(use.parts, [view.schema]), *unreadable) if each is not view]


def _closure(start: Relation, step: Callable[[Relation], Iterable[Relation]]) -> list[Relation]:
    """Everything that `step` leads to from `start`, directly or not."""
    found: dict[Name, Relation] = {}
    waiting = list(step(start))
    while waiting:
        if (relation := waiting.pop()).key not in found:
            found[relation.key] = relation
            waiting += step(relation)
    return list(found.values())
