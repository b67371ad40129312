"""Which table each bare name in a rule's sub-selects belongs to.

An engine looks outwards for a name that a sub-select's tables lack. So once a column is renamed,
`customer_id IN (SELECT customer_id FROM assignment)` still runs, and holds for every row.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Block, Outline, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import CLOSERS, Token, at, split, walk
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.names import Names
from spanway_adapters.sql.scope.terms import terms

_BEFORE_NO_COLUMN = words(". as :: collate")
_BEFORE_A_VALUE = words("select distinct where on having and or not when then else between like")
_MAY_BE_SYNTAX = words("""
    microsecond second minute hour day week month quarter year epoch date time char binary true false null user""")


@dataclass(frozen=True)
class Stray:
    """A bare name that stands for a column outside its sub-select."""

    name: str
    table: Relation
    is_alone: bool
    """Its condition or result uses nothing of the sub-select's own, so it has most likely lost its column."""


@dataclass
class Bindings:
    outline: Outline
    ruled: Relation
    reads: Mapping[TableUse, Relation]
    names: Names

    def strays(self) -> Iterator[Stray]:
        for block, part in self._parts():
            named = list(_outside_sub_selects(part))
            nests = any(token.keyword == "select" for token in walk(part))
            is_alone = not nests and not any(self._is_own(token, block) for token in named)
            for token in named:
                if self._is_bare(token) and not self._is_own(token, block) and (outer := self._outside(token, block)):
                    yield Stray(token.spelling, outer, is_alone)

    def ambiguous(self) -> Iterator[tuple[Token, TableUse]]:
        """The bare names of a sub-select's own columns that an outer table has too, each with its table."""
        for block, part in self._parts():
            for token in filter(self._is_surely_a_column, _outside_sub_selects(part)):
                if len(owners := self._owners(token, block)) == 1 and self._outside(token, block):
                    yield token, owners[0]

    def _parts(self) -> Iterator[tuple[Block, Tokens]]:
        """The results and conditions of each sub-select whose columns are all known."""
        for block in self.outline.blocks:
            known = [use for use in block.tables if use in self.reads and not use.renames_columns]
            if not known or len(known) < block.items:
                continue
            yield from ((block, item) for item in split(block.clauses.get("select", ())))
            conditions = (block.clauses.get("where"), block.clauses.get("having"), *(use.on for use in known))
            yield from ((block, term) for each in conditions if each for term in terms(each, words("and or")))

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
        if self._is_bare(token):
            return token.name == "rowid" or bool(self._owners(token, block))
        handles = [self.names.written(use.handle) for use in block.tables]
        return self._beside(token, 1).keyword == "." and self.names.written(token) in handles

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
