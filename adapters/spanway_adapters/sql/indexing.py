"""What search knows of a table, and what a hit says of it."""

import re
from collections import defaultdict
from typing import Any

from spanway.adapter import Entry
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.sight import Sight

_COLUMNS_IN_A_HIT = 16
_COMMENT_IN_A_HIT = 120
_KEY_ENDINGS = ("id", "key", "code")
_MOST_OWNERS = 3


def entries(sight: Sight) -> list[Entry]:
    """One for each table that the grant admits, under its label."""
    linked = _links(sight)
    return [
        Entry(
            key=relation.label,
            name=relation.label,
            summary=relation.comment,
            description=" ".join(text for each in relation.columns for text in (each.comment, *each.choices) if text),
            inputs=[column.name for column in relation.columns],
            neighbours=sorted(linked[relation.label] - {relation.label}),
        )
        for relation in sight.relations.values()
    ]


def _links(sight: Sight) -> defaultdict[str, set[str]]:
    """Foreign keys, both ways. Where a table declares none, as in most warehouses, its columns' names stand in."""
    owners: defaultdict[tuple[str, str], list[Relation]] = defaultdict(list)
    for relation in sight.relations.values():
        for name in _names_for_its_key(relation):
            owners[relation.schema, name].append(relation)
    linked: defaultdict[str, set[str]] = defaultdict(set)
    for relation in sight.relations.values():
        targets = [target for _, target in sight.references(relation)]
        if not relation.foreign_keys:
            named = (owners[relation.schema, _folded(column.name)] for column in relation.columns)
            targets = [target for found in named if len(found) <= _MOST_OWNERS for target in found]
        for target in targets:
            linked[relation.label].add(target.label)
            linked[target.label].add(relation.label)
    return linked


def _names_for_its_key(relation: Relation) -> set[str]:
    """What a column that refers to `orders` would be called: `order_id`, or the name of the key itself."""
    table = _folded(relation.name)
    things = {table, table.removesuffix("s"), table.removesuffix("es"), re.sub("ies$", "y", table)}
    names = {thing + ending for thing in things for ending in _KEY_ENDINGS}
    key = relation.primary_key or [column.name for column in relation.columns[:1]]
    if len(key) == 1 and (own := _folded(key[0])).endswith(_KEY_ENDINGS) and own not in _KEY_ENDINGS:
        names |= {own} if relation.primary_key or table.startswith(own.removesuffix("id")) else set()
    return names


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def hit(relation: Relation) -> dict[str, Any]:
    """Enough to write a simple query without describing the table."""
    names = [column.name for column in relation.columns]
    rest = len(names) - _COLUMNS_IN_A_HIT
    parts = {
        "name": relation.label,
        "kind": relation.kind if relation.kind != "table" else "",
        "comment": relation.comment[:_COMMENT_IN_A_HIT],
        "columns": ", ".join(names[:_COLUMNS_IN_A_HIT]) + (f", and {rest} more" if rest > 0 else ""),
    }
    return {key: value for key, value in parts.items() if value}
