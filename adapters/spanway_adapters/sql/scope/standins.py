"""Writes the sub-select that stands in for a governed table."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import TableUse
from spanway_adapters.sql.guard.template import Editor, Part
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.scope.comparisons import Comparisons
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.narrowing import Lookup, Narrowing, narrowings
from spanway_adapters.sql.scope.plain import TieBreaker, has_one_plan, only_counts, tie_breakers
from spanway_adapters.sql.scope.rules import Rule
from spanway_adapters.sql.scope.usage import Usage

ROW_IDS = words("rowid oid _rowid _rowid_")
SYSTEM_COLUMNS = ROW_IDS | words("ctid tableoid xmin xmax cmin cmax")


def listed(items: Iterable[Sequence[Part]], separator: str) -> list[Part]:
    return [part for position, item in enumerate(items) for part in ((separator, *item) if position else item)]


class StandIns:
    """For the tables of one statement."""

    def __init__(self, comparisons: Comparisons, editor: Editor) -> None:
        self._comparisons, self._rules, self._fence = comparisons, comparisons.rules, comparisons.fence
        self._restrictions, self._relations = comparisons.restrictions, comparisons.relations
        self._grammar = self._restrictions.guard.grammar
        self.usage = Usage(comparisons.outline, self._relations)
        self._narrowings = narrowings(comparisons, editor)
        self.hoisted: list[list[Part]] = []
        """The CTEs that the statement must start with."""

    @cached_property
    def tie_breakers(self) -> Sequence[TieBreaker] | None:
        return tie_breakers(self._comparisons)

    @cached_property
    def _may_merge(self) -> bool:
        fence, usage = self._fence, self.usage
        masked = {loosely(name) for each in self._relations.values() for name in self._restrictions.masked(each)}
        confuses = fence.confuses_aliases and (usage.swaps_names or any(map(usage.selects_twice, masked)))
        folds = not usage.mentioned.isdisjoint(("left", "right")) and any(map(usage.computes_with, masked))
        return not (self._must_be_stored or confuses or (folds and fence.folds_masks))

    @cached_property
    def _must_be_stored(self) -> bool:
        return self._fence.loses_arguments and "json_table" in self.usage.mentioned

    @cached_property
    def _needs_no_fence(self) -> bool:
        rules = (rule for relation in self._relations.values() for rule in self._rules(relation))
        return self.tie_breakers is not None and not (self._fence.defers_rules and any(map(_is_costly, rules)))

    @cached_property
    def streams(self) -> bool:
        return self._fence.streams and has_one_plan(self._comparisons.outline)

    def narrowing(self, use: TableUse) -> Narrowing:
        return self._narrowings.get(use, Narrowing())

    def of(self, use: TableUse, also: Sequence[str] = (), *, in_place: bool = False) -> list[Part]:
        """With `in_place`, it adds no CTE to the statement."""
        relation, fence = self._relations[use], self._fence
        outputs = {name: name for name in also} | self._outputs(use)
        only = "ONLY " if use.prefix and use.prefix.keyword == "only" else ""
        table = only + self._restrictions.names.qualified(relation)
        rules = [rule.parts for rule in self._rules(relation)]
        if self._may_merge and self._needs_no_fence:
            return [f"(SELECT {_select_list(outputs)} FROM {table}", *_where(rules), ")"]
        # MATCH on one column can search another, and a virtual table may take any condition for a MATCH.
        searches = relation.kind == "virtual table" or (fence.index_veto and "match" in self.usage.mentioned)
        if self._may_merge and not rules and not searches and (hint := self._against_order(relation)) is not None:
            return [f"(SELECT {_select_list(outputs)} FROM {table}{hint})"]
        keys = self._order(use) if outputs else ()
        if not keys and fence.shuffle and not only_counts(self._comparisons.outline):
            keys = [fence.shuffle]
        rows = [
            f"(SELECT {_select_list(outputs | {'spanway_row': '1'})} FROM {table}",
            *_where(self._conditions(relation, self.narrowing(use))),
            f" ORDER BY {', '.join(keys)}" if keys else "",
            f" {fence.clause})",
        ]
        passed = ", ".join(map(fence.column.format, outputs or ["spanway_row"]))
        if self.streams:
            return [f"(SELECT {passed} FROM ", *rows, " AS sorted)"]
        head, tail = fence.blind.split("{rows}")
        blind = [head.format(outputs=passed), *rows, tail.format(nulls=", ".join(["NULL"] * (len(outputs) + 1)))]
        if self._must_be_stored:
            return ["(SELECT * FROM ", *blind, f" AS stored_rows {fence.clause})"]
        if in_place or not fence.hoists:
            return blind
        name = f"spanway_rows_{len(self.hoisted) + 1}"
        self.hoisted.append([f"{name} AS MATERIALIZED ", *blind])
        return [f"(SELECT * FROM {name})"]

    def _columns(self, use: TableUse) -> Sequence[Column]:
        """Those that the statement needs, because the engine would copy and sort them all."""
        used = self.usage.columns(use)
        return [
            each for each in self._relations[use].columns if each in used or (use, each) in (self.tie_breakers or ())
        ]

    def _outputs(self, use: TableUse) -> dict[str, str]:
        """The value of each column, by its quoted name."""
        relation, quoted = self._relations[use], self._grammar.quoted
        masked = self._restrictions.masked(relation)
        sources = {column.name: column.name for column in self._columns(use)} | self._row_ids(relation)
        return {quoted(name): self._fence.mask if own in masked else quoted(own) for name, own in sources.items()}

    def _row_ids(self, relation: Relation) -> dict[str, str]:
        """SQLite's rowid, where it is just another name for the key. Of a sub-select it would quietly be null."""
        wanted = self.usage.mentioned & ROW_IDS if self._grammar.dialect == "sqlite" else set()
        wanted = {name for name in wanted if not any(each.column(name) for each in self._relations.values())}
        if not wanted:
            return {}
        key = next((column.name for column in relation.columns if column.default == "rowid"), None)
        if key is None or self.usage.has_star:
            message = f"Under this policy {min(wanted)} cannot be used in this way with {relation.label}."
            raise CallError("denied", message, f"Use {key or 'its primary key'} instead.")
        return dict.fromkeys(sorted(wanted), key)

    def _conditions(self, relation: Relation, narrowing: Narrowing) -> list[Sequence[Part]]:
        rules = [rule.parts for rule in self._rules(relation)]
        return [*rules, *(each.parts for each in narrowing.conditions), *map(self._looked_up, narrowing.lookups)]

    def _looked_up(self, lookup: Lookup) -> list[Part]:
        other, quoted = self._relations[lookup.place[0]], self._grammar.quoted
        select = f"SELECT {quoted(lookup.place[1].name)} FROM {self._restrictions.names.qualified(other)}"
        return [f"{quoted(lookup.column.name)} IN ({select}", *_where(self._conditions(other, lookup.narrowing)), ")"]

    def _against_order(self, relation: Relation) -> str | None:
        """Rows come in the order of their index or partitions, so those that follow a masked column must not decide.

        This is the hint that sees to that, if one is needed. None means that the rows must be sorted.
        """
        if self._restrictions.masked(relation) & set(relation.primary_key):
            return None
        if not (indexes := self._restrictions.telling_indexes(relation)):
            return ""
        if self._fence.index_veto and relation.primary_key and all(indexes):
            return self._fence.index_veto.format(", ".join(map(self._grammar.quoted, indexes)))
        return None

    def _order(self, use: TableUse) -> Sequence[str]:
        relation, quoted = self._relations[use], self._grammar.quoted
        if key := self._restrictions.sorting_key(relation):
            return [quoted(column.name) for column in key]
        stored = self._fence.insertion_order
        # A key in a collation of its own may be that of a table WITHOUT ROWID.
        has_ids = relation.kind == "table" and not any(column.oddly_indexed for column in relation.columns)
        if stored and has_ids and not relation.column(stored) and self._against_order(relation) == "":
            return [stored]
        readable = (each for each in self._columns(use) if each.name not in self._restrictions.masked(relation))
        # A float's text may be rounded.
        return [
            ("{0}, " * (each.kind == "float") + self._fence.sort_key).format(quoted(each.name)) for each in readable
        ]


def _select_list(outputs: Mapping[str, str]) -> str:
    return ", ".join(name if value == name else f"{value} AS {name}" for name, value in outputs.items()) or "1"


def _where(conditions: Sequence[Sequence[Part]]) -> list[Part]:
    return [" WHERE ", *listed(conditions, " AND ")] if conditions else []


def _is_costly(rule: Rule) -> bool:
    return len(rule.outline.blocks) > 1 or bool(rule.functions)
