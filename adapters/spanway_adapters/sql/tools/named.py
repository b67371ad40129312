"""The operator's own statements, each a tool with typed parameters."""

from collections.abc import Sequence
from typing import Any

from jsonschema_rs import Draft202012Validator

from spanway.adapter import Arguments, CallError, Claims, ConfigError, Grant, Schema
from spanway.errors import did_you_mean
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.dialects.base import Connection, EngineError
from spanway_adapters.sql.failures import explained
from spanway_adapters.sql.gate import Author, Gate
from spanway_adapters.sql.settings import NamedQuery, Parameter
from spanway_adapters.sql.tools.base import SqlPlan, StatementTool, arguments_of

_SAMPLES = {"string": None, "integer": 1, "number": 1, "boolean": True}


class NamedQueryTool(StatementTool):
    general = True

    def __init__(self, database: Database, name: str, query: NamedQuery, verb: str) -> None:
        super().__init__(database)
        self.name, self.query = name, query
        self.title = name.replace("_", " ").strip().capitalize() or name
        self.description = query.description or self.title
        self.writes = verb in ("insert", "update", "delete")
        self.destructive, self.idempotent = verb in ("update", "delete"), not self.writes
        self._author: Author = "trusted" if query.trusted else "caller"
        self._defaults = {name: one.default for name, one in query.parameters.items() if not one.required}

    def offered(self, grant: Grant) -> bool:
        return not grant.excludes([self.name]) and self.obstacle(grant) is None

    def obstacle(self, grant: Grant) -> CallError | None:
        gate = None if self.query.trusted else self.database.known_gate(grant)
        return gate.obstacle(self.query.sql, self.writes) if gate else None

    def input_schema(self) -> Schema:
        parameters = self.query.parameters
        required = [name for name, parameter in parameters.items() if parameter.required]
        return arguments_of({name: _schema(parameter) for name, parameter in parameters.items()}, *required)

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> SqlPlan:
        values = {**self._defaults, **arguments}
        if self.writes:
            return SqlPlan.of_writes([gate.write(self.query.sql, values, claims, self._author)])
        return SqlPlan.of_read(gate.read(self.query.sql, values, claims, self._author))


def _schema(parameter: Parameter) -> Schema:
    bounds = parameter.model_dump(mode="json", include={"enum", "minimum", "maximum"}, exclude_none=True)
    rest = parameter.model_dump(mode="json", include={"type", "description", "default"}, exclude_none=True)
    return rest | ({"items": {"type": parameter.items.type, **bounds}} if parameter.type == "array" else bounds)


async def prepared(database: Database) -> Sequence[NamedQueryTool]:
    """The config's queries, each passed by the guard and planned by the database, or else a ConfigError."""
    if not database.settings.queries:
        return ()
    gate = await database.gate(Grant())
    tools = []
    for name, query in database.settings.queries.items():
        try:
            outline = database.guard(gate.sight.schema).outline(query.sql)
            _verify_parameters(name, query, outline.placeholders)
            tools.append(tool := NamedQueryTool(database, name, query, outline.verb))
            await _try_out(tool, gate)
        except CallError as error:
            if error.code == "unavailable":
                raise
            raise ConfigError(f"Query {name}: {error.message}", error.hint, at=("queries", name, "sql")) from None
    return tools


def _verify_parameters(name: str, query: NamedQuery, placeholders: set[str]) -> None:
    for missing in sorted(placeholders - query.parameters.keys()):
        hint = did_you_mean(missing, query.parameters, "Add it to parameters.")
        raise ConfigError(f"Query {name} has no parameter for :{missing}.", hint, at=("queries", name, "sql"))
    for key, parameter in query.parameters.items():
        at = ("queries", name, "parameters", key)
        if key not in placeholders:
            raise ConfigError(f"Query {name} does not use its parameter {key}.", f"Write :{key} in its SQL.", at=at)
        schema = _schema(parameter)
        if "default" in schema and not Draft202012Validator(schema).is_valid(schema["default"]):
            raise ConfigError(f"The default of {key} is not a value that it takes.", at=(*at, "default"))


async def _try_out(tool: NamedQueryTool, gate: Gate) -> None:
    """Asks for the statement's plan, which runs nothing."""
    database, dialect = tool.database, gate.dialect
    plan = tool.draft({name: _sample(parameter) for name, parameter in tool.query.parameters.items()}, gate, {})
    if not dialect.explain:
        return

    async def explain(connection: Connection) -> None:
        try:
            await connection.run(plan.statements[0].after(dialect.explain))
        except EngineError as error:
            # Other faults may come of the made-up values, or of this account and session being for reads.
            if error.fault in ("no table", "no column", "malformed"):
                raise explained(error, dialect, gate.sight, tool.query.sql) from None
            if error.fault == "lost":
                raise

    await database.ask(explain, database.settings.credential)


def _sample(parameter: Parameter) -> Any:
    return [_SAMPLES[parameter.items.type]] if parameter.type == "array" else _SAMPLES[parameter.type]
