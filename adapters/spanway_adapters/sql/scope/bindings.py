"""Which table each name in a rule belongs to.

An engine looks outwards for a name that a sub-select's tables lack. So once a column is renamed,
`customer_id IN (SELECT customer_id FROM assignment)` still runs, and holds for every row.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Block, Outline, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import CLOSERS, Token, at, split, walk
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.scope.expressions import cut, join_conditions
from spanway_adapters.sql.scope.names import Names
from spanway_adapters.sql.scope.terms import OPERATORS, terms

_BEFORE_NO_COLUMN = words(". as :: collate")
_BEFORE_A_VALUE = words("select distinct where on having and or not when then else between like is")
_MAY_BE_SYNTAX = words("""
    microsecond second minute hour day week month quarter year epoch date time char binary true false null user""")
_FROM_TABLE_FUNCTIONS = words("key value ordinality")


@dataclass(frozen=True)
class Stray:
    """A bare name that stands for a column outside its sub-select."""

    name: str
    table: Relation
    is_alone: bool
    """It is not simply compared with a column of the sub-select, so it has most likely lost its own."""


@dataclass
class Bindings:
    outline: Outline
    ruled: Relation
    reads: Mapping[TableUse, Relation]
    names: Names

    def columns(self, name: Tokens) -> Sequence[Column]:
        """What `column` or `table.column` may stand for. Nothing where that is not known."""
        column, owner = name[-1], self.names.written(name[-2]) if len(name) > 1 else ""
        if not owner and column.name in self._coined and not self._is_surely_stored(column):
            return ()
        uses = [use for use in self.reads if owner in ("", self.names.written(use.handle))]
        if owner and not uses and name[-2].name.casefold() != self.ruled.name.casefold():
            is_field = any(self.names.column(each, name[-2]) for each in (self.ruled, *self.reads.values()))
            return () if is_field else self.columns([column])
        for group in self._around(column):
            inside = (self.reads[use] for use in uses if group.index < use.parts[0].index < group.last)
            if found := [each for relation in inside if (each := self.names.column(relation, column))]:
                return found
        return list(filter(None, [self.names.column(self.ruled, column)]))

    def strays(self) -> Iterator[Stray]:
        for block, part in self._parts():
            sides, operators = cut(part, OPERATORS | words("in like between"))
            for side in sides:
                others = [token for each in sides if each is not side for token in _outside_sub_selects(each)]
                named = list(_outside_sub_selects(side))
                is_row = len(side) == 1 and len(split(side[0].inside)) > 1
                meets_own = any(self._is_own(token, block) for token in (others if operators else named))
                for token in named:
                    if (
                        self._is_bare(token)
                        and not self._is_own(token, block)
                        and (outer := self._outside(token, block))
                    ):
                        yield Stray(token.spelling, outer, is_row or not meets_own)

    def ambiguous(self) -> Iterator[tuple[Token, TableUse]]:
        """The bare names of a sub-select's own columns that an outer table has too, each with its table."""
        for block, part in self._parts():
            for token in filter(self._is_surely_a_column, _outside_sub_selects(part)) if self._is_known(block) else ():
                if len(owners := self._owners(token, block)) == 1 and self._outside(token, block):
                    yield token, owners[0]

    def may_drift(self) -> bool:
        """Whether a name that we cannot qualify could turn into an outer one, unnoticed by the engine."""
        qualified = {token for token, _ in self.ambiguous()}
        return any(
            self._is_bare(token) and token not in qualified and self._outside(token, block)
            for block, part in self._parts()
            for token in _outside_sub_selects(part)
        )

    def _is_surely_stored(self, token: Token) -> bool:
        """In a WHERE, a column of its tables comes before any name that the rule gives."""
        blocks = (each for each in self.outline.blocks if token in _outside_sub_selects(each.clauses.get("where", ())))
        return any(self._is_known(block) and self._owners(token, block) for block in blocks)

    def _around(self, token: Token) -> Iterator[Token]:
        """The sub-selects that hold it, from the innermost."""
        for group in reversed(self.outline.tokens):
            if group.index < token.index < group.last and any(each.keyword == "select" for each in group.inside):
                yield group

    def _parts(self) -> Iterator[tuple[Block, Tokens]]:
        """The results and conditions of each sub-select that has tables."""
        for block in filter(lambda each: each.items, self.outline.blocks):
            yield from ((block, item) for item in split(block.clauses.get("select", ())))
            joins = join_conditions(block.clauses.get("from", ()))
            conditions = (block.clauses.get("where"), block.clauses.get("having"), *joins)
            yield from ((block, term) for each in conditions if each for term in terms(each, words("and or")))

    def _is_known(self, block: Block) -> bool:
        """Whether it selects from tables alone, so that we know its columns."""
        return sum(use in self.reads and not use.renames_columns for use in block.tables) == block.items

    @cached_property
    def _coined(self) -> set[str]:
        """The names that the rule itself gives to columns."""
        tokens, blocks = self.outline.tokens, self.outline.blocks
        items = [item for block in blocks for item in split(block.clauses.get("select", ())) if len(item) > 1]
        aliases = [item[-1] for item in items if not self._is_surely_a_column(item[-1]) and item[-2].keyword != "."]
        lists = [*self.outline.column_lists, *(at(tokens, tokens.index(cte) + 1) for cte in self.outline.ctes)]
        lists += [call.arguments for call in self.outline.calls if call.parts[-1].name == "columns"]
        return {token.name for token in (*aliases, *walk(lists))} - {""}

    def _beside(self, token: Token, step: int) -> Token:
        return at(self.outline.tokens, self.outline.tokens.index(token) + step)

    def _is_bare(self, token: Token) -> bool:
        before, after = self._beside(token, -1), self._beside(token, 1)
        return before.keyword not in _BEFORE_NO_COLUMN and after.keyword not in (".", "(") and after.kind != "string"

    def _is_surely_a_column(self, token: Token) -> bool:
        before = self._beside(token, -1)
        follows_operator = before.kind == "symbol" and before.keyword not in CLOSERS.values()
        is_value = follows_operator or before.keyword in _BEFORE_A_VALUE
        return is_value and self._is_bare(token) and token.keyword not in _MAY_BE_SYNTAX

    def _is_own(self, token: Token, block: Block) -> bool:
        clause = block.clauses.get("from", ())
        if not self._is_bare(token):
            handles = {self.names.written(each) for each in walk(clause) if self._beside(each, 1).keyword != "."}
            return self._beside(token, 1).keyword == "." and self.names.written(token) in handles
        if self._is_known(block):
            return token.name == "rowid" or bool(self._owners(token, block))
        return token.name in self._coined | _FROM_TABLE_FUNCTIONS or any(
            self.names.column(relation, token) for relation in self._beneath(clause)
        )

    def _beneath(self, clause: Tokens) -> Iterator[Relation]:
        """The tables of a FROM list, through its sub-selects and CTEs."""
        tokens = set(walk(clause))
        for use in self.outline.tables:
            if use.parts[0] in tokens and use in self.reads:
                yield self.reads[use]
            elif use.parts[0] in tokens and use.cte and use.cte.index < use.parts[0].index:
                rest = self.outline.tokens[self.outline.tokens.index(use.cte) :]
                body = next(
                    each for each in rest if any(inner.keyword in ("select", "values") for inner in each.inside)
                )
                yield from self._beneath([body]) if body.last < use.parts[0].index else self.reads.values()

    def _owners(self, token: Token, block: Block) -> list[TableUse]:
        return [use for use in block.tables if self.names.column(self.reads[use], token)]

    def _outside(self, token: Token, block: Block) -> Relation | None:
        others = (read for use, read in self.reads.items() if use not in block.tables)
        return next((each for each in (self.ruled, *others) if self.names.column(each, token)), None)


def _outside_sub_selects(tokens: Tokens) -> Iterator[Token]:
    """The names, at any depth."""
    for token in tokens:
        yield from [token] if token.name else []
        if not any(each.keyword == "select" for each in token.inside):
            yield from _outside_sub_selects(token.inside)
