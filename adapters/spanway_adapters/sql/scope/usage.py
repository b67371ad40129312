"""Which columns of its tables a statement may use. In doubt, it uses all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from spanway_adapters.sql.guard.grammars import SET_OPERATORS, words
from spanway_adapters.sql.guard.outline import Outline, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import NOTHING, Token, at, split
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.terms import lone_name

_TAKE_ALL = words("natural columns # pivot unpivot")
_USE_RESULTS = SET_OPERATORS | words("group having order qualify")
_NO_VALUE = words("as distinct all")
_BEFORE_A_STAR = words("select distinct all returning , .")


@dataclass
class Usage:
    outline: Outline
    relations: Mapping[TableUse, Relation]

    def columns(self, use: TableUse) -> Sequence[Column]:
        columns = self.relations[use].columns
        return columns if self.takes_all(use) else [each for each in columns if loosely(each.name) in self.mentioned]

    def takes_all(self, use: TableUse) -> bool:
        if self.has_star or use.renames_columns or not use.handle.name or (use.prefix and use.prefix.keyword != "only"):
            return True
        # A write's target keeps all, and so does a table of a join in brackets, which can rename its columns.
        if use is self.outline.target or not any(use in block.tables for block in self.outline.blocks):
            return True
        # A table's name stands for its whole row, and so it does in `c.to_json`, which is a call.
        names = {loosely(column.name) for column in self.relations[use].columns}
        return not self._members.get(loosely(use.handle.name), set()) <= names

    @cached_property
    def mentioned(self) -> set[str]:
        return {loosely(token.name) for token in self.outline.tokens if token.name}

    @cached_property
    def swaps_names(self) -> bool:
        """Whether a result may be one column under the name of another."""
        columns = {loosely(column.name) for relation in self.relations.values() for column in relation.columns}
        calls = {call.parts[0] for call in self.outline.calls}
        for item in (item for block in self.outline.blocks for item in split(block.clauses.get("select", ()))):
            *value, alias = [token for token in item if token.keyword not in _NO_VALUE] or [NOTHING]
            is_new = value and value[-1].keyword != "." and (not alias.name or value[-1].name != alias.name)
            if is_new and calls.isdisjoint(value) and (alias.kind == "string" or loosely(alias.name) in columns):
                return True
        return False

    def computes_with(self, name: str) -> bool:
        """Whether a name stands anywhere but as a result column of the statement's only SELECT."""
        items = split(self.outline.blocks[0].clauses.get("select", ())) if len(self.outline.blocks) == 1 else []
        values = (split(item, "as")[0] for item in items)
        results = {token for value in values for token in lone_name(value)}
        return any(loosely(token.name) == name and token not in results for token in self.outline.tokens)

    def selects_twice(self, name: str) -> bool:
        lists = (block.clauses.get("select", ()) for block in self.outline.blocks)
        return any(sum(loosely(token.name) == name for token in each) + self.has_star > 1 for each in lists)

    @cached_property
    def _members(self) -> Mapping[str, set[str]]:
        """What follows each name after a dot, with an empty text for a name that stands alone."""
        tokens, declarations = self.outline.tokens, self.outline.declarations
        found: dict[str, set[str]] = {}
        for position, token in enumerate(tokens):
            if token.name and token not in declarations and at(tokens, position - 1).keyword != "as":
                member = at(tokens, position + 2).name if at(tokens, position + 1).keyword == "." else ""
                found.setdefault(loosely(token.name), set()).add(loosely(member))
        return found

    @cached_property
    def has_star(self) -> bool:
        idle = {token for group in _tests_of_existence(self.outline.tokens) for token in group.inside[1:2]}
        keywords = [token.keyword for token in self.outline.tokens if token not in idle]
        pairs = set(pairwise(keywords))
        # Any other star is a multiplication, or that of count(*).
        before = _BEFORE_A_STAR | {")"} if ("distinct", "on") in pairs else _BEFORE_A_STAR
        blocks = [block for block in self.outline.blocks if block is not self.outline.written]
        return (
            not _TAKE_ALL.isdisjoint(keywords)
            or any((keyword, "*") in pairs for keyword in before)
            or not pairs.isdisjoint([("*", "from"), ("*", ",")])  # After a modifier such as STRAIGHT_JOIN.
            or any("select" not in block.clauses for block in blocks)
        )


def _tests_of_existence(tokens: Tokens) -> Iterator[Token]:
    """The brackets of each `EXISTS (SELECT * FROM ...)` whose star stands for no column."""
    for word, group in pairwise(tokens):
        inside = [token.keyword for token in group.inside] if word.keyword == "exists" else []
        if inside[:3] == ["select", "*", "from"] and _USE_RESULTS.isdisjoint(inside):
            yield group
