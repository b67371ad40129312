"""Reflection from a few queries that each cover the whole database, where an inspector would ask table by table."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, ClassVar

from spanway_adapters.sql.dialects.base import Catalog, Connection, Index
from spanway_adapters.sql.schema import Column, ForeignKey, Name, Relation, Schema, ValueKind
from spanway_adapters.sql.statement import Statement

Table = Sequence[Sequence[Any]]

_INTO = re.compile(r"""\binto\b\s*((?:"[^"]*"|`[^`]*`|\[[^]]*]|[^\s("`[])+)""", re.IGNORECASE)
_CHOICE = re.compile(r"'((?:[^']|'')*)'")


@dataclass(frozen=True, kw_only=True)
class Queries:
    """An engine's catalog queries, each with the columns that it must give. An empty one gives no rows."""

    session: str
    """database, version, case_sensitive, schema: a row for each schema of the search path."""
    settings: str = ""
    """name, value"""
    relations: str
    """schema, name, kind, comment, definition, transactional"""
    unreadable: str = ""
    """The same for what the account cannot use, if inheritance, a foreign key or a view leads to it."""
    parents: str = ""
    """schema, name, parent's schema, parent's name"""
    columns: str
    """schema, table, name, type, plain type, nullable, default, generated, comment, choices: in the table's order.

    The collation, `oddly_indexed` and `reads_row` may follow.
    """
    keys: str
    """schema, table, key, column, target's schema, table and column, cascade: in order. No target: primary key.

    The cascade is `delete` if a deletion acts on the table, `update` if only a change does, and else null.
    """
    index_texts: str = ""
    """schema, table, index, SQL that names columns of it"""
    unique_texts: str
    """schema, table, SQL that names columns of a unique index"""
    triggers: str = ""
    """schema, table, SQL: for each trigger that could write to its own table, and without a table for what it calls."""
    types: str = ""
    """name, whether a policy leaves it open"""
    fingerprint: str
    indexes: str
    """name, unique, column: in order, for :schema and :name."""
    estimate: str
    """One number, for :schema and :name."""


async def fetch(connection: Connection, sql: str, relation: Relation | None = None) -> Table:
    values = {"schema": relation.schema, "name": relation.name} if relation else {}
    return (await connection.run(Statement.own(sql, values))).rows if sql else []


class QueriedCatalog(Catalog):
    queries: Queries
    kinds: ClassVar[Mapping[ValueKind, str]]
    """The plain types of each kind, with spaces between."""

    def __init__(self) -> None:
        self._kind_of = {plain: kind for kind, plains in self.kinds.items() for plain in plains.split()}

    def kind(self, plain: str) -> ValueKind:
        return self._kind_of.get(plain, "other")

    async def outline(self, connection: Connection) -> Schema:
        return _outline(await fetch(connection, self.queries.session), await self.relations(connection))

    async def schema(self, connection: Connection) -> Schema:
        queries, session = self.queries, await fetch(connection, self.queries.session)
        unreadable = await fetch(connection, queries.unreadable)
        outline = _outline(session, [*await self.relations(connection), *unreadable])
        columns = await self.columns(connection, outline)
        keys, parents = await self.keys(connection), await fetch(connection, queries.parents)
        indexes, types = await fetch(connection, queries.index_texts), await fetch(connection, queries.types)
        uniques = await fetch(connection, queries.unique_texts)
        relations = await asyncio.to_thread(self._completed, outline, columns, keys, parents, indexes, uniques)
        relations = await asyncio.to_thread(_with_triggers, relations, await fetch(connection, queries.triggers))
        aside = {name: relations.pop(name) for name in {(row[0], row[1]) for row in unreadable}}
        open_types = {name: is_open for name, is_open in types if name}
        return replace(outline, relations=relations, unreadable=aside, types=open_types, complete=True)

    async def relations(self, connection: Connection) -> Table:
        return await fetch(connection, self.queries.relations)

    async def keys(self, connection: Connection) -> Table:
        return await fetch(connection, self.queries.keys)

    async def columns(self, connection: Connection, outline: Schema) -> Table:
        return await fetch(connection, self.queries.columns)

    def _completed(self, outline: Schema, *tables: Table) -> dict[Name, Relation]:
        columns_of, keys_of, parents_of, indexes_of, uniques_of = map(_by_relation, tables)
        keys_of = _as_stored(keys_of, {name: [row[0] for row in columns_of[name]] for name in outline.relations})
        relations = {
            name: replace(
                relation,
                columns=tuple(self._column(*row) for row in columns_of[name]),
                primary_key=_primary_key(keys_of[name], columns_of[name]),
                foreign_keys=tuple(_foreign_keys(keys_of[name])),
                parents=tuple((schema, parent) for schema, parent in parents_of[name]),
                index_texts=tuple(sorted((index, text or "") for index, text in indexes_of[name])),
                unique_texts=tuple(sorted(text or "" for [text] in uniques_of[name])),
            )
            for name, relation in outline.relations.items()
        }
        return _with_keys_of_partitions(relations)

    def _column(self, *row: Any) -> Column:
        name, declared, plain, nullable, default, generated, comment, choices, *more = row
        return Column(
            name,
            declared,
            self.kind(plain),
            bool(nullable),
            default,
            bool(generated),
            comment or "",
            _choices(choices),
            *more,
        )

    async def settings(self, connection: Connection) -> Mapping[str, str]:
        return {row[0]: row[1] for row in await fetch(connection, self.queries.settings)}

    async def fingerprint(self, connection: Connection) -> object:
        return await fetch(connection, self.queries.fingerprint)

    async def indexes(self, connection: Connection, relation: Relation) -> Sequence[Index]:
        rows = await fetch(connection, self.queries.indexes, relation)
        return [
            Index(name, bool(unique), tuple(row[2] or "(expression)" for row in parts))
            for (name, unique), parts in groupby(rows, lambda row: row[:2])
        ]

    async def estimate(self, connection: Connection, relation: Relation) -> int | None:
        rows = await fetch(connection, self.queries.estimate, relation)
        return int(rows[0][0]) if rows and rows[0][0] is not None else None


def _outline(session: Table, relations: Table) -> Schema:
    database, version, case_sensitive, default = session[0]
    # A table called "a.b" must not take the label of table b in schema a.
    qualified = {f"{schema}.{name}" for schema, name, *_ in relations}
    made = [
        Relation(
            schema,
            name,
            name if schema == default and name not in qualified else f"{schema}.{name}",
            kind,
            comment or "",
            definition=definition or "",
            transactional=bool(transactional),
        )
        for schema, name, kind, comment, definition, transactional in relations
    ]
    made.sort(key=lambda relation: (relation.schema != default, relation.label.casefold(), relation.label))
    path = tuple(row[3] for row in session if row[3])
    by_name = {relation.key: relation for relation in made}
    return Schema(database or "", path, by_name, case_sensitive=bool(case_sensitive), version=version, complete=False)


def _with_keys_of_partitions(relations: dict[Name, Relation]) -> dict[Name, Relation]:
    """Older schemas declare a foreign key on each partition, and a model is told only of the parent."""
    for partition in [one for one in relations.values() if one.kind == "partition" and one.foreign_keys]:
        parent: Relation | None = partition
        while parent and parent.kind == "partition":
            parent = relations.get(parent.parents[0]) if parent.parents else None
        if parent:
            keys = dict.fromkeys(
                (*parent.foreign_keys, *(replace(key, partial=True) for key in partition.foreign_keys))
            )
            relations[parent.key] = replace(parent, foreign_keys=tuple(keys))
    return relations


def _with_triggers(relations: dict[Name, Relation], triggers: Table) -> dict[Name, Relation]:
    firing = {(schema, name) for schema, name, _ in triggers}
    targets = (target for *_, sql in triggers for target in _INTO.findall(sql or ""))
    fed = {name.strip("\"'`[]").casefold() for target in targets for name in (target, target.rpartition(".")[2])}
    marks = {key: (key in firing, each.name.casefold() in fed) for key, each in relations.items()}
    return relations | {
        key: replace(relations[key], has_triggers=fires, is_fed=is_fed)
        for key, (fires, is_fed) in marks.items()
        if fires or is_fed
    }


def _choices(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """From a list, or from a type such as `enum('a', 'b')`."""
    if isinstance(given, str):
        return tuple(choice.replace("''", "'") for choice in _CHOICE.findall(given))
    return tuple(given or ())


def _by_relation(rows: Table) -> defaultdict[Name, list[Sequence[Any]]]:
    grouped: defaultdict[Name, list[Sequence[Any]]] = defaultdict(list)
    for schema, name, *rest in rows:
        grouped[schema, name].append(rest)
    return grouped


def _as_stored(
    keys: Mapping[Name, Table], columns: Mapping[Name, Sequence[str]]
) -> defaultdict[Name, list[Sequence[Any]]]:
    """Some engines report a key's names in the letter case in which the key was declared."""
    tables = {(schema.casefold(), name.casefold()): (schema, name) for schema, name in columns}

    def stored(table: Name, column: str | None) -> str | None:
        names = columns.get(table, ())
        if not column or column in names:
            return column
        return next((name for name in names if name.casefold() == column.casefold()), column)

    found: defaultdict[Name, list[Sequence[Any]]] = defaultdict(list)
    for table, rows in keys.items():
        for key, column, schema, name, target_column, cascades in rows:
            target = (schema, name)
            if name and target not in columns:
                target = tables.get((schema.casefold(), name.casefold()), target)
            found[table].append([key, stored(table, column), *target, stored(target, target_column), cascades])
    return found


def _primary_key(keys: Table, columns: Table) -> tuple[str, ...]:
    """Empty when the account may not read all of it."""
    key = tuple(column for _, column, _, target, *_ in keys if target is None)
    return key if {row[0] for row in columns}.issuperset(key) else ()


def _foreign_keys(rows: Table) -> Iterator[ForeignKey]:
    for _, parts in groupby((row for row in rows if row[3] is not None), lambda row: row[0]):
        _, columns, schemas, tables, targets, cascades = zip(*parts, strict=True)
        target, cascade = (schemas[0], tables[0]), cascades[0]
        yield ForeignKey(columns, target, tuple(filter(None, targets)), bool(cascade), cascade == "delete")
