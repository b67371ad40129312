"""What is withheld of each relation, and which relations could reach round that."""

import re
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import gt

from spanway.errors import CallError
from spanway.policy.grants import Grant, matches
from spanway_adapters.sql.globs import opens
from spanway_adapters.sql.guard import Guard
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.routines import Reach, Use
from spanway_adapters.sql.schema import Column, Name, Relation, Schema, mentions
from spanway_adapters.sql.scope.beneath import Beneath
from spanway_adapters.sql.scope.fences import FENCES
from spanway_adapters.sql.scope.lineage import Lineage
from spanway_adapters.sql.scope.names import Names
from spanway_adapters.sql.scope.seeks import sorts_alike
from spanway_adapters.sql.scope.stated import Restriction, Stated

_READS_CATALOG = re.compile(r"(using|content)\W+(dbstat|sqlite_|pragma_)", re.IGNORECASE)
_SQLITE_TABLE_FUNCTIONS = words("json_each json_tree jsonb_each jsonb_tree generate_series")
_EVERY_ROW = "1 = 1"


class Restrictions:
    """`trusted` are globs of the relations and functions that the operator lets reach round the policy."""

    def __init__(self, schema: Schema, grant: Grant, guard: Guard, trusted: Sequence[str] = ()) -> None:
        self.schema, self.grant, self.guard, self._trusted = schema, grant, guard, trusted
        self.fence = FENCES[guard.grammar.name]
        self._known: dict[Name, Restriction] = {}
        self._reaching: dict[tuple[Name, Name], bool] = {}
        self._lock = threading.RLock()  # The search index is built in a thread.

    @cached_property
    def names(self) -> Names:
        return Names(self.schema, self.guard.grammar)

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.schema, self.guard, self.names, self.trusts)

    @cached_property
    def stated(self) -> Stated:
        return Stated(self.schema, self.grant, self.lineage, self.trusts)

    @cached_property
    def apply(self) -> bool:
        """Whether the policy withholds anything at all."""
        grant = self.grant
        excludes = grant.exclude and any(self.stated.on(each).hidden for each in self.schema.linked.values())
        # Even where it lists every table that we know, it hides those that the account cannot see and those to come.
        includes = any("*" not in globs for globs in grant.include)
        return bool(grant.mask.columns or grant.row_rules or includes or excludes)

    @cached_property
    def idle_excludes(self) -> Sequence[str]:
        """The globs that match no table."""
        listed = self.schema.listed
        return [glob for glob in self.grant.exclude if not any(matches([glob], each.labels) for each in listed)]

    @cached_property
    def relations(self) -> Sequence[Relation]:
        """What may be listed or suggested."""
        return [relation for relation in self.schema.listed if self.shows(relation)]

    def shows(self, relation: Relation) -> bool:
        return not self.apply or not (self.hidden(relation) or self.reaches_round(relation))

    def hidden(self, relation: Relation) -> bool:
        return self.on(relation).hidden

    def masked(self, relation: Relation) -> frozenset[str]:
        return self.on(relation).masked

    def readable_key(self, relation: Relation) -> Sequence[Column]:
        """The primary key, unless it is masked, does not bind the tables that inherit, or is not unique to a scan."""
        inherited = any(each.kind != "partition" for each in self.lineage.descendants(relation))
        if inherited or self.masked(relation) & set(relation.primary_key):
            return ()
        key = [column for name in relation.primary_key if (column := relation.column(name))]
        return () if any(column.oddly_indexed for column in key) else key

    def sorting_key(self, relation: Relation) -> Sequence[Column]:
        """The same if sorting by it tells all rows apart. SQLite lets a key be null."""
        key, cuts = self.readable_key(relation), self.fence.rounds_keys
        return () if any(column.nullable or (cuts and not sorts_alike(column)) for column in key) else key

    def telling_indexes(self, relation: Relation) -> list[str]:
        """Those whose order may follow a masked column. One without a name stands for any other cause of order."""
        masked = self.masked(relation)
        indexes = [index for each in self.lineage.kin(relation) for index in each.index_texts]
        # Nothing says by what the rows are dealt out among tables that inherit.
        indexes += [("", "") for each in self.lineage.descendants(relation) if each.kind != "partition"]
        # A view has the order of its tables or of its own ORDER BY, and a rule can bring any index into play.
        if relation.definition and relation.kind != "virtual table":
            indexes.append(("", ""))
        indexes += [("", rule) for rule in self.on(relation).rules]
        return sorted({name for name, text in indexes if any(not text or mentions(text, each) for each in masked)})

    def trusts(self, relation: Relation) -> bool:
        return relation.is_opened_by(self._trusted)

    def find(self, parts: Tokens) -> Relation | None:
        """The relation that a statement names; None alike for one that is hidden and one that does not exist."""
        relation = next((each for each in self.names.candidates(parts) if not self.hidden(each)), None)
        if relation and self.reaches_round(relation):
            instead = "its parent table" if relation.kind == "partition" else "the tables themselves"
            instead = next((view.label for view in self._passed_views(relation) if self.shows(view)), instead)
            hint = f"Query {instead}, or ask the operator to list it under trusted."
            raise CallError("denied", f"{relation.label} could show data that the policy withholds.", hint)
        return relation

    def on(self, relation: Relation) -> Restriction:
        if (known := self._known.get(relation.key)) is None:
            known = self.stated.on(relation)
            is_trusted_view = relation.kind == "view" and self.trusts(relation)
            if not known.rules and is_trusted_view and self.apply and self._could_reach(relation):
                # This fences it, or a caller's condition would meet the rows that it drops.
                known = replace(known, rules=(_EVERY_ROW,))
            self._known[relation.key] = known
        return known

    def rule_passed_by(self, relation: Relation) -> Relation | None:
        """A table whose rows it may hold or show, and which has a rule from a source or role that gave it none."""
        if relation.kind == "virtual table":
            return None
        kin, may_draw_on = self.lineage.kin, self.lineage.may_draw_on
        stricter = (each for each in self.stated.ruled if self.outrules(each, relation))
        return next((each for each in stricter if each in kin(relation) or may_draw_on(relation, kin(each))), None)

    def outrules(self, relation: Relation, other: Relation) -> bool:
        """Whether the source or the role gives it a rule, and the other none."""
        return any(map(gt, self._has_rules(relation), self._has_rules(other)))

    def _has_rules(self, relation: Relation) -> tuple[bool, bool]:
        """Whether the source gives it one, and whether the role adds one."""
        given = self._of_source.on(relation).rules
        return bool(given), len(self.stated.on(relation).rules) > len(given)

    @cached_property
    def _of_source(self) -> Stated:
        source = self.grant.narrows
        return Stated(self.schema, source, self.lineage, self.trusts) if source else self.stated

    def reaches_round(self, relation: Relation) -> bool:
        """Whether reading it could show what the policy withholds of another relation."""
        return (not self.trusts(relation) and self._could_reach(relation)) or self.is_shut_by_a_view(relation)

    def is_shut_by_a_view(self, relation: Relation) -> bool:
        return not self.trusts(relation) and bool(self._passed_views(relation))

    def _passed_views(self, table: Relation) -> Sequence[Relation]:
        """The views over it whose rule or mask it lacks."""
        return [view for each in self.lineage.kin(table) for view in self._stricter_views.get(each.key, ())]

    @cached_property
    def _stricter_views(self) -> Mapping[Name, Sequence[Relation]]:
        """What the source shuts stays shut, whatever a role adds."""
        found: dict[Name, list[Relation]] = defaultdict(list)
        for stated in dict.fromkeys((self.stated, self._of_source)):
            for key, views in (
                Beneath(self.lineage, stated, self.trusts).stricter_views(self.schema.relations.values()).items()
            ):
                found[key] += views
        return found

    def _could_reach(self, relation: Relation, reader: Relation | None = None) -> bool:
        """`reader` is a view over it, to which the tables that only its own restrictions shut are open."""
        reader = reader or relation
        with self._lock:
            if (key := (relation.key, reader.key)) not in self._reaching:
                self._reaching[key] = True  # Settles a view that comes back to itself.
                shares = relation.kind != "view" and self._shares_rows(relation)
                self._reaching[key] = shares or self._draws_on_governed(relation, reader)
            return self._reaching[key]

    def _shares_rows(self, relation: Relation) -> bool:
        """A table must be at least as strict as each that it shares rows with."""
        if relation.kind == "partition" and not all(map(self._is_open, self.lineage.ancestors(relation))):
            return True
        own = self.on(relation)
        return any(map(self.hidden, self.lineage.descendants(relation))) or any(
            not set(other.rules) <= set(own.rules) or not other.masked <= own.masked
            for other in map(self.on, self.lineage.kin(relation))
        )

    def _draws_on_governed(self, relation: Relation, reader: Relation) -> bool:
        if relation.kind == "virtual table":
            opaque = not relation.definition or _READS_CATALOG.search(relation.definition)
            return bool(opaque) or not all(map(self._is_open, self.lineage.named_by(relation)))
        if relation.kind not in ("view", "materialized view"):
            return False
        try:
            outline = self.lineage.definition(relation)
            functions = self.guard.routines.check(outline)
        except CallError:
            return True
        for use in outline.tables:
            sources = [each for each in self.names.candidates(use.parts, [relation.schema]) if each is not relation]
            if not (sources or use.cte) or not all(self._is_open_to(reader, each) for each in sources):
                return True
        is_opaque = outline.verb != "select" or outline.reports or self.table_called(outline)
        return bool(is_opaque) or not all(map(self.admits, functions))

    def _is_open(self, relation: Relation) -> bool:
        return not self.on(relation) and not self.reaches_round(relation)

    def _is_open_to(self, view: Relation, source: Relation) -> bool:
        if {each.key for each in self._passed_views(source)} == {view.key}:
            return not self.on(source) and (self.trusts(source) or not self._could_reach(source, view))
        return self._is_open(source)

    def admits(self, function: Use) -> bool:
        if function.reach is Reach.PURE:
            return True
        name, *qualified = function.labels
        if function.builtin:
            return self._trusts_builtin(name)
        schema = qualified[0].removesuffix(f".{name}") if qualified else ""
        return opens(self._trusted, schema, name, at_home=not schema or schema in self.schema.search_path)

    def _trusts_builtin(self, name: str) -> bool:
        """Only by its name, since a glob that is meant for views must not open a catalog."""
        return name.casefold() in map(str.casefold, self._trusted)

    def table_called(self, outline: Outline) -> str | None:
        """Where a table may stand, SQLite takes `name(...)` for the table of that name, whatever function shares it."""
        for call in outline.calls if self.guard.grammar.dialect == "sqlite" else ():
            name = call.parts[-1].name
            if tables := list(self.names.look_up([name])):
                # A call gets no stand-in, so trust is not enough for a table with restrictions of its own.
                is_free = all(map(self.trusts, tables)) and not any(map(self.on, tables))
            else:
                is_free = name in _SQLITE_TABLE_FUNCTIONS or self._trusts_builtin(name)
            if call.is_table and not is_free:
                return name
        return None
