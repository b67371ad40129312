"""Which tools and resources a database gets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spanway.adapter import ConfigError, Finding, Inventory, Operation, Template
from spanway.catalog.names import portable_names
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.schema import Schema
from spanway_adapters.sql.templates import RowTemplate, TableTemplate
from spanway_adapters.sql.tools.browsing import DescribeTable, SearchSchema
from spanway_adapters.sql.tools.free import Execute, Explain, Query
from spanway_adapters.sql.tools.reading import ReadTable
from spanway_adapters.sql.tools.table import TableTool
from spanway_adapters.sql.tools.writing import DeleteRows, InsertRows, UpdateRows

GENERAL_TOOLS = (SearchSchema.name, DescribeTable.name, Query.name, Explain.name, Execute.name)


def inventory_of(database: Database, schema: Schema, named: Sequence[Operation[Any]]) -> Inventory:
    settings, dialect = database.settings, database.dialect
    free_sql = dialect.read_only_session if settings.free_sql is None else settings.free_sql
    for name in settings.queries.keys() & GENERAL_TOOLS:
        raise ConfigError(f'The name "{name}" is taken.', "Choose another.", at=("queries", name))
    general: list[Operation[Any]] = []
    templates: list[Template] = []
    tables = _table_tools(database, schema) if settings.table_tools else []
    if free_sql or settings.table_tools:
        general += [SearchSchema(database), describe := DescribeTable(database)]
        templates.append(TableTemplate(database, describe))
    if free_sql:
        general += [Query(database), *([Explain(database)] if dialect.explain else []), Execute(database)]
    if tables:
        readers = {tool.relation.key: tool for tool in tables if isinstance(tool, ReadTable)}
        templates.append(RowTemplate(database, readers))
    return Inventory(
        title=title_of(database, schema),
        operations=[*general, *named, *tables],
        templates=templates,
        findings=_findings(database, schema),
        advice=_advice(database, free_sql),
        labels=[label for relation in schema.listed for label in relation.labels],
    )


def title_of(database: Database, schema: Schema) -> str:
    dialect = database.dialect
    name = schema.database if dialect.takes_login else Path(dialect.url.database or "").name
    return " ".join(filter(None, (dialect.title, schema.version, "database", name)))


def _table_tools(database: Database, schema: Schema) -> list[TableTool[Any]]:
    """A named query takes the place of a table tool of the same name."""
    names = portable_names([(relation.label, "\0".join(relation.key)) for relation in schema.listed])
    tools: list[TableTool[Any]] = []
    for name, relation in zip(names, schema.listed, strict=True):
        tools.append(ReadTable(database, relation, name))
        if relation.kind == "table" and relation.transactional:
            tools += [kind(database, relation, name) for kind in (InsertRows, UpdateRows, DeleteRows)]
    return [tool for tool in tools if tool.name not in database.settings.queries]


def _findings(database: Database, schema: Schema) -> list[Finding]:
    findings = []
    if not schema.listed:
        findings.append(Finding("warning", "schema", "The account sees no tables. Check the database and its grants."))
    if database.settings.free_sql is None and not database.dialect.read_only_session:
        message = f"Only the guard would keep {database.dialect.title} read-only. Set free_sql: true to accept that."
        findings.append(Finding("skipped", "query", message))
    if database.dialect.may_write:
        message = "It is stored without transactions, so it takes no writes."
        findings += [Finding("skipped", one.label, message) for one in schema.listed if not one.transactional]
    return findings


def _advice(database: Database, free_sql: bool) -> str:
    find = "Find tables with {prefix}search_schema, see their columns with {prefix}describe_table, then"
    if free_sql:
        return f"{find} send {database.dialect.title} SQL to {{prefix}}query."
    return f"{find} call {{prefix}}read_<table>." if database.settings.table_tools else ""
