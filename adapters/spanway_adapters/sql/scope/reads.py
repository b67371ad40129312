"""Replaces each table that a statement reads with what the caller may see of it.

After this, every table name in the text is one that we resolved and wrote out in full, and every CTE has a name
that we gave it. So if an engine resolved names in some other way than we expect, it would find nothing.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import GENERIC, words
from spanway_adapters.sql.guard.outline import Block, Outline, TableUse
from spanway_adapters.sql.guard.template import Editor, Part
from spanway_adapters.sql.guard.tokens import Token, at, dotted
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.scope.comparisons import Comparisons, Sort
from spanway_adapters.sql.scope.fences import FENCES
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.outputs import grouped_columns, label_results, selects_whole_row
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.rules import Rule

ROW_IDS = words("rowid oid _rowid _rowid_")
_UNGROUPABLE = words("json xml jsonpath point line lseg box path polygon circle")


def listed(items: Iterable[Sequence[Part]], separator: str) -> list[Part]:
    return [part for position, item in enumerate(items) for part in ((separator, *item) if position else item)]


class Rewrite:
    """The changes to one statement."""

    def __init__(
        self,
        outline: Outline,
        relations: Mapping[TableUse, Relation],
        restrictions: Restrictions,
        rules: Callable[[Relation], Sequence[Rule]],
        sorts: Mapping[str, Sort],
    ) -> None:
        self.outline, self.restrictions, self.rules = outline, restrictions, rules
        self.grammar = restrictions.guard.grammar
        self.fence = FENCES[self.grammar.dialect]
        self.editor = Editor(outline)
        self.relations = relations
        self.replaced = {
            use: relation
            for use, relation in self.relations.items()
            if restrictions.on(relation) and use is not outline.target
        }
        self.comparisons = Comparisons(restrictions, self.fence, outline, self.relations, sorts)
        self.pushed = {
            use: found for block in outline.blocks for use, found in self.comparisons.pushed(block, self.editor).items()
        }

    def govern_reads(self) -> None:
        if self.fence.names_by_text:
            label_results(self.editor, self.grammar)
        self._rename_ctes()
        self._drop_schemas_from_columns()
        for use, relation in self.relations.items():
            if use in self.replaced:
                self._replace(use, relation)
            elif self.grammar is not GENERIC:  # We do not know how such an engine quotes a name.
                self.editor.replace(use.parts, [self.restrictions.names.qualified(relation)])
        for block in self.outline.blocks if self.grammar.dialect == "postgres" else ():
            self._complete_group_by(block)

    @property
    def masked(self) -> tuple[str, ...]:
        labels = (
            f"{relation.label}.{column.name}"
            for use, relation in self.replaced.items()
            for column in self._wanted(use, relation)
            if column.name in self.restrictions.masked(relation)
        )
        return tuple(dict.fromkeys(labels))

    def _complete_group_by(self, block: Block) -> None:
        """Grouping by a table's key makes its other columns usable, but PostgreSQL knows no key of a sub-select."""
        grouped = grouped_columns(block, self.comparisons)
        for use in filter(self.replaced.__contains__, block.tables):
            relation, names = self.replaced[use], {column.name for owner, column in grouped if owner is use}
            if relation.primary_key and set(relation.primary_key) <= names - self.restrictions.masked(relation):
                more = [column for column in self._wanted(use, relation) if column.name not in names]
                handle = self._handle(use)
                keys = [f"{handle}.{self.grammar.quoted(each.name)}" for each in more if _can_group(each)]
                if all(map(_can_group, relation.columns)) and selects_whole_row(block, use):
                    keys.append(f"{handle}.*")
                self.editor.after[block.clauses["group"][-1].last] += [f", {key}" for key in keys]

    def _rename_ctes(self) -> None:
        given = {cte: f"spanway_cte_{number}" for number, cte in enumerate(self.outline.ctes, 1)}
        for cte, name in given.items():
            self.editor.replace([cte], [name])
        for use in self.outline.tables:
            if use.cte:
                takes_alias = not use.alias and not (use.prefix and use.prefix.keyword in ("table", "in"))
                self.editor.replace(use.parts, [given[use.cte] + (f" {use.handle.text}" if takes_alias else "")])

    def _handle(self, use: TableUse) -> str:
        return self.grammar.quoted(use.handle.exact)

    def _drop_schemas_from_columns(self) -> None:
        """A sub-select has no schema, so `public.customer.name` must become `customer.name`."""
        tokens, own = self.outline.tokens, {use.parts[0] for use in self.outline.tables}
        replaced = {relation.key for use, relation in self.replaced.items() if not use.alias}
        for position, token in enumerate(tokens):
            if token in own or at(tokens, position - 1).keyword == "." or len(parts := dotted(tokens, position)) < 2:
                continue
            table = parts if at(tokens, position + 2 * len(parts)).keyword == "*" else parts[:-1]
            if len(table) > 1 and any(each.key in replaced for each in self.restrictions.names.candidates(table)):
                self.editor.replace(table, [table[-1].text])

    def _replace(self, use: TableUse, relation: Relation) -> None:
        if use.partition or (at(use.hints, 0).keyword == "tablesample" and self.grammar.dialect == "postgres"):
            message = f"PARTITION and TABLESAMPLE cannot be used on {relation.label} under this policy."
            raise CallError("denied", message, "Pick the rows with WHERE, or with ORDER BY random() and LIMIT.")
        if use.hints and use.hints[0].keyword != "tablesample":
            self.editor.replace(use.hints, [])  # An index on a masked column would sort by it.
        source = self.source(use, relation)
        prefix = use.prefix.keyword if use.prefix else ""
        if use.prefix and prefix in ("only", "table"):
            self.editor.replace([use.prefix], ["SELECT * FROM"] if prefix == "table" else [])
        self.editor.replace(use.parts, source if use.alias or prefix == "in" else [*source, f" AS {self._handle(use)}"])

    def source(self, use: TableUse, relation: Relation, also: Sequence[str] = ()) -> list[Part]:
        """The sub-select that stands in for a table."""
        rules, (hint, order) = self.rules(relation), self._against_order(relation)
        # A virtual table interprets conditions itself: MATCH on one column can search another.
        fenced = bool(order) or relation.kind == "virtual table" or (bool(rules) and not self._is_plain)
        columns = self._wanted(use, relation) if self.fence.prunes else relation.columns
        outputs = [*also, *(self._output(relation, column, fenced and bool(rules)) for column in columns)]
        outputs += self._row_id(relation)
        only = "ONLY " if use.prefix and use.prefix.keyword == "only" else ""
        table = only + self.restrictions.names.qualified(relation) + hint
        conditions = [*(rule.parts for rule in rules), *(self.pushed.get(use, ()) if fenced else ())]
        return [
            f"(SELECT {', '.join(outputs) or '1'} FROM {table}",
            *([" WHERE ", *listed(conditions, " AND ")] if conditions else []),
            f" ORDER BY {', '.join(order)}" if order else "",
            f" {self.fence.clause})" if fenced else ")",
        ]

    def _output(self, relation: Relation, column: Column, fenced: bool) -> str:
        name = self.grammar.quoted(column.name)
        if column.name in self.restrictions.masked(relation):
            return f"{self.fence.mask} AS {name}"
        return self.fence.column.format(name) if fenced else name

    def _row_id(self, relation: Relation) -> list[str]:
        """SQLite's rowid, where it is just another name for the key. Of a sub-select it would quietly be null."""
        wanted = self._mentioned & ROW_IDS if self.grammar.dialect == "sqlite" else set()
        if not (wanted := {name for name in wanted if not any(each.column(name) for each in self.relations.values())}):
            return []
        key = next((column.name for column in relation.columns if column.default == "rowid"), None)
        if key is None or self._has_star:
            message = f"Under this policy {min(wanted)} cannot be used in this way with {relation.label}."
            raise CallError("denied", message, f"Use {key or 'its primary key'} instead.")
        value = self.fence.mask if key in self.restrictions.masked(relation) else self.grammar.quoted(key)
        return [f"{value} AS {name}" for name in sorted(wanted)]

    def _against_order(self, relation: Relation) -> tuple[str, Sequence[str]]:
        """An index hint, or else what to sort by.

        Rows come in the order of their index or partitions, so those that follow a masked column must not decide.
        """
        masked, key = self.restrictions.masked(relation), relation.primary_key
        indexes = self.restrictions.telling_indexes(relation)
        if masked & set(key) or (indexes and not key):
            readable = (self.grammar.quoted(each.name) for each in relation.columns if each.name not in masked)
            return "", [self.fence.sort_key.format(name) for name in readable]
        if not indexes or (self._is_plain and self.comparisons.sorts_by_key()):
            return "", ()
        if self.fence.index_veto and all(indexes):
            return self.fence.index_veto.format(", ".join(map(self.grammar.quoted, indexes))), ()
        return "", [self.grammar.quoted(name) for name in key]

    @cached_property
    def _is_plain(self) -> bool:
        return self.comparisons.is_plain()

    @cached_property
    def _mentioned(self) -> set[str]:
        return {loosely(token.name) for token in self.outline.tokens if token.name}

    @cached_property
    def _has_star(self) -> bool:
        tokens = self.outline.tokens
        return any(
            token.keyword in ("natural", "columns")
            or (
                token.keyword == "*"
                and at(tokens, position - 1).keyword != "("
                and _ends_item(at(tokens, position + 1))
            )
            for position, token in enumerate(tokens)
        ) or any("select" not in block.clauses for block in self.outline.blocks if block is not self.outline.written)

    def _wanted(self, use: TableUse, relation: Relation) -> Sequence[Column]:
        if self._has_star or use.renames_columns or (use.prefix and use.prefix.keyword != "only"):
            return relation.columns
        return [column for column in relation.columns if loosely(column.name) in self._mentioned]


def _can_group(column: Column) -> bool:
    return column.type == "jsonb" or (column.kind != "json" and column.type.removesuffix("[]") not in _UNGROUPABLE)


def _ends_item(following: Token) -> bool:
    """Tells a star from a multiplication."""
    return following.kind == "" or following.keyword in (",", ")", "from", "exclude", "replace", "rename", "like")
