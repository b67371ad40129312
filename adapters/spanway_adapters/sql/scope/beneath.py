"""A rule or a mask on a view would be idle while the view's tables are open.

That is what a migration leaves when it renames a table and gives its name to a view.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from spanway_adapters.sql.schema import Name, Relation
from spanway_adapters.sql.scope.lineage import Lineage
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.stated import Stated


@dataclass(frozen=True)
class Beneath:
    lineage: Lineage
    stated: Stated
    trusts: Callable[[Relation], bool]

    def stricter_views(self, relations: Iterable[Relation]) -> Mapping[Name, Sequence[Relation]]:
        """For each table or view, the views over it whose rule or mask it would get round."""
        found = defaultdict(list)
        for view in relations:
            if view.kind in ("view", "materialized view") and (own := self.stated.on(view)) and not own.hidden:
                sources = self.lineage.sources(view)
                for key in {each.key for each in (*self._past_rule(view, sources), *self._past_masks(view, sources))}:
                    found[key].append(view)
        return found

    def _past_rule(self, view: Relation, sources: Sequence[Relation]) -> Sequence[Relation]:
        """Any of them may hold the rows, unless the operator has shown which does."""
        rules, stated = set(self.stated.on(view).rules), [self.stated.on(each) for each in sources]
        is_repeated = any(rules <= set(each.rules) for each in stated)
        if is_repeated or (self.trusts(view) and any(each.hidden or each.rules for each in stated)):
            return ()
        return [each for each in sources if not self.stated.on(each).rules]

    def _past_masks(self, view: Relation, sources: Sequence[Relation]) -> Iterable[Relation]:
        is_covered = any(self.stated.on(each).masked or self.stated.on(each).hidden for each in sources)
        for name in self.stated.on(view).masked:
            holders = [
                (each, column) for each in sources for column in each.columns if loosely(column.name) == loosely(name)
            ]
            yield from (each for each, column in holders if column.name not in self.stated.on(each).masked)
            if not holders and not is_covered and self.stated.masks_by_name(view, name):
                yield from sources
