"""Reads a statement's clauses, tables and calls off its tokens.

Expressions are searched but not parsed. A table can stand only after a few reserved words, and a function only
before a bracket, so all are found whatever syntax surrounds them.
"""

from collections.abc import Iterator, Mapping

from spanway.errors import CallError
from spanway_adapters.sql.guard.ambiguities import (
    JOIN_KINDS,
    is_nested_write,
    nests_joins,
    starts_clause,
    starts_phrase,
    without_join_kind,
)
from spanway_adapters.sql.guard.grammars import SET_OPERATORS, Grammar, words
from spanway_adapters.sql.guard.inquiries import is_inquiry
from spanway_adapters.sql.guard.outline import Block, Call, Outline, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import Shape, Token, at, dotted, nest, not_understood, tokenize, walk
from spanway_adapters.sql.guard.vocabulary import SYNTAX

Ctes = Mapping[str, Token]

WRITES = words("insert update delete")
_NESTED_WRITES = WRITES | words("merge replace copy truncate")
_TAKE_FROM = words("extract substring substr mid trim overlay")
_MODIFIERS = words("low_priority high_priority delayed quick ignore")
_BEFORE_A_HINTED_JOIN = (["index", "for"], ["key", "for"])
_HINTS = words("use force ignore indexed not tablesample")
_NOT_ALIASES = words("inner left right full cross natural on using for with into")


def read(shape: Shape, grammar: Grammar) -> Outline:
    tokens = tokenize(shape, grammar)
    outline = Outline(tokens, nest(tokens))
    if is_inquiry(tokens, grammar):
        outline.is_inquiry, outline.reports = True, [tokens[0]]
    else:
        _Reader(outline, grammar).statement()
    return outline


