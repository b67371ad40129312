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
                for key in {each.key for each in (*self._past_rule(view, sources), *self._past_masks(view))}:
                    found[key].append(view)
        return found

    def _past_rule(self, view: Relation, sources: Sequence[Relation]) -> Sequence[Relation]:
        """Any of them may hold the rows, unless the operator has shown which does."""
        rules, stated = set(self.stated.on(view).rules), [self.stated.on(each) for each in sources]
        is_repeated = any(rules <= set(each.rules) for each in stated)
        if is_repeated or (self.trusts(view) and any(each.hidden or each.rules for each in stated)):
            return ()
        return [each for each in sources if not self.stated.on(each).rules]

    def _past_masks(self, view: Relation) -> Iterable[Relation]:
        """Those that show what a masked column is made of. Where it has several parts, one that is withheld will do."""
        waiting, seen = [(view, name) for name in self.stated.on(view).masked], set()
        while waiting:
            relation, name = waiting.pop()
            if (relation.key, name) in seen:
                continue
            seen.add((relation.key, name))
            origins = self.lineage.origins(relation, name)
            shown = [(each, own) for each, own in origins if not self._is_withheld(each, own)]
            passing = [(each, own) for each, own in shown if shown == origins or loosely(own) == loosely(name)]
            yield from (each for each, _ in passing)
            waiting += [*passing, *((each, own) for each, own in origins if self.stated.on(each).hidden)]

    def _is_withheld(self, relation: Relation, column: str) -> bool:
        return self.stated.on(relation).hidden or column in self.stated.on(relation).masked
