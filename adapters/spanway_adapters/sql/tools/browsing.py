"""Finding one's way about a schema: `search_schema` and `describe_table`."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from spanway import exactjson
from spanway.adapter import Arguments, CallError, Claims, Context, Grant, Json, Plan, Result, Schema
from spanway.catalog.search import Index
from spanway_adapters.sql import describing, indexing
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.gate import Gate
from spanway_adapters.sql.rows import Bounds
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.sight import Sight
from spanway_adapters.sql.statement import Statement
from spanway_adapters.sql.tools import composing
from spanway_adapters.sql.tools.base import DatabaseTool, P, arguments_of
from spanway_adapters.sql.tools.filters import Ordering

_HITS, _LISTED, _MOST = 10, 200, 5000
_DETAILED_LISTING = 30
_SAMPLE_ROWS = 3
_SAMPLE_CHARACTERS = 100
_COUNTED_ROWS = 100_000
_EXTRA_SECONDS = 2.0


@dataclass(frozen=True, kw_only=True)
class SearchPlan(Plan):
    query: str
    limit: int


class _Browsing(DatabaseTool[P]):
    general = True

    async def plan(self, arguments: Arguments, grant: Grant, claims: Claims) -> P:
        await self.database.recheck()
        return await super().plan(arguments, grant, claims)


class SearchSchema(_Browsing[SearchPlan]):
    name = "search_schema"
    title = "Search the schema"
    description = "Find the tables that a question needs, best first. An empty query lists them."

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._indexes: WeakKeyDictionary[Sight, asyncio.Future[Index]] = WeakKeyDictionary()

    def input_schema(self) -> Schema:
        return arguments_of({"query": {"type": "string"}, "limit": {"type": "integer", "minimum": 1}})

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> SearchPlan:
        query = arguments.get("query", "").strip()
        limit = min(int(arguments.get("limit", _HITS if query else _LISTED)), _MOST)
        return SearchPlan(statement="-- search the schema", query=query, limit=limit)

    async def execute(self, plan: SearchPlan, context: Context) -> Result:
        sight = (await self.database.gate(context.grant)).sight
        if not plan.query:
            return _listing(sight, plan.limit)
        if sight not in self._indexes:
            self._indexes[sight] = asyncio.ensure_future(asyncio.to_thread(lambda: Index(indexing.entries(sight))))
        index = await asyncio.shield(self._indexes[sight])
        return Result(
            Json({"tables": [indexing.hit(sight.require(key)) for key in index.search(plan.query, plan.limit)]})
        )


def _listing(sight: Sight, limit: int) -> Result:
    relations = list(sight.relations.values())
    shown = relations[:limit]
    tables = [indexing.hit(one) if len(shown) <= _DETAILED_LISTING else {"name": one.label} for one in shown]
    if len(relations) <= limit:
        return Result(Json({"tables": tables}))
    notices = {"total": len(relations), "truncated": "There are more tables. Search for words, or raise limit."}
    return Result(Json({"tables": tables}), notices)


@dataclass(frozen=True, kw_only=True)
class DescribePlan(Plan):
    relation: Relation
    structure: dict[str, Any]
    sample: Statement | None
    count: Statement | None
    governed: bool


class DescribeTable(_Browsing[DescribePlan]):
    name = "describe_table"
    title = "Describe a table"
    description = "A table's columns, keys, foreign keys both ways, indexes, size and sample rows."

    def input_schema(self) -> Schema:
        return arguments_of({"table": {"type": "string"}}, "table")

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> DescribePlan:
        relation, compiler = gate.sight.require(arguments["table"]), gate.dialect.compiler
        sample = count = None
        # Reading a view or a foreign table may be any amount of work.
        if relation.kind in ("table", "materialized view") and relation.columns:
            columns, order = (
                tuple(column.name for column in relation.columns),
                tuple(Ordering(name) for name in relation.primary_key if name not in gate.sight.masked(relation)),
            )
            first_rows = composing.Selection(relation.key, columns, _SAMPLE_ROWS, order=order)
            with contextlib.suppress(CallError):
                sample = gate.read(*composing.select(compiler, first_rows), claims, "spanway")
                count = gate.read(*composing.count_up_to(compiler, relation.key, _COUNTED_ROWS + 1), claims, "spanway")
        return DescribePlan(
            statement=sample.text if sample else "-- describe a table",
            relation=relation,
            structure=describing.structure(relation, gate.sight, gate.dialect),
            sample=sample,
            count=count,
            governed=gate.sight.governed(relation),
        )

    async def execute(self, plan: DescribePlan, context: Context) -> Result:
        """The structure is known already. The rest is left out where it is slow or forbidden."""
        described = {key: value for key, value in plan.structure.items() if value}
        extras: dict[str, Callable[[DescribePlan, Context], Awaitable[Any]]]
        extras = {"indexes": self._indexes, "row_estimate": self._size, "sample": self._sample}
        for key, find in extras.items():
            with contextlib.suppress(CallError, TimeoutError):
                async with asyncio.timeout(min(_EXTRA_SECONDS, context.grant.limits.timeout / 4)):
                    if (found := await find(plan, context)) not in (None, []):
                        described[key] = found
        return Result(Json(described))

    async def _indexes(self, plan: DescribePlan, context: Context) -> list[str]:
        ask = partial(self.database.dialect.catalog.indexes, relation=plan.relation)
        return list(dict.fromkeys(map(describing.index_line, await self.database.ask(ask, context.credential))))

    async def _size(self, plan: DescribePlan, context: Context) -> int | str | None:
        if plan.count is None:
            return None
        if not plan.governed:
            ask = partial(self.database.dialect.catalog.estimate, relation=plan.relation)
            with contextlib.suppress(CallError):
                # Statistics of a small table are often stale, and counting it is cheap.
                if (estimate := await self.database.ask(ask, context.credential)) and estimate > _COUNTED_ROWS:
                    return estimate
        count: int = (await self.database.read(plan.count, Bounds(rows=1), context)).rows[0][0]
        return count if count <= _COUNTED_ROWS else f"over {_COUNTED_ROWS}"

    async def _sample(self, plan: DescribePlan, context: Context) -> dict[str, Any] | None:
        if plan.sample is None:
            return None
        rows = await self.database.read(plan.sample, Bounds(_SAMPLE_ROWS, context.grant.limits.result_bytes), context)
        whole_only = bool(context.grant.mask.detect or context.grant.mask.fields)
        shortened = [[_shortened(value, whole_only) for value in row] for row in rows.rows]
        return {"columns": rows.columns, "rows": shortened} if shortened else None


def _shortened(value: Any, whole_only: bool) -> Any:
    """Half an address or half a document would slip past a mask, so under one a long value is left out."""
    text = exactjson.dumps(value) if isinstance(value, list | dict) else value
    if not isinstance(text, str) or len(text) <= _SAMPLE_CHARACTERS:
        return value
    return "…" if whole_only else text[:_SAMPLE_CHARACTERS] + "…"
