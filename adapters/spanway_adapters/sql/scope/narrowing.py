"""Finds the conditions that may be copied inside a fence, where they reach an index."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Block, TableUse
from spanway_adapters.sql.guard.template import Editor, Part
from spanway_adapters.sql.guard.tokens import split
from spanway_adapters.sql.schema import Column
from spanway_adapters.sql.scope.comparisons import EQUALITIES, KEY_KINDS, Comparison, Comparisons, Link, Place
from spanway_adapters.sql.scope.terms import terms

_MOST_TERMS, _MOST_TABLES, _MOST_HOPS = 50, 8, 3  # These bound our own work, and the engine's.
# Where these stand in a FROM list, dropping a row early can change which others match.
_ORDER_MATTERS = words("asof positional nearest semi anti pivot unpivot sample tablesample")


@dataclass(frozen=True)
class Condition:
    """A column against constants."""

    column: Column
    operator: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Narrowing:
    """What holds for every row of a table that its SELECT can use."""

    conditions: Sequence[Condition] = ()
    lookups: Sequence["Lookup"] = ()

    def by_key(self, key: Sequence[Column], *operators: str) -> Sequence[Condition]:
        """The conditions that name rows by the whole of `key`, if there are such."""
        found = [each for each in self.conditions if each.column in key and each.operator in operators]
        return found if {each.column for each in found} == set(key) else ()


@dataclass(frozen=True)
class Lookup:
    """A column's value is among those that a joined table has in its own narrowed rows."""

    column: Column
    place: Place
    narrowing: Narrowing


def narrowings(comparisons: Comparisons, editor: Editor) -> Mapping[TableUse, Narrowing]:
    outline = comparisons.outline
    return {
        use: narrowing
        for block in filter(None, {*outline.blocks, outline.written})
        if not any(token.keyword in _ORDER_MATTERS for token in block.clauses.get("from", ()))
        for use, narrowing in _Joins(comparisons, block, editor).narrowings()
    }


class _Joins:
    """The tables of one SELECT, and the equalities between them."""

    def __init__(self, comparisons: Comparisons, block: Block, editor: Editor) -> None:
        self._comparisons, self._block, self._editor = comparisons, block, editor
        where = list(islice(terms(block.clauses.get("where", ())), _MOST_TERMS))
        links = [link for term in where if (link := comparisons.link(term, block))]
        joins = [
            link
            for use in block.tables
            for term in islice(terms(use.on), _MOST_TERMS)
            if (link := comparisons.link(term, block)) and _joins_in_sight(use, link, block)
        ]
        if not any(token.keyword in ("left", "right", "full") for token in block.clauses.get("from", ())):
            links, joins = links + joins, []
        # The far side of an outer join may be absent from a row, so nothing further follows from it.
        self._inner, self._outer = _both_ways(links), _both_ways(joins)
        self._conditions: dict[TableUse, list[Condition]] = {}
        # Only of these is it known that each result has a row, so only these can narrow another table.
        self._present = {near[0] for near, _ in self._inner}
        for comparison in filter(None, (comparisons.comparison(term, block) for term in where)):
            self._present.add(comparison.place[0])
            for use, column in self._equal_places(comparison):
                if parts := self._spelt(comparison, (use, column)):
                    self._conditions.setdefault(use, []).append(Condition(column, comparison.operator, parts))

    def narrowings(self) -> Iterator[tuple[TableUse, Narrowing]]:
        may_look_up = len(self._block.tables) <= _MOST_TABLES and not self._comparisons.fence.casts_columns
        for use in self._block.tables:
            hops = _MOST_HOPS if may_look_up and not any(each.kind in KEY_KINDS for each in self._picked(use)) else 0
            yield use, self._narrowing(use, self._inner + self._outer, {use}, hops)

    def _equal_places(self, comparison: Comparison) -> list[Place]:
        """Its column, and the integer columns that the joins make equal to it and that read its constants alike."""
        places, own = [comparison.place], comparison.place[1]
        if own.kind != "integer":
            return places
        for place in places:
            places += [far for near, far in self._inner if near == place and far not in places]
        places += [far for near, far in self._outer if near in places and far not in places]
        widens = comparison.numeric and "int" in own.type.lower()
        return [each for each in places if each[1].type == own.type or (widens and "int" in each[1].type.lower())]

    def _picked(self, use: TableUse) -> list[Column]:
        """The columns that must equal a constant."""
        return [each.column for each in self._conditions.get(use, ()) if each.operator in EQUALITIES]

    def _narrowing(self, use: TableUse, links: Sequence[Link], seen: set[TableUse], hops: int) -> Narrowing:
        # On SQLite the left one of two texts gives the collation, and a lookup may swap them.
        kinds = KEY_KINDS if self._comparisons.restrictions.guard.grammar.name == "sqlite" else KEY_KINDS | {"text"}
        lookups = []
        for (near, column), place in links if hops else ():
            if near is use and place[0] in self._present - seen and column.kind in kinds:
                seen.add(place[0])
                further = self._narrowing(place[0], self._inner, seen, hops - 1)
                lookups += [Lookup(column, place, further)] if self._picked(place[0]) or further.lookups else []
        return Narrowing(self._conditions.get(use, ()), lookups)

    def _spelt(self, comparison: Comparison, place: Place) -> list[Part]:
        column = place[1]
        name = self._comparisons.restrictions.guard.grammar.quoted(column.name)
        if comparison.operator in EQUALITIES | {"between"} and self._comparisons.misleads_rule(place):
            return self._without_equality(name, comparison)
        if not self._comparisons.fence.casts_columns:
            return [f"{name} {comparison.operator} ", *self._editor.text(comparison.operand)]
        if comparison.operator == "=" and column.kind in KEY_KINDS | {"text"}:
            return [f"{name} = TRY_CAST(", *self._editor.text(comparison.operand), f" AS {column.type})"]
        return []

    def _without_equality(self, name: str, comparison: Comparison) -> list[Part]:
        """These forms reach the index too, and give the planner no one value to put in the column's place."""
        operand, text = comparison.operand, self._editor.text
        if comparison.operator == "between" and len(ends := split(operand, "and")) == 2:
            return [f"{name} >= ", *text(ends[0]), f" AND {name} <= ", *text(ends[1])]
        values = operand[0].inside if comparison.operator == "in" else operand
        return [f"{name} IN (", *text(values), ", NULL)"] if values else []


def _joins_in_sight(use: TableUse, link: Link, block: Block) -> bool:
    """Whether it links the table of its ON to one that ON can see. Any other name there belongs to an outer SELECT."""
    earlier, later = sorted((place[0] for place in link), key=lambda each: each.handle.index)
    between = range(earlier.handle.index, later.handle.index)
    commas = [token for token in block.clauses.get("from", ()) if token.keyword == "," and token.index in between]
    return later is use and earlier is not use and not commas


def _both_ways(links: Sequence[Link]) -> list[Link]:
    return list(dict.fromkeys(each for near, far in links[:_MOST_TERMS] for each in ((near, far), (far, near))))
