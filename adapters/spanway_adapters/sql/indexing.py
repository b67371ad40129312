"""What search knows of a table, and what a hit says of it."""

from typing import Any

from spanway.adapter import Entry
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.sight import Sight

_COLUMNS_IN_A_HIT = 16
_COMMENT_IN_A_HIT = 120


def entries(sight: Sight) -> list[Entry]:
    """One for each table that the grant admits, under its label."""
    return [_entry(relation, sight) for relation in sight.relations.values()]


def _entry(relation: Relation, sight: Sight) -> Entry:
    linked = (*sight.references(relation), *sight.referrers(relation))
    return Entry(
        key=relation.label,
        name=relation.label,
        summary=relation.comment,
        description=" ".join(text for column in relation.columns for text in (column.comment, *column.choices) if text),
        inputs=[column.name for column in relation.columns],
        neighbours=list(dict.fromkeys(other.label for _, other in linked if other is not relation)),
    )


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
