"""What a grant itself says of each relation."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from spanway.policy.grants import Grant, matches
from spanway_adapters.sql.schema import Name, Relation, Schema
from spanway_adapters.sql.scope.lineage import Lineage
from spanway_adapters.sql.scope.names import may_read


@dataclass(frozen=True, slots=True)
class Restriction:
    """What a policy says of one relation."""

    hidden: bool
    masked: frozenset[str]
    rules: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.hidden or bool(self.masked or self.rules)


class Stated:
    def __init__(self, schema: Schema, grant: Grant, lineage: Lineage, trusts: Callable[[Relation], bool]) -> None:
        self._schema, self._grant, self._lineage, self._trusts = schema, grant, lineage, trusts
        self._known: dict[Name, Restriction] = {}

    def on(self, relation: Relation) -> Restriction:
        if (known := self._known.get(relation.key)) is None:
            rules = self._rules.get(relation.key, ())
            known = self._known[relation.key] = Restriction(self._is_hidden(relation), self._masks(relation), rules)
        return known

    def _is_hidden(self, relation: Relation) -> bool:
        if not (self._grant.include or self._grant.exclude):
            return False
        parents = list(self._lineage.parents(relation))
        if relation.kind == "partition" and parents:
            return self._grant.excludes(relation.labels) or any(self.on(each).hidden for each in parents)
        ancestors = self._lineage.ancestors(relation)
        is_included = all(map(relation.is_opened_by, self._grant.include))
        return not is_included or any(self._grant.excludes(each.labels) for each in (relation, *ancestors))

    def _masks(self, relation: Relation) -> frozenset[str]:
        """Those that the policy names, those of its parents, and the columns that are computed from either."""
        if not (globs := self._grant.mask.columns):
            return frozenset()
        inherited = {name for parent in self._lineage.ancestors(relation) for name in self.on(parent).masked}
        masked = {
            column.name
            for column in relation.columns
            if column.name in inherited or matches(globs, [f"{label}.{column.name}" for label in relation.labels])
        }
        computed = [column for column in relation.columns if column.generated or column.reads_row]
        for column in computed * len(computed):
            if any(may_read(column.default, name, relation) for name in masked):
                masked.add(column.name)
        return frozenset(masked | self._made_of_the_same(relation, masked))

    def _made_of_the_same(self, view: Relation, masked: set[str]) -> set[str]:
        """A view's other columns that read all that a masked one does. A trusted view shows what it shows."""
        secrets = [] if self._trusts(view) else [roots for name in masked if (roots := self._lineage.roots(view, name))]
        columns = (column.name for column in view.columns if secrets)
        return {name for name in columns if any(map(self._lineage.roots(view, name).issuperset, secrets))}

    @cached_property
    def _rules(self) -> dict[Name, tuple[str, ...]]:
        rules: dict[Name, tuple[str, ...]] = {}
        for table, rule in self._grant.row_rules:
            for relation in self.labelled(table):
                rules[relation.key] = (*rules.get(relation.key, ()), rule)
        return rules

    @property
    def ruled(self) -> list[Relation]:
        return [self._schema.relations[name] for name in self._rules]

    def labelled(self, label: str) -> list[Relation]:
        """The relations that a key of `row_rules` means. Letter case matters only where it tells two apart."""
        alike = self._by_label.get(label.casefold(), [])
        return [relation for relation in alike if label in relation.labels] or alike

    @cached_property
    def _by_label(self) -> dict[str, list[Relation]]:
        found = defaultdict(list)
        for relation in self._schema.relations.values():
            for label in {label.casefold() for label in relation.labels}:
                found[label].append(relation)
        return found
