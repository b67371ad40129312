"""Replaces each table that a statement reads with what the caller may see of it.

After this, every table name in the text is one that we resolved and wrote out in full, and every CTE has a name
that we gave it. So if an engine resolved names in some other way than we expect, it would find nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from glob import has_magic
from itertools import pairwise

from spanway.errors import CallError
from spanway.policy.grants import matches
from spanway_adapters.sql.guard.grammars import GENERIC, words
from spanway_adapters.sql.guard.outline import Block, Outline, TableUse, Tokens
from spanway_adapters.sql.guard.template import Editor, Template
from spanway_adapters.sql.guard.tokens import at, dotted, split, walk
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.scope.comparisons import Comparisons
from spanway_adapters.sql.scope.constants import Constants
from spanway_adapters.sql.scope.outputs import grouped_columns, label_results, selects_whole_row
from spanway_adapters.sql.scope.plain import PAGING, TieBreaker
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.rules import Rule
from spanway_adapters.sql.scope.standins import StandIns, listed

_GROUPING_SETS = words("rollup cube grouping")
_UNGROUPABLE = words("json xml jsonpath point line lseg box path polygon circle")


class Rewrite:
    """The changes to one statement."""

    def __init__(
        self,
        outline: Outline,
        relations: Mapping[TableUse, Relation],
        restrictions: Restrictions,
        rules: Callable[[Relation], Sequence[Rule]],
        constants: Constants,
    ) -> None:
        self.outline, self.restrictions, self.rules = outline, restrictions, rules
        self.grammar = restrictions.guard.grammar
        self.fence = restrictions.fence
        self.editor = Editor(outline)
        self.relations = relations
        self.replaced = {
            use: relation
            for use, relation in self.relations.items()
            if restrictions.on(relation) and use is not outline.target
        }
        self.comparisons = Comparisons(restrictions, self.fence, outline, self.relations, rules, constants)
        self.stand_ins = StandIns(self.comparisons, self.editor)

    def govern_reads(self) -> None:
        self._check_history()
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
        if self.replaced:
            self._complete_order()

    def template(self) -> Template:
        if hoisted := self.stand_ins.hoisted:
            self.editor.add_ctes(listed(hoisted, ", "))
        template = replace(self.editor.template(), masked=self._masked(), open_ended=self._is_open_ended())
        return replace(template, touches_hidden=any(map(self._computes_with_hidden, self.replaced.values())))

    def _computes_with_hidden(self, relation: Relation) -> bool:
        """A view's columns may be worked out before its rule drops the row."""
        warnings_fail = self.fence.strict_writes and self.outline.target is not None
        return relation.kind == "view" or any(rule.may_fail or warnings_fail for rule in self.rules(relation))

    def _check_history(self) -> None:
        """After a sub-select or a CTE, FOR SYSTEM_TIME reaches the tables inside it."""
        phrases = sum(pair == ("for", "system_time") for pair in pairwise(each.keyword for each in self.outline.tokens))
        if self.replaced and phrases > sum(use.in_history for use in self.relations if use not in self.replaced):
            label = next(iter(self.replaced.values())).label
            message = f"FOR SYSTEM_TIME cannot be used on {label} under this policy."
            raise CallError("denied", message, "Ask the operator for a trusted named query.")

    def _is_open_ended(self) -> bool:
        """A stand-in lists the columns that we know. A write's target or any other table has a new one at once.

        And if a rule loses a column, a query around the stand-in could supply one of that name.
        """
        usage, globs = self.stand_ins.usage, self.restrictions.grant.mask.columns
        bare = [use for use in self.relations if use not in self.replaced and any(map(has_magic, globs))]
        labels = {label for use in bare for label in self.relations[use].labels}
        return (
            self.outline.target is not None
            or any(self.rules(each) and use.parts[0] not in self.outline.top for use, each in self.replaced.items())
            or any(rule.may_drift for relation in self.replaced.values() for rule in self.rules(relation))
            or any(relation.kind == "view" for relation in self.relations.values())
            or any(map(usage.takes_all, bare))
            or matches(globs, [f"{label}.{name}" for label in labels for name in usage.mentioned])
        )

    def _masked(self) -> tuple[str, ...]:
        labels = (
            f"{relation.label}.{column.name}"
            for use, relation in self.replaced.items()
            for column in self.stand_ins.usage.columns(use)
            if column.name in self.restrictions.masked(relation)
        )
        return tuple(dict.fromkeys(labels))

    def _complete_group_by(self, block: Block) -> None:
        """Grouping by a table's key makes its other columns usable, but PostgreSQL knows no key of a sub-select."""
        grouped = grouped_columns(block, self.comparisons)
        for use in filter(self.replaced.__contains__, block.tables):
            relation, names = self.replaced[use], {column.name for owner, column in grouped if owner is use}
            is_unique = self.restrictions.readable_key(relation) or (use.prefix and use.prefix.keyword == "only")
            if is_unique and set() < set(relation.primary_key) <= names - self.restrictions.masked(relation):
                sets = [key for key in split(block.clauses["group"]) if at(key, 0).keyword in _GROUPING_SETS]
                names |= {token.name for key in sets for token in walk(key)}  # These must stay null in a subtotal.
                more = [column for column in self.stand_ins.usage.columns(use) if column.name not in names]
                handle = self._handle(use)
                keys = [f"{handle}.{self.grammar.quoted(each.name)}" for each in more if _can_group(each)]
                if all(map(_can_group, relation.columns)) and selects_whole_row(block, use):
                    keys.append(f"{handle}.*")
                self.editor.after[block.clauses["group"][-1].last] += [f", {key}" for key in keys]

    def _complete_order(self) -> None:
        """Breaks the ties of a plain statement, and tells the engine how few of the sorted rows will be read."""
        breakers = self.stand_ins.tie_breakers
        if not breakers and not (breakers is None and self.stand_ins.streams):
            return
        clauses = self.outline.blocks[0].clauses
        if breakers:
            last = next(clauses[name][-1] for name in ("order", "group", "where", "from") if clauses.get(name))
            keys = [self._sort_key(each, descending=last.keyword == "desc") for each in breakers]
            self.editor.after[last.last].append((", " if "order" in clauses else " ORDER BY ") + ", ".join(keys))
        if not PAGING & clauses.keys():
            self.editor.after[self.outline.top[-1].last].append(f" LIMIT {self.restrictions.grant.limits.rows + 1}")

    def _sort_key(self, breaker: TieBreaker, descending: bool) -> str:
        if isinstance(breaker, int):
            return str(breaker)
        # An index ends in its table's key, and is read in one direction.
        return f"{self._handle(breaker[0])}.{self.grammar.quoted(breaker[1].name)}{' DESC' * descending}"

    def _rename_ctes(self) -> None:
        given = {cte: f"spanway_cte_{number}" for number, cte in enumerate(self.outline.ctes, 1)}
        for cte, name in given.items():
            self.editor.replace([cte], [name])
        for use in self.outline.tables:
            if use.cte:
                takes_alias = not use.alias and not (use.prefix and use.prefix.keyword in ("table", "in"))
                alias = f" {use.handle.text}" if self.grammar is GENERIC else f" AS {self._handle(use)}"
                self.editor.replace(use.parts, [given[use.cte] + (alias if takes_alias else "")])

    def _handle(self, use: TableUse) -> str:
        return self.grammar.quoted(use.handle.exact)

    def _drop_schemas_from_columns(self) -> None:
        """A sub-select has no schema, so `public.customer.name` must become `customer.name`."""
        tokens, own = self.outline.tokens, {use.parts[0] for use in self.outline.tables}
        for position, token in enumerate(tokens):
            if token in own or at(tokens, position - 1).keyword == "." or len(parts := dotted(tokens, position)) < 2:
                continue
            path = parts if at(tokens, position + 2 * len(parts)).keyword == "*" else parts[:-1]
            for length in range(2, min(len(path), 3) + 1):  # On DuckDB the fields of a struct may follow.
                self._drop_schema(path[:length])

    def _drop_schema(self, table: Tokens) -> None:
        names = self.restrictions.names
        namesakes = [use for use in self.outline.tables if names.written(use.handle) == names.written(table[-1])]
        meant = next((each for each in names.candidates(table) if each in map(self.replaced.get, namesakes)), None)
        if meant is None:
            return
        if any(self.relations.get(use) is not meant for use in namesakes):
            message = f"Under this policy {meant.label} cannot be told from its namesake by its schema."
            raise CallError("denied", message, "Give each of them an alias.")
        self.editor.replace(table, [self.grammar.quoted(table[-1].exact)])

    def _replace(self, use: TableUse, relation: Relation) -> None:
        if use.partition or (at(use.hints, 0).keyword == "tablesample" and self.grammar.dialect == "postgres"):
            message = f"PARTITION and TABLESAMPLE cannot be used on {relation.label} under this policy."
            raise CallError("denied", message, "Pick the rows with WHERE, or with ORDER BY random() and LIMIT.")
        if use.hints and use.hints[0].keyword != "tablesample":
            self.editor.replace(use.hints, [])  # An index on a masked column would sort by it.
        source = self.stand_ins.of(use)
        prefix = use.prefix.keyword if use.prefix else ""
        if use.prefix and prefix in ("only", "table"):
            self.editor.replace([use.prefix], ["SELECT * FROM"] if prefix == "table" else [])
        self.editor.replace(use.parts, source if use.alias or prefix == "in" else [*source, f" AS {self._handle(use)}"])


def _can_group(column: Column) -> bool:
    return column.type == "jsonb" or (column.kind != "json" and column.type.removesuffix("[]") not in _UNGROUPABLE)