class _Reader:
    def __init__(self, outline: Outline, grammar: Grammar) -> None:
        self.outline, self.grammar = outline, grammar

    def statement(self) -> None:
        tokens, ctes = self.with_list(self.outline.top, {})
        first = self.outline.verb_token = at(tokens, 0)
        if first.keyword in self.grammar.starters | self.grammar.reports | {"("}:
            self.query(tokens, ctes)
            return
        self.outline.verb = first.keyword
        if first.keyword in WRITES:
            start = 3 if at(tokens, 1).keyword == "or" else 1
            while self.grammar.dialect == "mysql" and at(tokens, start).keyword in _MODIFIERS:
                start += 1
            (self.insert if first.keyword == "insert" else self.change)(tokens[start:], ctes)

    def insert(self, tokens: Tokens, ctes: Ctes) -> None:
        tokens = tokens[1:] if at(tokens, 0).keyword == "into" else tokens
        parts = self.table_name(tokens)
        target = self.outline.target = TableUse(parts)
        self.outline.tables.append(target)
        rest = tokens[2 * len(parts) - 1 :]
        if at(rest, 0).keyword == "as":
            target.alias, rest = at(rest, 1), rest[2:]
        if at(rest, 0).keyword == "by" and at(rest, 1).keyword in ("name", "position"):
            rest = rest[2:]
        if at(rest, 0).keyword == "(" and not self.is_query(rest[0].inside):
            self.expression(rest[:1], ctes)
            rest = rest[1:]
        if at(rest, 0).keyword == "overriding" and at(rest, 2).keyword == "value":
            self.outline.options, rest = rest[:3], rest[3:]
        self.query(*self.with_list(rest, ctes), starters=words("on"))

    def change(self, tokens: Tokens, ctes: Ctes) -> None:
        outline, is_update = self.outline, self.outline.verb == "update"
        [block, *_] = self.query(tokens, ctes, starters=words("set") if is_update else frozenset())
        if is_update:
            self.from_list(block.clauses.get("", ()), targets := Block(), ctes)
            block.tables, block.items = targets.tables + block.tables, targets.items + block.items
            outline.joins_targets = targets.items > 1
        else:
            outline.joins_targets = self.grammar.dialect == "mysql" and (block.items > 1 or "" in block.clauses)
        named = block.clauses.get("" if is_update else "from", ())
        if not block.tables or not (outline.joins_targets or block.tables[0].parts[0] in named[:2]):
            raise not_understood("because it names no table to change", "Check its syntax.")
        outline.written, outline.target = block, block.tables[0]
        outline.target.cte = None
        for token in walk(block.clauses.get("where", ())) if self.grammar.dialect == "sqlite" else ():
            if token.kind == "quoted":  # Or `WHERE "typo" <> 1` would compare a string, and match every row.
                token.text = self.grammar.quoted(token.spelling)

    def with_list(self, tokens: Tokens, ctes: Ctes) -> tuple[Tokens, Ctes]:
        """Reads a leading WITH, and returns what follows it and the CTEs that are known there."""
        if at(tokens, 0).keyword != "with":
            return tokens, ctes
        recursive = at(tokens, 1).keyword == "recursive"
        position, bodies = 1 + recursive, []
        while True:
            name, body = at(tokens, position), self.cte_body(tokens, position)
            bodies.append((name, tokens[body]))
            position = body + 1
            if at(tokens, position).keyword in ("search", "cycle"):
                position = self.past_search_and_cycle(tokens, position)
            if at(tokens, position).keyword != ",":
                break
            position += 1
        if recursive or self.grammar.recursion_is_implied:
            ctes = {**ctes, **{name.name: name for name, _ in bodies}}
        for name, group in bodies:
            self.outline.ctes.append(name)
            self.group(group, ctes)
            ctes = {**ctes, name.name: name}
        return tokens[position:], ctes

    def cte_body(self, tokens: Tokens, start: int) -> int:
        for position in range(start + 2, min(start + 9, len(tokens))):
            if tokens[position].keyword == "(" and tokens[position - 1].name in ("as", "materialized"):
                if not tokens[start].name:
                    break
                for token in tokens[start + 1 : position]:
                    self.expression(token.inside, {})
                return position
        raise not_understood("in its WITH list", "Write WITH name AS (SELECT ...).")

    @staticmethod
    def past_search_and_cycle(tokens: Tokens, position: int) -> int:
        while closer := {"search": "set", "cycle": "using"}.get(at(tokens, position).keyword):
            while at(tokens, position).keyword != closer:
                if at(tokens, position).keyword == "(" or position > len(tokens):
                    raise not_understood("in its SEARCH or CYCLE clause", "Check its syntax.")
                position += 1
            position += 2
        return position

    def is_query(self, tokens: Tokens) -> bool:
        first = at(tokens, 0).keyword
        if first == "values":
            return at(tokens, 1).keyword in ("(", "row")
        return first in self.grammar.starters | self.grammar.reports or (first in WRITES and bool(at(tokens, 1).name))

    def group(self, group: Token, ctes: Ctes, function: str = "") -> None:
        if function in _TAKE_FROM and not any(token.keyword == "select" for token in group.inside):
            self.expression(group.inside, ctes)
            return
        tokens, ctes = self.with_list(group.inside, ctes)
        if at(tokens, 0).keyword in _NESTED_WRITES and is_nested_write(tokens):
            raise CallError("denied", "A statement cannot hold a write inside it.", "Send the write on its own.")
        self.query(tokens, ctes)

    def query(self, tokens: Tokens, ctes: Ctes, starters: frozenset[str] = frozenset()) -> list[Block]:
        blocks = [Block()]
        for first, clause in self.clauses(tokens, starters):
            word = first.keyword if first else ""
            if word in SET_OPERATORS or word in blocks[-1].clauses:
                blocks.append(Block())
            blocks[-1].clauses[word] = clause
            if word == "" or word in SET_OPERATORS:
                self.note_report(clause)
            if word == "from":
                self.from_list(clause, blocks[-1], ctes)
            elif word == "table":
                self.expression(clause[2 * len(self.use(clause, ctes, first).parts) - 1 :], ctes)
            elif word or "set" not in starters:
                self.expression(clause, ctes)
        self.outline.blocks += [block for block in blocks if "select" in block.clauses or block.items]
        return blocks

    def note_report(self, tokens: Tokens) -> None:
        first = next((token for token in tokens if token.keyword not in ("all", "distinct", "by", "name")), None)
        if first and first.keyword in self.grammar.reports:
            self.outline.reports.append(first)

    def clauses(
        self, tokens: Tokens, starters: frozenset[str] = frozenset(), current: str = ""
    ) -> Iterator[tuple[Token | None, Tokens]]:
        """Each clause's first word and the rest of it. What comes before any such word has no first."""
        first: Token | None = None
        start, known = 0, self.grammar.clauses | starters
        for position, token in enumerate(tokens):
            if token.keyword in known and starts_clause(tokens, position, first.keyword if first else current):
                if first or position:
                    yield first, tokens[start:position]
                first, start = token, position + 1 + (token.keyword in ("group", "order"))
        yield first, tokens[start:]

    def from_list(self, tokens: Tokens, block: Block, ctes: Ctes) -> None:
        start, joined = 0, self.outline.verb != "delete"
        for position, token in enumerate(tokens):
            is_hint = [each.keyword for each in tokens[max(position - 2, 0) : position]] in _BEFORE_A_HINTED_JOIN
            joins = token.keyword in (",", "join")
            if self.grammar.dialect == "mysql":
                joins = (joins or token.keyword == "straight_join") and not is_hint
            if joins or (token.keyword == "using" and not joined and not block.items):
                self.from_item(tokens[start:position], block, ctes)
                start, joined = position + 1, True
        self.from_item(tokens[start:], block, ctes)
        # In `a JOIN b JOIN c ON x ON y` a condition does not belong to the table before it.
        if nests_joins(tokens):
            for use in block.tables:
                use.on = ()

    def from_item(self, tokens: Tokens, block: Block, ctes: Ctes) -> None:
        """One entry of a FROM list, and whatever follows it up to the next comma or JOIN."""
        block.items += 1
        prefix = tokens[0] if at(tokens, 0).keyword in self.grammar.table_prefixes else None
        tokens = tokens[1:] if prefix else tokens
        first, use = at(tokens, 0), None
        if first.keyword == "(":
            self.nested_from(first, ctes)
            end = 1
        elif first.keyword == "rows" and at(tokens, 1).keyword == "from":
            self.expression(tokens[2:3], ctes)
            end = 3
        elif at(tokens, end := 2 * len(self.table_name(tokens)) - 1).keyword == "(":
            self.outline.calls.append(Call(dotted(tokens), tokens[end], is_table=True))
            self.group(tokens[end], ctes)
            end += 1
        elif self.grammar.dialect != "mysql" or first.keyword != "dual":
            block.tables.append(use := self.use(tokens, ctes, prefix))
        self.after_item(tokens[end:], use or TableUse(()), ctes)

    def nested_from(self, group: Token, ctes: Ctes) -> None:
        if self.is_query(group.inside):
            self.group(group, ctes)
            return
        first, joined = next(self.clauses(group.inside, current="from"))
        self.from_list(() if first else joined, Block(items=1), ctes)
        self.query(group.inside[len(joined) :], ctes)

    def after_item(self, tokens: Tokens, use: TableUse, ctes: Ctes) -> None:
        if at(tokens, 0).keyword == "with" and at(tokens, 1).keyword == "ordinality":
            tokens = tokens[2:]
        if at(tokens, 0).keyword == "partition" and at(tokens, 1).keyword == "(" and self.grammar.dialect == "mysql":
            use.partition, tokens = tokens[:2], tokens[2:]
        use.in_history = [token.keyword for token in tokens[:2]] == ["for", "system_time"]
        explicit = at(tokens, 0).keyword == "as"
        alias = at(tokens, explicit)
        is_syntax = alias.keyword in _NOT_ALIASES | self.grammar.table_suffixes or starts_phrase(tokens)
        if (alias.name or alias.kind == "string") and not is_syntax:
            use.alias, tokens = alias, tokens[1 + explicit :]
        if at(tokens, explicit and not use.alias).keyword == "(":
            use.renames_columns = True
            self.outline.column_lists.append(tokens[explicit and not use.alias])
        ends = [n for n, token in enumerate(tokens) if token.keyword in JOIN_KINDS | {"on", "using"}]
        if at(tokens, 0).keyword in _HINTS:
            use.hints = tokens[: ends[0]] if ends else tokens
        if ends and tokens[ends[0]].keyword == "on":
            use.on = without_join_kind(tokens[ends[0] + 1 :])
        self.expression(tokens, ctes)

    def table_name(self, tokens: Tokens) -> list[Token]:
        parts = dotted(tokens)
        if not parts or at(tokens, 2 * len(parts) - 1).keyword in (".", ":"):
            hint = "Name a table or a sub-select there. A string, a file or a placeholder cannot stand for one."
            raise not_understood("where a table should stand", hint)
        return parts

    def use(self, tokens: Tokens, ctes: Ctes, prefix: Token | None) -> TableUse:
        parts = self.table_name(tokens)
        use = TableUse(parts, cte=ctes.get(parts[0].name) if len(parts) == 1 else None, prefix=prefix)
        self.outline.tables.append(use)
        return use

    def expression(self, tokens: Tokens, ctes: Ctes) -> None:
        for position, token in enumerate(tokens):
            previous, following = at(tokens, position - 1), at(tokens, position + 1)
            if token.keyword in ("(", "[", "{"):
                is_union = [each.keyword for each in tokens[max(position - 2, 0) : position]] == ["by", "name"]
                if token.keyword == "(" and previous.name and not (is_union and self.is_query(token.inside)):
                    self.call(tokens, position)
                if previous.keyword == "as" and at(tokens, position - 2).keyword == "(":
                    self.outline.column_lists.append(token)  # As in ROWS FROM (f() AS (a integer)).
                self.group(token, ctes, previous.keyword)
            elif token.keyword == "in" and self.grammar.table_after_in:
                if following.keyword != "(" and following.kind != "placeholder":
                    self.table_after_in(tokens[position:], ctes)
            elif token.name and previous.keyword == "." and self.grammar.calls_without_brackets:
                self.outline.possible_calls += [token] if following.keyword != "(" else []

    def table_after_in(self, tokens: Tokens, ctes: Ctes) -> None:
        parts = self.table_name(tokens[1:])
        if (arguments := at(tokens, 2 * len(parts))).keyword == "(":
            self.outline.calls.append(Call(parts, arguments, is_table=True))
        else:
            self.use(tokens[1:], ctes, tokens[0])

    def call(self, tokens: Tokens, bracket: int) -> None:
        start = bracket - 1
        while at(tokens, start - 1).keyword == "." and at(tokens, start - 2).name:
            start -= 2
        if at(tokens, start - 1).keyword in ("::", "as") or tokens[bracket - 1].keyword in SYNTAX:
            self.outline.possible_calls.append(tokens[bracket - 1])
        else:
            self.outline.calls.append(Call(dotted(tokens, start), tokens[bracket]))
