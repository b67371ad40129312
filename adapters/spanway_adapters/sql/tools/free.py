"""SQL that the caller writes: `query`, `explain` and `execute`."""

from spanway.adapter import Arguments, Claims, Schema
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.gate import Gate
from spanway_adapters.sql.tools.base import SqlPlan, StatementTool, arguments_of


class _FreeSql(StatementTool):
    general = True
    _description: str

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.description = self._description.format(engine=database.dialect.title)

    def input_schema(self) -> Schema:
        params = {"type": "object", "description": "Values for :name placeholders"}
        return arguments_of({"sql": {"type": "string"}, "params": params}, "sql")


class Query(_FreeSql):
    name = "query"
    title = "Run a query"
    _description = "Run one read-only {engine} statement. Long results are cut, so filter and aggregate in SQL."

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> SqlPlan:
        return SqlPlan.of_read(gate.read(arguments["sql"], arguments.get("params", {}), claims))


class Explain(_FreeSql):
    name = "explain"
    title = "Explain a query"
    _description = "Show how {engine} would run a SELECT, without running it."

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> SqlPlan:
        return SqlPlan.of_read(gate.explain(arguments["sql"], arguments.get("params", {}), claims))


class Execute(_FreeSql):
    name = "execute"
    title = "Change rows with SQL"
    _description = "Run one {engine} INSERT, or an UPDATE or DELETE with a WHERE, as a transaction."
    writes = destructive = True
    idempotent = False

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> SqlPlan:
        return SqlPlan.of_writes([gate.write(arguments["sql"], arguments.get("params", {}), claims)])
