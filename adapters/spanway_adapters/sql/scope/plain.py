"""Finds the statements whose reply is the same under any plan. They need no fence, and keep every index.

Nothing in such a statement can fail on a row, and an ORDER BY that we complete leaves one right answer.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from spanway_adapters.sql.guard.grammars import SET_OPERATORS, words
from spanway_adapters.sql.guard.outline import Block, Outline, Tokens
from spanway_adapters.sql.guard.tokens import at, split
from spanway_adapters.sql.schema import Column
from spanway_adapters.sql.scope.comparisons import Comparisons, Place
from spanway_adapters.sql.scope.outputs import grouped_columns
from spanway_adapters.sql.scope.seeks import sorts_alike

PAGING = words("limit offset fetch")
CONSTANTS = words("number string placeholder")

_MOST_TOKENS = 3000  # This bounds our own work.
_CLAUSES = words("select from where group order") | PAGING
_AGGREGATES = words("count sum min max avg")
_JOIN_WORDS = words(". , as on join inner left right full outer cross")
_PAGING_WORDS = PAGING | words(", all first next row rows only")

TieBreaker = Place | int
"""A column, or the number of a result column."""


def lone_select(outline: Outline) -> Block | None:
    """The statement, if it is one SELECT from tables alone, and an ORDER BY or a LIMIT can be added to it."""
    if outline.verb != "select" or len(outline.blocks) != 1 or outline.ctes or outline.top[0].keyword != "select":
        return None
    [block] = outline.blocks
    keywords = {token.keyword for token in outline.tokens}
    is_alone = block.items == len(block.tables) == len(outline.tables) and not keywords & (
        SET_OPERATORS | {"values", "ties"}
    )
    # MariaDB's OFFSET and FETCH start no clause of their own.
    is_whole = block.clauses.keys() <= _CLAUSES and (keywords & PAGING <= block.clauses.keys() or "limit" in keywords)
    return block if is_alone and is_whole else None


def has_one_plan(outline: Outline) -> bool:
    """Whether it only filters, sorts or adds up the rows of one table, which leaves a planner nothing to choose."""
    block = lone_select(outline)
    chooses = any(token.keyword in ("group", "distinct", "over") for token in outline.tokens)
    return block is not None and block.items == 1 and not chooses


def only_counts(outline: Outline) -> bool:
    """Whether it can do no more than count a table's rows. A sample or a sum of floats would show their batches."""
    samples = any(token.keyword in ("sample", "tablesample") for token in outline.tokens)
    return has_one_plan(outline) and not samples and all(call.parts[-1].name == "count" for call in outline.calls)


def tie_breakers(comparisons: Comparisons) -> Sequence[TieBreaker] | None:
    """What its ORDER BY must end with. None unless the statement is plain."""
    outline = comparisons.outline
    if not (block := lone_select(outline)) or len(outline.tokens) > _MOST_TOKENS:
        return None
    conditions = [block.clauses.get("where", ()), *(use.on for use in block.tables)]
    paging = [token for name in PAGING for token in block.clauses.get(name, ())]
    if (
        any(relation.kind != "table" for relation in comparisons.relations.values())
        or not _is_only_joins(block)
        or not all(token.kind in CONSTANTS or token.keyword in _PAGING_WORDS for token in paging)
        or not all(comparisons.harmless(condition, block) for condition in conditions)
    ):
        return None
    return _Select(comparisons, block).tie_breakers()


def _is_only_joins(block: Block) -> bool:
    """Whether each token of FROM is one that we understand, so that no condition goes unseen."""
    known = {token for use in block.tables for token in (*use.parts, use.alias, *use.on)}
    tokens = block.clauses.get("from", ())
    conditions = sum(token.keyword == "on" for token in tokens) == sum(bool(use.on) for use in block.tables)
    return conditions and all(token in known or token.keyword in _JOIN_WORDS for token in tokens)


