"""The information schema of MySQL and MariaDB. Joins between its tables are slow, so they are made here."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from spanway_adapters.sql.dialects.base import Connection, EngineError, Power
from spanway_adapters.sql.dialects.queried import QueriedCatalog, Queries, Table, fetch
from spanway_adapters.sql.schema import Name, Schema, ValueKind, mentions

_OWN = "not in ('information_schema', 'mysql', 'performance_schema', 'sys')"
_THE_RELATION = "table_schema = :schema and table_name = :name"
_GRANTED = re.compile(r"GRANT (.*?) ON (\S+)")
_WRITING = ("ALL PRIVILEGES", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP")
_ADMINISTERING = ("ALL PRIVILEGES", "SUPER", "FILE", "CREATE USER", "SHUTDOWN")

_VIEWS = f"select table_schema, table_name, view_definition from information_schema.views where table_schema {_OWN}"
_ACTIONS = f"""
    select constraint_schema, table_name, constraint_name, concat('ON DELETE ', delete_rule, ' ON UPDATE ', update_rule)
    from information_schema.referential_constraints where constraint_schema {_OWN}
"""
_CUT_BY_INDEX = f"""
    select table_schema, table_name, column_name from information_schema.statistics
    where table_schema {_OWN} and sub_part is not null
"""
# An index holds instants, and a scan compares clock times, which some zones skip or repeat.
_KEEPS_ONE_TIME = "select if(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone) regexp '^((Etc/)?UTC|[-+].*:..)$'"
_FOREIGN_KEY = re.compile(r"^  CONSTRAINT `((?:[^`]|``)+)` FOREIGN KEY (.*)", re.MULTILINE)
_CASCADES = re.compile("ON (DELETE|UPDATE) (CASCADE|SET)")
# A hint may not name an index that is switched off. Each engine runs its own comment and skips the other's.
_IN_USE = "(true /*!80000 and is_visible = 'YES' */ /*M!100600 and ignored = 'NO' */)"
_COLUMN = """column_name, column_type, is_nullable, column_key, column_comment, extra, collation_name,
    crc32(column_default), crc32(generation_expression)"""
_SUMS = " union all ".join(
    f"select count(*), sum(crc32(concat_ws(' ', {owner}, {columns})))"
    f" from information_schema.{table} where {owner} {_OWN}"
    for table, owner, columns in (
        ("tables", "table_schema", "table_name, engine, create_options, table_comment"),
        ("columns", "table_schema", f"table_name, {_COLUMN}"),
        ("referential_constraints", "constraint_schema", "table_name, constraint_name, update_rule, delete_rule"),
        ("key_column_usage", "table_schema", "table_name, constraint_name, column_name, referenced_table_name"),
        ("statistics", "table_schema", f"table_name, index_name, column_name, sub_part, non_unique, {_IN_USE}"),
        ("views", "table_schema", "table_name, view_definition"),
        ("routines", "routine_schema", "routine_name, sql_data_access, last_altered"),
    )
)


def _spelt(name: Name) -> str:
    return ".".join(f"`{part.replace('`', '``')}`" for part in name)


def _with_their_views(tables: set[Name], views: Mapping[Name, str]) -> set[Name]:
    """The server stores a view with each table's name quoted and qualified. One whose text is hidden may read any."""
    found, newest = set(tables), tables
    while newest:
        spelt = list(map(_spelt, newest))
        newest = {view for view, sql in views.items() if not sql or any(name in sql for name in spelt)} - found
        found |= newest
    return found


def _cascade(actions: str) -> str | None:
    return min((event.lower() for event, _ in _CASCADES.findall(actions)), default=None)


def _decoded(formula: str) -> str:
    """MySQL encodes a formula twice."""
    try:
        return formula.encode("latin-1").decode()
    except UnicodeError:
        return formula


