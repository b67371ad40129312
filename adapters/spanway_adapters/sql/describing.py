"""A schema in few words: one table for `describe_table`, and all of them for the overview."""

from collections.abc import Sequence
from typing import Any

from spanway_adapters.sql.dialects.base import Dialect, Index
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.sight import Sight

_MOST_CHOICES = 50
_MOST_REFERRERS = 50
_LONGEST_DEFAULT = 60
_LONGEST_COMMENT = 500
_OVERVIEW_CHARACTERS = 12_000


def structure(relation: Relation, sight: Sight, dialect: Dialect) -> dict[str, Any]:
    """Names are spelt as SQL needs them. Members with nothing to say are empty."""

    def names(columns: Sequence[str]) -> str:
        return ", ".join(map(dialect.spell, columns))

    masked, in_sql = sight.masked(relation), _spelt(relation, dialect)
    return {
        "name": relation.label,
        "in_sql": in_sql if in_sql != relation.label else "",
        "kind": relation.kind if relation.kind != "table" else "",
        "comment": relation.comment[:_LONGEST_COMMENT],
        "columns": [_column(column, column.name in masked, dialect) for column in relation.columns],
        "primary_key": names(relation.primary_key),
        "references": [
            f"{names(key.columns)} -> {_spelt(other, dialect)}({names(key.target_columns)})"
            for key, other in sight.references(relation)
        ],
        "referenced_by": [
            f"{_spelt(other, dialect)}({names(key.columns)}) -> {names(key.target_columns)}"
            for key, other in sight.referrers(relation)[:_MOST_REFERRERS]
        ],
        "partitions": sum(
            other.kind == "partition" and relation.key in other.parents and relation.kind == "table"
            for other in sight.schema.relations.values()
        ),
    }


def index_line(index: Index) -> str:
    return f"{'unique ' if index.unique else ''}({', '.join(index.columns)})"


def _spelt(relation: Relation, dialect: Dialect) -> str:
    name = dialect.spell(relation.name)
    return name if relation.label == relation.name else f"{dialect.spell(relation.schema)}.{name}"


def _column(column: Column, masked: bool, dialect: Dialect) -> str:
    parts = [dialect.spell(column.name), column.type]
    if column.choices and "'" not in column.type:
        shown = [repr(choice) for choice in column.choices[:_MOST_CHOICES]]
        parts.append(f"({', '.join(shown)}{', ...' if len(column.choices) > _MOST_CHOICES else ''})")
    if not column.nullable:
        parts.append("not null")
    if column.generated:
        parts.append("generated")
    elif column.default is not None:
        parts.append("default ***" if masked else f"default {column.default[:_LONGEST_DEFAULT] or repr('')}")
    if masked:
        parts.append("masked")
    if column.comment:
        parts.append(f"-- {column.comment[:_LONGEST_COMMENT]}")
    return " ".join(filter(None, parts))


def overview(sight: Sight) -> str:
    """Markdown: each table with its columns where that fits, or else as many names as do."""
    relations = list(sight.relations.values())
    heading = f"## Tables ({len(relations)})\n\n"
    detailed = "\n".join(_line(relation, sight) for relation in relations[: _OVERVIEW_CHARACTERS // 10])
    if len(detailed) <= _OVERVIEW_CHARACTERS and len(relations) <= _OVERVIEW_CHARACTERS // 10:
        return heading + detailed
    names = ", ".join(relation.label for relation in relations)
    if len(names) > _OVERVIEW_CHARACTERS:
        names = names[:_OVERVIEW_CHARACTERS].rpartition(", ")[0] + ", and more: search the schema for them."
    return heading + names


def _line(relation: Relation, sight: Sight) -> str:
    targets = {key.columns[0]: f" -> {other.label}" for key, other in sight.references(relation)}
    columns = ", ".join(column.name + targets.get(column.name, "") for column in relation.columns)
    kind = f" ({relation.kind})" if relation.kind != "table" else ""
    comment = f". {' '.join(relation.comment.split())[:120]}" if relation.comment else ""
    return f"- {relation.label}{kind}: {columns}{comment}"
