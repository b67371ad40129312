"""`read_<table>`, which pages by key where it can and by offset where it cannot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

from spanway.adapter import Arguments, CallError, Claims, Context, Json, Page, Result, Schema
from spanway_adapters.sql.gate import Gate
from spanway_adapters.sql.rows import Bounds, Rows
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.tools import composing
from spanway_adapters.sql.tools.base import ROWS_SCHEMA, SqlPlan, arguments_of, notices
from spanway_adapters.sql.tools.filters import Ordering
from spanway_adapters.sql.tools.table import WHERE, TableTool

# Values of these kinds compare as they sort, and survive the way to JSON and back.
_SEEKABLE = ("integer", "decimal", "text", "uuid", "binary", "date", "timestamp")
_LONGEST_KEY = 1000
_LAYOUTS = 16


@dataclass(frozen=True, slots=True)
class Layout:
    """What follows from `columns` and `order_by`."""

    selected: tuple[str, ...]
    shown: int
    """How many of the selected columns were asked for. The rest are there for the cursor."""
    order: tuple[Ordering, ...]
    keys: Sequence[tuple[int, Column]]
    """The place and column of each value that the next page starts after; none when it starts at an offset."""


@dataclass(frozen=True, kw_only=True)
class PagePlan(SqlPlan):
    arguments: Arguments
    layout: Layout
    limit: int
    skipped: int


class ReadTable(TableTool[PagePlan]):
    verb = effect = "read"
    _title = "Read {}"
    _summary = "Read rows of {}"
    paged = selectable = True

    def input_schema(self) -> Schema:
        names = {"type": "array", "items": {"type": "string"}}
        order_by = names | {"description": "Prefix - to descend"}
        return arguments_of({"where": WHERE, "columns": names, "order_by": order_by, "limit": {"type": "integer"}})

    def output_schema(self) -> Schema:
        return ROWS_SCHEMA

    def outline(self) -> Any:
        columns = self.relation.columns
        return {"columns": [column.name for column in columns], "rows": [[column.type for column in columns]]}

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> PagePlan:
        layout = self._layout(gate, tuple(arguments.get("columns", ())), tuple(arguments.get("order_by", ())))
        binder = self.binder(gate)
        tests, limit = binder.tests(arguments.get("where", {})), _limit(arguments, gate)
        skipped, after = _position(arguments, layout.order)
        seeks = bool(layout.keys and after)
        for (_, column), value in zip(layout.keys, after, strict=False):
            binder.bind(column, value)
        selection = composing.Selection(
            self.relation.key, layout.selected, limit + 1, tests, layout.order, seeks, skips=skipped > 0 and not seeks
        )
        sql = composing.select(gate.dialect.compiler, selection)
        statement = gate.read(sql.text, {**sql.constants, **binder.values, composing.SKIP: skipped}, claims, "spanway")
        return PagePlan(
            statement=statement.text,
            statements=(statement,),
            arguments=arguments,
            layout=layout,
            limit=limit,
            skipped=skipped,
        )

    @cached_property
    def _layout(self) -> Callable[[Gate, tuple[str, ...], tuple[str, ...]], Layout]:
        return lru_cache(_LAYOUTS)(self._lay_out)

    def _lay_out(self, gate: Gate, columns: Sequence[str], order_by: Sequence[str]) -> Layout:
        relation, binder = self.current(gate), self.binder(gate)
        shown = dict.fromkeys(column.name for column in map(binder.column, columns))
        shown = shown or dict.fromkeys(column.name for column in relation.columns)
        order = _total_order([binder.ordering(written) for written in order_by], relation, gate)
        keys = _seek_keys(order, relation, gate)
        selected = tuple(shown | dict.fromkeys(column.name for column in keys))
        return Layout(selected, len(shown), order, [(selected.index(column.name), column) for column in keys])

    async def execute(self, plan: PagePlan, context: Context) -> Result:
        bounds = Bounds(plan.limit, context.grant.limits.result_bytes)
        rows = await self.database.read(plan.statements[0], bounds, context)
        resume, width = partial(self._after, plan, rows), plan.layout.shown
        shown = rows.rows if width == len(rows.columns) else [row[:width] for row in rows.rows]
        content = Json({"columns": rows.columns[:width], "rows": shown})
        return Result(content, notices(plan, rows), Page(("rows",), resume(len(shown)) if rows.more else None, resume))

    def _after(self, plan: PagePlan, rows: Rows, count: int) -> Arguments:
        if not count:
            return plan.arguments
        row, cells = rows.rows[count - 1], rows.cells[count - 1]
        sound = all(self._comes_back(row[at], cells[at], column) for at, column in plan.layout.keys)
        after = [row[at] for at, _ in plan.layout.keys] if sound else []
        return {**plan.arguments, "_cursor": [plan.skipped + count, after, _spelt(plan.layout.order)]}

    def _comes_back(self, value: Any, cell: Any, column: Column) -> bool:
        """Whether binding the value would find the very cell that it was read from."""
        if not isinstance(value, str):
            return value is not None
        if self.database.dialect.loosely_typed and isinstance(cell, bytes) != (column.kind == "binary"):
            return False
        return len(value) <= _LONGEST_KEY and "\ufffd" not in value


def _total_order(asked: Sequence[Ordering], relation: Relation, gate: Gate) -> tuple[Ordering, ...]:
    """The primary key breaks ties, without which pages could overlap. Where it is masked, the other columns do."""
    masked, ties = gate.sight.masked(relation), relation.primary_key
    if any(name in masked for name in ties):
        ties = tuple(column.name for column in relation.columns if column.kind not in ("json", "array", "other"))
    order: dict[str, Ordering] = {}
    for ordering in (*asked, *map(Ordering, ties)):
        order.setdefault(ordering.column, ordering)
    return tuple(ordering for name, ordering in order.items() if name not in masked)


def _seek_keys(order: Sequence[Ordering], relation: Relation, gate: Gate) -> list[Column]:
    """The columns of `order`, if their values in one row tell which rows follow it."""
    columns, masked = [], gate.sight.masked(relation)
    for name, descending in order:
        column = relation.column(name)
        assert column is not None
        # Only SQLite lets a key be null. It sorts those first, so an ascending page never has one after it.
        may_skip_nulls = column.nullable and (descending or name not in relation.primary_key)
        if column.kind not in _SEEKABLE or may_skip_nulls:
            return []
        columns.append(column)
    return columns if relation.primary_key and not any(name in masked for name in relation.primary_key) else []


def _limit(arguments: Arguments, gate: Gate) -> int:
    most = gate.sight.grant.limits.rows
    if (limit := int(arguments.get("limit", most))) < 1:
        raise CallError("invalid_arguments", "limit must be 1 or more.", f"A page holds up to {most} rows.")
    return min(limit, most)


def _position(arguments: Arguments, order: Sequence[Ordering]) -> tuple[int, Sequence[Any]]:
    """How many rows came before this page, and the key of the last of them where it is known."""
    if (cursor := arguments.get("_cursor")) is None:
        return 0, ()
    skipped, after, ordered_by = cursor
    if ordered_by != _spelt(order):
        raise CallError("invalid_arguments", "This _cursor is for another order.", "Leave it out to start again.")
    return skipped, after


def _spelt(order: Sequence[Ordering]) -> str:
    return ",".join(f"-{name}" if descending else name for name, descending in order)
