"""A policy is worked out with the source's account. Another may see more columns, or read its SQL otherwise."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from spanway.adapter import CallError
from spanway.policy.grants import matches
from spanway_adapters.sql.schema import Relation, Schema
from spanway_adapters.sql.scope import Restrictions
from spanway_adapters.sql.watch import SchemaWatch

Settings = Mapping[str, str]
Unlisted = Sequence[tuple[Relation, str]]


class OtherAccount:
    """It has a watch of its own, since a new column may show to it alone."""

    def __init__(self, watch: SchemaWatch, settings: Callable[[], Awaitable[Sequence[Settings]]]) -> None:
        """`settings` gives the source's and its own."""
        self.watch, self._settings = watch, settings
        self._compared: tuple[Schema, Schema] | None = None
        self._unlisted: Unlisted = ()

    async def check(self, restrictions: Restrictions) -> None:
        """Raises CallError unless the policy holds for it too, or EngineError."""
        schemas = restrictions.schema, await self.watch.current()
        if self._compared != schemas:
            _check_settings(*await self._settings())
            self._compared, self._unlisted = schemas, _unlisted_columns(*schemas)
        _check_unlisted(self._unlisted, restrictions)


def _check_settings(own: Settings, other: Settings) -> None:
    """They decide which function or operator a name means, and how a rule reads a date."""
    if differing := [name for name in own if own[name] != other[name]]:
        message = f"This call's account has another {differing[0]} than the source's credential."
        raise CallError("denied", message, "The operator must set both alike and restart, so that the policy holds.")


def _unlisted_columns(schema: Schema, other: Schema) -> Unlisted:
    """What the other account sees of the schema's tables and the schema lacks."""
    return [
        (relation, name)
        for key, relation in schema.relations.items()
        if key in other.relations
        for name in {each.name for each in other.relations[key].columns} - {each.name for each in relation.columns}
    ]


def _check_unlisted(columns: Unlisted, restrictions: Restrictions) -> None:
    """A mask cannot cover such a column, which it may name or which may be computed from one that it names."""
    for relation, name in columns:
        labels = [f"{label}.{name}" for label in relation.labels]
        is_at_stake = restrictions.masked(relation) or matches(restrictions.grant.mask.columns, labels)
        if is_at_stake and not restrictions.hidden(relation):
            message = f"This call's account sees columns of {relation.label} that the source's credential does not."
            raise CallError("denied", message, "The operator must grant it SELECT on them, so that masks can apply.")
