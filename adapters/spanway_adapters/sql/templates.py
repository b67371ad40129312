"""Tables and rows as resources."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from spanway.adapter import Arguments, Grant, Lookup, Operation, Template
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.schema import Name, Relation

_SUGGESTIONS = 20
_WILD = re.compile(r"[%\\\[]")


class TableTemplate(Template):
    path = "tables/{table}"
    name = "tables"
    description = "A table's columns, keys, indexes and sample rows"

    def __init__(self, database: Database, describe: Operation[Any]) -> None:
        self._database, self._describe = database, describe

    def offered(self, grant: Grant) -> bool:
        return True

    async def resolve(self, path: str, grant: Grant) -> Lookup | None:
        found = re.fullmatch(r"tables/([^/?]+)", path)
        relation = found and (await self._database.gate(grant)).sight.find(unquote(found[1]))
        return Lookup(self._describe, {"table": relation.label}) if relation else None

    async def complete(self, argument: str, prefix: str, given: Arguments, grant: Grant) -> Sequence[str]:
        sight = (await self._database.gate(grant)).sight
        return _labels(list(sight.relations.values()), prefix) if argument == "table" else ()


class RowTemplate(Template):
    path = "tables/{table}/rows/{key}"
    name = "rows"
    description = "One row by its primary key, with commas between the parts of a composite one"

    def __init__(self, database: Database, readers: Mapping[Name, Operation[Any]]) -> None:
        self._database, self._readers = database, readers

    def offered(self, grant: Grant) -> bool:
        return True

    async def resolve(self, path: str, grant: Grant) -> Lookup | None:
        found = re.fullmatch(r"tables/([^/?]+)/rows/([^/?]+)", path)
        if not found or not (relation := await self._keyed(unquote(found[1]), grant)):
            return None
        parts = _key_parts(found[2], len(relation.primary_key))
        if len(parts) != len(relation.primary_key):
            return None
        return Lookup(self._readers[relation.key], {"where": dict(zip(relation.primary_key, parts, strict=True))})

    async def complete(self, argument: str, prefix: str, given: Arguments, grant: Grant) -> Sequence[str] | Lookup:
        if argument == "table":
            sight = (await self._database.gate(grant)).sight
            return _labels([relation for relation in sight.relations.values() if relation.primary_key], prefix)
        if argument != "key" or not (relation := await self._keyed(str(given.get("table", "")), grant)):
            return ()
        # Engines escape LIKE differently, so a special character is made a wildcard and the hits are sifted.
        patterns = [_WILD.sub("_", part) for part in prefix.split(",", len(relation.primary_key) - 1)]
        patterns[-1] += "%"
        where = {
            name: {"like": like} for name, like in zip(relation.primary_key, patterns, strict=False) if like != "%"
        }
        arguments = {"columns": list(relation.primary_key), "where": where, "limit": _SUGGESTIONS}
        return Lookup(self._readers[relation.key], arguments, lambda page: _keys(page["rows"], prefix))

    async def _keyed(self, table: str, grant: Grant) -> Relation | None:
        sight = (await self._database.gate(grant)).sight
        relation = sight.find(table)
        if not relation or not relation.primary_key or relation.key not in self._readers:
            return None
        return None if set(relation.primary_key) & set(sight.masked(relation)) else relation


def _key_parts(written: str, count: int) -> list[str]:
    """A client that expands the template encodes the commas between the parts too."""
    parts = [unquote(part) for part in written.split(",")]
    return parts if len(parts) == count else unquote(written).split(",", count - 1)


def _labels(relations: Sequence[Relation], prefix: str) -> list[str]:
    start = prefix.casefold()
    return [
        one.label
        for one in relations
        if one.label.casefold().startswith(start) or one.name.casefold().startswith(start)
    ]


def _keys(rows: Sequence[Sequence[Any]], prefix: str) -> list[str]:
    keys = [",".join(map(str, row)) for row in rows]
    return [key for key in keys if key.casefold().startswith(prefix.casefold())]
