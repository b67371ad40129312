"""DuckDB's catalog."""

from collections.abc import Mapping
from typing import ClassVar

from spanway_adapters.sql.dialects.queried import QueriedCatalog, Queries
from spanway_adapters.sql.schema import ValueKind

# A schema inside another is listed by its last name alone, so its tables would pass for those of a namesake.
_HERE = """schema_oid in (
    select oid from duckdb_schemas() where database_name = current_database() and parent_schema_oid is null)"""
_THE_RELATION = f"{_HERE} and schema_name = :schema and table_name = :name"


class DuckDbCatalog(QueriedCatalog):
    kinds: ClassVar[Mapping[ValueKind, str]] = {
        "integer": "tinyint smallint integer bigint hugeint utinyint usmallint uinteger ubigint uhugeint",
        "decimal": "decimal",
        "float": "float double",
        "boolean": "boolean",
        "text": "varchar",
        "enum": "enum",
        "uuid": "uuid",
        "binary": "blob",
        "date": "date",
        "time": "time time_ns",
        "timestamp": "timestamp timestamp_s timestamp_ms timestamp_ns",
        "interval": "interval",
        "json": "json",
        "array": "array",
    }
    queries = Queries(
        session="select current_database(), ltrim(version(), 'v'), false, current_schema()",
        relations=f"""
            select schema_name, table_name, 'table', comment, null, true from duckdb_tables() where {_HERE}
            union all
            select schema_name, view_name, 'view', comment, sql, true from duckdb_views() where {_HERE} and not internal
        """,
        columns=f"""
            select schema_name, table_name, column_name, data_type,
                case when ends_with(data_type, ']') then 'array' else lower(regexp_extract(data_type, '^\\w+')) end,
                is_nullable, column_default, is_generated, comment,
                case when starts_with(data_type, 'ENUM(') then data_type end
            from duckdb_columns() where {_HERE} and not internal order by column_index
        """,
        keys=f"""
            select schema_name, table_name, constraint_index, unnest(constraint_column_names),
                schema_name, referenced_table, unnest(referenced_column_names), null
            from duckdb_constraints() where {_HERE} and constraint_type in ('PRIMARY KEY', 'FOREIGN KEY')
        """,
        unique_texts=f"""
            select schema_name, table_name, expressions from duckdb_indexes() where {_HERE} and is_unique
            union all
            select schema_name, table_name, unnest(constraint_column_names)
            from duckdb_constraints() where {_HERE} and constraint_type = 'UNIQUE'
        """,
        # No other process can write to a file that this one has open, but it can between two spells of calls.
        fingerprint=f"""
            select sum(hash(schema_name, table_name, column_name, data_type, is_nullable, comment))
            from duckdb_columns() where {_HERE} and not internal
            union all select sum(hash(sql, comment)) from duckdb_tables() where {_HERE}
            union all select sum(hash(sql, comment)) from duckdb_views() where {_HERE} and not internal
            union all select sum(hash(sql)) from duckdb_indexes() where {_HERE}
            union all select sum(hash(function_name, macro_definition)) from duckdb_functions() where not internal
        """,
        indexes=f"""
            select index_name, is_unique, trim(expressions, '[]') from duckdb_indexes() where {_THE_RELATION}
            union all
            select constraint_name, true, array_to_string(constraint_column_names, ', ')
            from duckdb_constraints() where {_THE_RELATION} and constraint_type = 'UNIQUE'
        """,
        estimate=f"select estimated_size from duckdb_tables() where {_THE_RELATION}",
    )
