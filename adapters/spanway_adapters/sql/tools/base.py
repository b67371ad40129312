"""What the tools share: a plan that holds admitted statements, and the way to run one."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from spanway import exactjson
from spanway.adapter import Arguments, Claims, Context, Grant, Json, Operation, Plan, Result, Schema
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.gate import Gate, Write
from spanway_adapters.sql.rows import Bounds, Rows
from spanway_adapters.sql.statement import Statement
from spanway_adapters.sql.transaction import check_affected

P = TypeVar("P", bound=Plan)

ROWS_SCHEMA: Schema = {
    "type": "object",
    "properties": {
        "columns": {"type": "array", "items": {"type": "string"}},
        "rows": {"type": "array", "items": {"type": "array", "items": {}}},
    },
}


@dataclass(frozen=True, kw_only=True)
class SqlPlan(Plan):
    statements: Sequence[Statement]
    touches: Statement | int | None = None
    """How many rows a write would change, or a read that counts them."""

    @classmethod
    def of_read(cls, statement: Statement) -> Self:
        return cls(statement=statement.text, statements=(statement,))

    @classmethod
    def of_writes(cls, writes: Sequence[Write], touches: int | None = None) -> Self:
        statements = [write.statement for write in writes]
        text = ";\n".join(statement.text for statement in statements)
        counted = writes[0].counting if touches is None else touches
        return cls(statement=text, writes=True, atomic=True, statements=statements, touches=counted)

    def describe(self) -> str:
        return "\n".join(
            f"{one.text}\n-- with {exactjson.dumps(dict(one.values))}" if one.names else one.text
            for one in self.statements
        )


class DatabaseTool(Operation[P]):
    def __init__(self, database: Database) -> None:
        self.database = database

    def offered(self, grant: Grant) -> bool:
        """`include` and `exclude` are about tables, so they narrow what a general tool reaches and never hide it."""
        return True

    async def plan(self, arguments: Arguments, grant: Grant, claims: Claims) -> P:
        draft = partial(self.draft, arguments, claims=claims)
        plan = await self.database.through_gate(grant, draft)
        if isinstance(plan, SqlPlan) and await self.database.is_outdated(plan.statements[0]):
            return await self.database.through_gate(grant, draft)
        return plan

    @abstractmethod
    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> P:
        """The plan, for the schema that `gate` knows."""


class StatementTool(DatabaseTool[SqlPlan]):
    """Runs its plan and returns what came of it."""

    def output_schema(self) -> Schema:
        return {"type": "object", "properties": {"affected": {"type": "integer"}}} if self.writes else ROWS_SCHEMA

    def outline(self) -> Any:
        return {"affected": "integer"} if self.writes else {"columns": ["name"], "rows": [["value"]]}

    async def preview(self, plan: SqlPlan, context: Context) -> str:
        """By counting, because even a write that is rolled back fires triggers and uses up sequences."""
        count = plan.touches
        if isinstance(count, Statement):
            count = (await self.database.read(count, Bounds(rows=1), context)).rows[0][0]
        if not isinstance(count, int):
            return f"It is rolled back if it changes more than {context.grant.limits.affected_rows} rows."
        check_affected(count, context.grant.limits)
        return f"It would change {count} row{'' if count == 1 else 's'}."

    async def execute(self, plan: SqlPlan, context: Context) -> Result:
        if plan.writes:
            rows = await self.database.write(plan.statements, context)
            returned = {"columns": rows.columns, "rows": rows.rows} if rows.columns else {}
            return Result(Json({"affected": rows.affected, **returned}), notices(plan, rows, "The write succeeded."))
        limits = context.grant.limits
        rows = await self.database.read(plan.statements[0], Bounds(limits.rows, limits.result_bytes), context)
        advice = "Filter, aggregate or page the query for the rest."
        return Result(Json({"columns": rows.columns, "rows": rows.rows}), notices(plan, rows, advice))


def notices(plan: SqlPlan, rows: Rows, advice: str | None = None) -> Mapping[str, Any]:
    """What was left out or masked. Without `advice`, further rows are a next page and no loss."""
    parts = [f"There are more rows than the {len(rows.rows)} that were read. {advice}"] if rows.more and advice else []
    if rows.clipped:
        parts.append("A value is too large to show whole: select a part of it.")
    said = {"truncated": " ".join(parts), "masked": list(plan.statements[0].masked)}
    return {name: notice for name, notice in said.items() if notice}


def arguments_of(properties: Mapping[str, Schema], *required: str) -> Schema:
    return {"type": "object", "properties": dict(properties), **({"required": list(required)} if required else {})}