@dataclass
class _Select:
    comparisons: Comparisons
    block: Block

    @cached_property
    def distinct(self) -> bool:
        return at(self.block.clauses["select"], 0).keyword == "distinct"

    @cached_property
    def written_items(self) -> Sequence[Tokens]:
        return split(self.block.clauses["select"][self.distinct :])

    @cached_property
    def items(self) -> Sequence[Tokens]:
        return [item[:-2] if at(item, len(item) - 2).keyword == "as" else item for item in self.written_items]

    @cached_property
    def order(self) -> Sequence[Tokens]:
        """The keys of ORDER BY, but for those that only point at a result column."""
        aliases = {item[-1].name for item in self.written_items if at(item, len(item) - 2).keyword == "as"} - {""}
        keys = map(_without_direction, self.keys("order"))
        return [key for key in keys if len(key) != 1 or not (key[0].kind == "number" or key[0].name in aliases)]

    def keys(self, clause: str) -> Sequence[Tokens]:
        return split(self.block.clauses[clause]) if clause in self.block.clauses else []

    def tie_breakers(self) -> Sequence[TieBreaker] | None:
        parts = [*self.items, *self.order]
        if any(at(key, 0).kind == "placeholder" for key in (*self.order, *self.keys("group"))):
            return None  # Where a driver writes it into the text, it is the number of a result column.
        if self.comparisons.fence.rounds_keys and not all(map(sorts_alike, self.sorted_columns())):
            return None
        if self.distinct or "group" in self.block.clauses or any(map(_is_aggregate, parts)):
            return self.by_results(parts)
        return self.by_keys() if all(map(self.is_bare, parts)) else None

    def sorted_columns(self) -> Iterator[Column]:
        """Those that ORDER BY or GROUP BY may mean."""
        is_direct = len(self.order) == len(self.keys("order"))
        parts = [*self.order, *self.keys("group"), *(() if is_direct else self.items)]
        places = {place for part in parts for place in self.places(part)}
        takes_all = any(at(part, len(part) - 1).keyword == "*" for part in parts)
        for use in self.block.tables:
            yield from (each for each in self.comparisons.relations[use].columns if takes_all or (use, each) in places)

    def is_bare(self, item: Tokens) -> bool:
        """A star, a column or a constant."""
        keywords = [token.keyword for token in item]
        is_star = keywords == ["*"] or (keywords[1:] == [".", "*"] and bool(item[0].name))
        return is_star or (len(item) == 1 and item[0].kind in CONSTANTS) or bool(self.places(item))

    def places(self, item: Tokens) -> list[Place]:
        return self.comparisons.places(item, self.block)

    def by_keys(self) -> Sequence[Place] | None:
        places = []
        for use in self.block.tables:
            relation = self.comparisons.relations[use]
            key = self.comparisons.restrictions.sorting_key(relation)
            if not key:
                return None
            places += [(use, column) for column in key]
        return places

    def by_results(self, parts: Sequence[Tokens]) -> Sequence[int] | None:
        """Where rows are merged, each value must be one that does not depend on which row came first."""
        fixed = grouped_columns(self.block, self.comparisons)
        if "group" not in self.block.clauses and not any(map(_is_aggregate, parts)):
            fixed = [place for item in self.items for place in self.places(item)]
        elif self.distinct:
            return None
        if not all(map(self.is_bare, self.keys("group"))) or not all(self.is_settled(each, fixed) for each in parts):
            return None
        numbers = sorted(range(1, len(self.items) + 1), key=lambda number: _is_aggregate(self.items[number - 1]))
        return numbers if fixed or "group" in self.block.clauses else ()

    def is_settled(self, item: Tokens, fixed: Sequence[Place]) -> bool:
        if not _is_aggregate(item):
            return self.is_exact(item) and self.places(item)[0] in fixed
        is_distinct = at(item[1].inside, 0).keyword == "distinct"
        argument = item[1].inside[is_distinct:]
        # MySQL adds up dates as floats, and without an index takes partial ones such as 2020-02-00 for one.
        if item[0].keyword == "count":
            dated = any(column.kind in ("date", "timestamp") for _, column in self.places(argument))
            return self.is_bare(argument) and not (dated and is_distinct and self.comparisons.fence.rounds_keys)
        adds = item[0].keyword in ("sum", "avg")
        return self.is_exact(argument) and (not adds or self.places(argument)[0][1].kind in ("integer", "decimal"))

    def is_exact(self, item: Tokens) -> bool:
        if not (place := self.comparisons.plain_place(item, self.block)):
            return False
        declared = place[1].type
        return " collate " not in declared and bool(re.fullmatch(self.comparisons.fence.exact_types, declared))


def _is_aggregate(item: Tokens) -> bool:
    return len(item) == 2 and item[0].keyword in _AGGREGATES and item[1].keyword == "("


def _without_direction(key: Tokens) -> Tokens:
    if [token.keyword for token in key[-2:]] in (["nulls", "first"], ["nulls", "last"]):
        key = key[:-2]
    return key[:-1] if at(key, len(key) - 1).keyword in ("asc", "desc") else key
