"""SQLite's catalog."""

import contextlib
import re
import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from spanway_adapters.sql.dialects.base import Connection, EngineError
from spanway_adapters.sql.dialects.queried import QueriedCatalog, Queries, Table, fetch
from spanway_adapters.sql.dialects.sqlite.declarations import Declaration, declarations
from spanway_adapters.sql.dialects.sqlite.quoting import strict_query
from spanway_adapters.sql.guard.tokens import lower
from spanway_adapters.sql.schema import Schema, ValueKind
from spanway_adapters.sql.statement import Statement

_OWN = r"m.type in ('table', 'view') and m.name not like 'sqlite\_%' escape '\'"
_STORED = "m.type = 'table' and m.rootpage > 0"
# The tables in which a virtual table keeps its data are folded into it, as partitions are.
_SHADOWS = "select name from pragma_table_list where type = 'shadow'" if sqlite3.sqlite_version_info >= (3, 37) else ""

# Joins with a pragma are CROSS, which fixes their order. The planner would call it for each pair of tables.

# A lone INTEGER PRIMARY KEY is the rowid: never null, and filled in when it is left out.
_ROWID = "(c.pk and lower(c.type) = 'integer' and sum(c.pk) over (partition by m.name) = 1)"
_COLUMNS = f"""
    select 'main', m.name, c.name, c.type, lower(c.type), not c."notnull" and not {_ROWID},
        case when {_ROWID} then 'rowid' else c.dflt_value end, c.hidden in (2, 3), null, null
    from sqlite_master m cross join pragma_table_xinfo(m.name) c
    where c.hidden <> 1 and {{which}} order by m.name, c.cid
"""
_INERT = "('NO ACTION', 'RESTRICT')"
_DECLARING = f"""
    select name, sql from sqlite_master m where {_STORED}
        and (sql like '%collate%' or exists (select 1 from pragma_table_xinfo(m.name) where hidden in (2, 3)))
"""
_WITH_CONFLICT = "select name, sql from sqlite_master where type = 'table' and sql like '%conflict%'"
_ON_CONFLICT = re.compile(r"\bconflict\s*(\b(replace|ignore|fail|rollback)\b|/\*|--)", re.IGNORECASE)
_INDEX_TEXT = "(select sql from sqlite_master where type = 'index' and name = i.name)"


class SqliteCatalog(QueriedCatalog):
    # A declared type is any text at all, in which SQLite itself looks for such parts, in order.
    kinds: ClassVar[Mapping[ValueKind, str]] = {
        "integer": "int",
        "text": "char clob text json uuid",
        "binary": "blob",
        "float": "real floa doub",
        "boolean": "bool",
        "timestamp": "datetime timestamp",
        "date": "date",
        "time": "time",
        "decimal": "num dec",
    }
    queries = Queries(
        session="select 'main', sqlite_version(), false, 'main'",
        relations=f"""
            select 'main', m.name,
                case when m.type = 'view' then 'view' when m.name in ({_SHADOWS}) then 'partition'
                    when {_STORED} then 'table' else 'virtual table' end,
                null, case when not ({_STORED}) then m.sql end, true
            from sqlite_master m where {_OWN}
        """,
        parents=f"""
            select 'main', m.name, 'main', owner.name from sqlite_master m join sqlite_master owner
                on owner.type = 'table' and owner.rootpage = 0 and instr(m.name, owner.name || '_') = 1
            where m.name in ({_SHADOWS})
        """,
        columns=_COLUMNS.format(which=f"{_OWN} and {_STORED}"),
        keys=f"""
            select 'main', own, key, name, 'main', target, target_column, cascades from (
                select m.name own, -1 key, c.name name, null target, null target_column, null cascades, c.pk place
                from sqlite_master m cross join pragma_table_info(m.name) c where {_STORED} and c.pk
                union all
                select m.name, k.id, k."from", t.name,
                    coalesce(k."to", (select name from pragma_table_info(t.name) where pk = k.seq + 1)),
                    case when k.on_delete not in {_INERT} then 'delete'
                        when k.on_update not in {_INERT} then 'update' end, k.seq
                from sqlite_master m cross join pragma_foreign_key_list(m.name) k
                    cross join sqlite_master t on t.name = k."table" collate nocase
                        and t.type = 'table' and t.rootpage > 0
                where {_STORED}
            ) order by own, key, place
        """,
        index_texts=f"""
            select 'main', m.name, i.name, coalesce(c.name, {_INDEX_TEXT})
            from sqlite_master m cross join pragma_index_list(m.name) i cross join pragma_index_info(i.name) c
            where {_STORED}
        """,
        unique_texts=f"""
            select 'main', m.name, coalesce(case when not i.partial then c.name end, {_INDEX_TEXT})
            from sqlite_master m cross join pragma_index_list(m.name) i cross join pragma_index_info(i.name) c
            where {_STORED} and i."unique" and i.origin <> 'pk'
        """,
        triggers="""
            select 'main', m.name, t.sql from sqlite_master t join sqlite_master m on m.name = t.tbl_name collate nocase
            where t.type = 'trigger'
        """,
        # Not schema_version, which a file that takes this one's place may share.
        fingerprint="select group_concat(sql, ';') from sqlite_master",
        indexes="""
            select i.name, i."unique", c.name from pragma_index_list(:name) i
            cross join pragma_index_info(i.name) c
            where i.origin <> 'pk' order by i.name, c.seqno
        """,
        estimate="select max(cast(stat as integer)) from sqlite_stat1 where tbl = :name",
    )

    def kind(self, plain: str) -> ValueKind:
        return next((kind for part, kind in self._kind_of.items() if part in plain), "other")

    async def schema(self, connection: Connection) -> Schema:
        schema = await super().schema(connection)
        settling = {name for name, sql in await fetch(connection, _WITH_CONFLICT) if _ON_CONFLICT.search(sql)}
        relations = {
            key: replace(each, settles_conflicts=True, diverts_inserts=each.kind == "view")
            if each.name in settling or each.kind != "table"
            else each
            for key, each in schema.relations.items()
        }
        for key, each in relations.items():
            if each.kind == "view" and '"' in each.definition and await _quotes_strings(connection, each.definition):
                relations[key] = replace(each, quotes_strings=True)
        return replace(schema, relations=relations)

    async def columns(self, connection: Connection, outline: Schema) -> Table:
        """A view of a dropped table, or a virtual table whose module is absent, must not fail the rest."""
        rows = list(await super().columns(connection, outline))
        for relation in outline.relations.values():
            if relation.definition:
                with contextlib.suppress(EngineError):
                    rows += await fetch(connection, _COLUMNS.format(which="m.name = :name"), relation)
        declared = {name: declarations(text) for name, text in await fetch(connection, _DECLARING)}
        extras = (declared.get(row[1], {}).get(lower(row[2]), Declaration()) for row in rows)
        return [
            [*row[:6], extra.formula if row[7] else row[6], *row[7:], extra.collation, extra.collated_in_key]
            for row, extra in zip(rows, extras, strict=True)
        ]


async def _quotes_strings(connection: Connection, create_view: str) -> bool:
    try:
        await connection.run(Statement((f"explain query plan {strict_query(create_view)}",)))
    except EngineError as error:
        if error.fault in ("lost", "busy", "timeout"):
            raise
        return True
    return False