class MySqlCatalog(QueriedCatalog):
    kinds: ClassVar[Mapping[ValueKind, str]] = {
        "integer": "tinyint smallint mediumint int bigint year bit",
        "decimal": "decimal",
        "float": "float double",
        "text": "char varchar tinytext text mediumtext longtext",
        "enum": "enum set",
        "uuid": "uuid",
        "binary": "binary varbinary tinyblob blob mediumblob longblob",
        "date": "date",
        "time": "time",
        "timestamp": "datetime timestamp",
        "json": "json",
    }
    queries = Queries(
        session="select database(), substring_index(version(), '-', 1), @@lower_case_table_names = 0, database()",
        settings="select 'time_zone', @@time_zone",
        relations=f"""
            select table_schema, table_name,
                if(table_type = 'VIEW', 'view', if(engine = 'MRG_MyISAM', 'virtual table', 'table')),
                if(table_type = 'VIEW', '', table_comment),
                null,
                engine is null or engine in (select engine from information_schema.engines where transactions = 'YES')
            from information_schema.tables t
            where table_schema {_OWN} and table_type in ('BASE TABLE', 'SYSTEM VERSIONED', 'VIEW')
        """,
        columns=f"""
            select table_schema, table_name, column_name, cast(column_type as char), cast(data_type as char),
                is_nullable = 'YES',
                case when extra like '%auto_increment%' then 'auto_increment'
                    when extra like '%on update%'
                        then concat(coalesce(cast(column_default as char), 'NULL'), ' on update current_timestamp')
                    else coalesce(
                        nullif(cast(generation_expression as char), ''), nullif(cast(column_default as char), 'NULL'))
                end,
                coalesce(generation_expression, '') <> '', cast(column_comment as char),
                if(data_type in ('enum', 'set'), cast(column_type as char), null), coalesce(collation_name, ''),
                extra like '%default_generated%'
            from information_schema.columns where table_schema {_OWN} order by ordinal_position
        """,
        keys=f"""
            select table_schema, table_name, constraint_name, column_name,
                referenced_table_schema, referenced_table_name, referenced_column_name, null
            from information_schema.key_column_usage
            where table_schema {_OWN} and (constraint_name = 'PRIMARY' or referenced_table_name is not null)
            order by constraint_name, ordinal_position
        """,
        index_texts=f"""
            select table_schema, table_name, index_name, column_name from information_schema.statistics
            where table_schema {_OWN} and index_name <> 'PRIMARY' and {_IN_USE}
            union all
            select distinct table_schema, table_name, '',
                cast(concat_ws(' ', partition_expression, subpartition_expression) as char)
            from information_schema.partitions where table_schema {_OWN} and partition_name is not null
        """,
        unique_texts=f"""
            select table_schema, table_name, column_name from information_schema.statistics
            where table_schema {_OWN} and index_name <> 'PRIMARY' and non_unique = 0
        """,
        fingerprint=_SUMS,
        indexes=f"""
            select index_name, non_unique = 0, column_name from information_schema.statistics
            where {_THE_RELATION} and index_name <> 'PRIMARY' order by index_name, seq_in_index
        """,
        estimate=f"select nullif(table_rows, 0) from information_schema.tables where {_THE_RELATION}",
    )

    async def columns(self, connection: Connection, outline: Schema) -> Table:
        rows = await super().columns(connection, outline)
        cut = set(map(tuple, await fetch(connection, _CUT_BY_INDEX)))
        [[keeps_one_time]] = await fetch(connection, _KEEPS_ONE_TIME)

        def is_odd(row: Sequence[Any]) -> bool:
            is_padded = row[4] == "char" and "_nopad_" in row[10]  # By MariaDB's index, and not by its scan.
            return tuple(row[:3]) in cut or is_padded or (row[4] == "timestamp" and not keeps_one_time)

        names = defaultdict(list)
        for schema, table, name, *_ in rows:
            names[schema, table].append(name)

        def completed(row: Sequence[Any]) -> list[Any]:
            is_quoted = "`" in (row[6] or "")
            default = _decoded(row[6]) if row[6] and (is_quoted or row[7] or row[11]) else row[6]
            # MySQL keeps a formula as the session that made it would have shown it, perhaps without backticks.
            is_bare = row[11] and any(mentions(default or "", name) for name in names[row[0], row[1]])
            return [*row[:6], default, *row[7:11], is_odd(row), is_quoted or bool(is_bare)]

        return list(map(completed, rows))

    async def keys(self, connection: Connection) -> Table:
        """A key whose actions stay unknown counts as cascading."""
        cascades = {tuple(row[:3]): _cascade(row[3]) for row in await fetch(connection, _ACTIONS)}
        rows = await super().keys(connection)
        # MariaDB lists the actions only to an account that may do more than select, but shows them to any.
        for name in {(row[0], row[1]) for row in rows if row[4] and tuple(row[:3]) not in cascades}:
            with contextlib.suppress(EngineError):
                [[_, created]] = await fetch(connection, f"show create table {_spelt(name)}")
                for key, rest in _FOREIGN_KEY.findall(created):
                    cascades[*name, key.replace("``", "`")] = _cascade(rest)
        return [[*row[:-1], cascades.get(tuple(row[:3]), "delete")] for row in rows]

    async def relations(self, connection: Connection) -> Table:
        views = {(schema, name): sql or "" for schema, name, sql in await fetch(connection, _VIEWS)}
        rows = await super().relations(connection)
        lasting = _with_their_views({(row[0], row[1]) for row in rows if not row[5]}, views)
        return [[*row[:4], views.get((row[0], row[1])), (row[0], row[1]) not in lasting] for row in rows]

    async def powers(self, connection: Connection) -> Mapping[Power, str]:
        grants = [grant for [line] in await fetch(connection, "show grants") if (grant := _GRANTED.match(line))]
        held = {(right.partition(" (")[0], grant[2]) for grant in grants for right in grant[1].split(", ")}
        found: dict[Power, str] = {}
        if rights := sorted({right for right, scope in held if right in _ADMINISTERING and scope == "*.*"}):
            found["administer"] = f"administer the server ({', '.join(rights)})"
        if scopes := sorted({scope for right, scope in held if right in _WRITING}):
            found["write"] = f"write to {', '.join(scopes[:5])}"
        return found
