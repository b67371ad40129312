"""What one grant may know of a schema. Whatever lists, describes or suggests a name asks here."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from spanway.adapter import CallError
from spanway.errors import did_you_mean
from spanway_adapters.sql.schema import ForeignKey, Name, Relation
from spanway_adapters.sql.scope import Restrictions

_QUOTES = str.maketrans("", "", '"`[]')


class Sight:
    def __init__(self, restrictions: Restrictions) -> None:
        self.restrictions = restrictions
        self.schema = restrictions.schema
        self.grant = restrictions.grant

    @property
    def restricted(self) -> bool:
        """Whether anything at all is hidden, so that an engine's own hints and details must be withheld."""
        return self.restrictions.apply

    @cached_property
    def relations(self) -> Mapping[Name, Relation]:
        return {relation.key: relation for relation in self.restrictions.relations}

    def masked(self, relation: Relation) -> Collection[str]:
        """The names of the columns whose values are hidden."""
        return self.restrictions.masked(relation)

    def governed(self, relation: Relation) -> bool:
        """Whether some of its rows or values are hidden, so that the engine's statistics must be too."""
        return bool(self.restrictions.on(relation))

    def references(self, relation: Relation) -> Sequence[tuple[ForeignKey, Relation]]:
        """Its foreign keys, each with the relation that it points at."""
        return [(key, self.relations[key.target]) for key in relation.foreign_keys if key.target in self.relations]

    def referrers(self, relation: Relation) -> Sequence[tuple[ForeignKey, Relation]]:
        """The foreign keys that point at it, each with the relation that holds it."""
        return [
            (key, other) for other, key in self.schema.referrers.get(relation.key, ()) if other.key in self.relations
        ]

    def find(self, name: str) -> Relation | None:
        """By its label or its qualified name, in any letter case and any quotes where only one would fit."""
        for spelling in (name, name.translate(_QUOTES).strip()):
            alike = self._by_folded_name.get(spelling.casefold(), ())
            exact = [one for one in alike if one.label == spelling] or [one for one in alike if spelling in one.labels]
            if exact or len(alike) == 1:
                return (exact or alike)[0]
        return None

    def require(self, name: str) -> Relation:
        if (relation := self.find(name)) is None:
            raise self.no_table(name)
        return relation

    def no_table(self, name: str) -> CallError:
        """The same for a table that is hidden as for one that does not exist."""
        labels = {relation.label: relation for relation in self.relations.values()}
        bare = name.rpartition(".")[2].casefold()
        elsewhere = [label for label, relation in labels.items() if relation.name.casefold() == bare]
        hint = did_you_mean(elsewhere[0] if elsewhere else name, labels, "Search the schema for its name.")
        return CallError("invalid_arguments", f'No table "{name[:200]}".', hint)

    @cached_property
    def _by_folded_name(self) -> Mapping[str, Sequence[Relation]]:
        found: dict[str, list[Relation]] = {}
        for relation in self.relations.values():
            for label in {label.casefold() for label in relation.labels}:
                found.setdefault(label, []).append(relation)
        return found
