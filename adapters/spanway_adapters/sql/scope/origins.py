"""Which columns of its tables each column of a view is made of. In doubt, of more."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from spanway_adapters.sql.guard.grammars import SET_OPERATORS, words
from spanway_adapters.sql.guard.outline import Block, Outline, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import Token, at, dotted, split, walk
from spanway_adapters.sql.schema import Name, Relation
from spanway_adapters.sql.scope.expressions import is_query, lacks_alias, without_alias
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.terms import lone_name

Origins = frozenset[tuple[Name, str]]
"""Columns, each as the key of its table and its name."""

_BEFORE_A_TABLE = words(", join straight_join lateral")
_MOST_ROUNDS = 32
_PICKS_COLUMNS = words("# columns pivot unpivot table")
_RENAME_A_STAR = {("*", "replace"), ("*", "rename"), (")", "replace"), (")", "rename"), ("by", "name")}


class _Output(NamedTuple):
    name: str
    origins: Origins


class _Input(NamedTuple):
    """An entry of a FROM list."""

    handle: str
    outputs: Sequence[_Output]
    others: Origins = frozenset()
    """What its unknown columns are made of, as those of a function."""


_Scope = Sequence[Sequence[_Input]]
"""The FROM lists that a name can mean, from the innermost."""


def origins(
    view: Relation, outline: Outline, tables: Callable[[TableUse], Sequence[Relation]]
) -> Mapping[str, Origins]:
    outputs = _Tracer(outline, tables).query(outline.top, ()) if _is_traceable(outline) else ()
    if len(outputs) == len(view.columns):
        return {column.name: output.origins for column, output in zip(view.columns, outputs, strict=True)}
    everything = _pooled(each for use in outline.tables for table in tables(use) for each in _columns(table))
    return {column.name: _named(outputs, column.name) or everything for column in view.columns}


def _is_traceable(outline: Outline) -> bool:
    """Some syntax picks or renames columns without naming them."""
    tokens = outline.tokens
    pairs = {(one.keyword, other.keyword) for one, other in pairwise(tokens)}
    joins = (group for group in tokens if group.keyword == "(" and not is_query(group))
    renames_join = outline.column_lists and any(use.parts[0] in each.inside for each in joins for use in outline.tables)
    renames_star = any(keyword == "*" for keyword, _ in pairs) and not pairs.isdisjoint(_RENAME_A_STAR)
    return not (renames_join or renames_star) and all(token.keyword not in _PICKS_COLUMNS for token in tokens)


@dataclass
class _Tracer:
    outline: Outline
    tables: Callable[[TableUse], Sequence[Relation]]
    ctes: dict[Token, Sequence[_Output]] = field(default_factory=dict)

    def query(self, tokens: Tokens, scope: _Scope) -> Sequence[_Output]:
        first, *others = list(self._branches(tokens, scope)) or [[]]
        for branch in others:
            matched = branch if len(branch) == len(first) else [_Output("", _pooled(branch))] * len(first)
            first = [_Output(one.name, one.origins | other.origins) for one, other in zip(first, matched, strict=True)]
        return first

    def _branches(self, tokens: Tokens, scope: _Scope) -> Iterator[Sequence[_Output]]:
        may_start = True
        for position, token in enumerate(tokens):
            if token.keyword == "select":
                start = at(tokens, position + 1)
                blocks = (each for each in self.outline.blocks if at(each.clauses.get("select", ()), 0) is start)
                yield from (self._block(block, scope) for block in blocks)
            elif may_start and token.keyword == "values":
                rows = [each for each in tokens[position:] if each.keyword == "("]
                yield [_Output("", self._read(rows, scope))] * len(split(at(rows, 0).inside))
            elif may_start and token.keyword == "(":
                yield self.query(token.inside, scope)
            may_start = token.keyword in SET_OPERATORS or (may_start and token.keyword in ("all", "distinct"))

    def _block(self, block: Block, outer: _Scope) -> Sequence[_Output]:
        inputs: list[_Input] = []
        outputs: list[_Output] = []
        scope = [inputs, [_Input("", outputs)], *outer]  # A result may read an earlier one by its alias.
        for each in self._inputs(block.clauses.get("from", ()), scope):
            inputs.append(each)  # One by one, since each may read those before it.
        for item in filter(None, split(block.clauses["select"])):
            value = without_alias(item)
            value = value[2:] if at(value, 0).keyword == "on" else value
            if at(value, 0).keyword == "*" or [each.keyword for each in value[1:3]] == [".", "*"]:
                meant = (each for each in inputs if loosely(value[0].name) in ("", each.handle))
                outputs += [output for each in meant for output in each.outputs]
            else:
                ends_in_alias = value and value[-1] is item[-1] and not (lone_name(value) or lacks_alias(value))
                read = [*(value[:-1] if ends_in_alias else value)]
                read += block.clauses.get("window", ()) if any(each.keyword == "over" for each in walk(item)) else ()
                outputs.append(_Output(item[-1].name, self._read(read, scope)))
        # Which rows a sub-select picks can depend on the row around it.
        others = (clause for name, clause in block.clauses.items() if name != "select")
        around = self._read([token for clause in others for token in walk(clause) if not token.inside], scope)
        around &= _pooled(output for inputs in outer for each in inputs for output in each.outputs)
        return [each._replace(origins=each.origins | around) for each in outputs]

    def _inputs(self, clause: Tokens, scope: _Scope) -> Iterator[_Input]:
        uses = {use.parts[0]: use for use in self.outline.tables}
        for position, token in enumerate(clause):
            end = position + max(2 * len(dotted(clause, position)) - 1, 1)
            if use := uses.get(token):
                columns = [column for table in self.tables(use) for column in _columns(table)]
                yield self._aliased(clause[end:], use.handle, (use.cte and self._cte(use.cte)) or columns)
            elif position and clause[position - 1].keyword not in _BEFORE_A_TABLE:
                continue
            elif token.keyword == "(" and is_query(token):
                yield self._aliased(clause[end:], token, self.query(token.inside, scope))
            elif token.keyword == "(":
                yield from self._inputs(token.inside, scope)
            elif token.keyword != "lateral" and at(clause, end).keyword == "(":
                yield self._aliased(clause[end + 1 :], token, ())._replace(others=self._read([clause[end]], scope))

    def _aliased(self, rest: Tokens, handle: Token, outputs: Sequence[_Output]) -> _Input:
        rest = rest[at(rest, 0).keyword == "as" :]
        names = at(rest, 1).inside if at(rest, 1) in self.outline.column_lists else ()
        is_alias = not handle.name or any(call.parts[0] is handle for call in self.outline.calls)
        return _Input(loosely((at(rest, 0) if is_alias else handle).name), _renamed(outputs, names))

    def _cte(self, name: Token) -> Sequence[_Output]:
        if name not in self.ctes:
            self.ctes[name] = []  # One that reads itself is traced until nothing more is found.
            rest = self.outline.tokens[self.outline.tokens.index(name) + 1 :]
            body = next(each for n, each in enumerate(rest) if n and each.inside)
            for _ in range(_MOST_ROUNDS):
                known, self.ctes[name] = self.ctes[name], _renamed(self.query(body.inside, ()), rest[0].inside)
                if known == self.ctes[name]:
                    break
        return self.ctes[name]

    def _read(self, value: Tokens, scope: _Scope) -> Origins:
        found: Origins = frozenset()
        for position, token in enumerate(value):
            parts = dotted(value, position) if at(value, position - 1).keyword not in (".", "::", "as") else []
            if token.inside:
                found |= (
                    _pooled(self.query(token.inside, scope)) if is_query(token) else self._read(token.inside, scope)
                )
            # What stands before a function's name may be its first argument.
            elif parts := parts[: -1 if at(value, position + 2 * len(parts) - 1).keyword == "(" else None]:
                found |= next(filter(None, (_meant(parts, inputs) for inputs in scope)), frozenset())
        return found


def _meant(parts: Tokens, inputs: Sequence[_Input]) -> Origins:
    """By a column's name with or without its table's, or by a table's name for the whole row."""
    names = [loosely(part.name) for part in parts]
    if len(names) == 1 or not any(each.handle in names[:-1] for each in inputs):
        if columns := _named([output for each in inputs for output in each.outputs], names[0]):
            return columns
        rows = [output for each in inputs if each.handle == names[0] for output in each.outputs]
        return _pooled(rows).union(*(each.others for each in inputs))
    owner = next(each for each in inputs if each.handle in names[:-1])
    return (_named(owner.outputs, names[names.index(owner.handle) + 1]) or _pooled(owner.outputs)) | owner.others


def _columns(table: Relation) -> list[_Output]:
    return [_Output(column.name, frozenset({(table.key, column.name)})) for column in table.columns]


def _renamed(outputs: Sequence[_Output], names: Tokens) -> list[_Output]:
    given = [each[0].name for each in split(names) if each]
    return [each._replace(name=given[n]) if n < len(given) else each for n, each in enumerate(outputs)]


def _named(outputs: Sequence[_Output], name: str) -> Origins:
    return _pooled(each for each in outputs if loosely(each.name) == loosely(name))


def _pooled(outputs: Iterable[_Output]) -> Origins:
    return frozenset(origin for each in outputs for origin in each.origins)
