"""The SQL of the table tools, written by SQLAlchemy once for each shape of call.

Placeholders are numbered in the order in which `filters.Binder` gathers their values.
"""

import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import CompileError

from spanway.adapter import CallError
from spanway_adapters.sql.schema import Name
from spanway_adapters.sql.tools.filters import Ordering, Test

Slots = Iterator[sa.BindParameter[Any]]
SKIP = "skip"

_SHAPES = 1024
_COMPARISONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


class Sql(NamedTuple):
    text: str
    constants: Mapping[str, Any]
    """The values of placeholders that SQLAlchemy added."""


class Selection(NamedTuple):
    table: Name
    columns: tuple[str, ...]
    limit: int
    tests: tuple[Test, ...] = ()
    order: tuple[Ordering, ...] = ()
    seeks: bool = False
    """Starts after a row, whose values for `order` follow those of the tests."""
    skips: bool = False
    """Starts at the row numbered by the value SKIP."""


@lru_cache(_SHAPES)
def select(compiler: sa.Dialect, selection: Selection) -> Sql:
    slots = _slots()
    conditions = _conditions(selection.tests, slots)
    if selection.seeks:
        conditions += _after(selection.order, slots)
    order = [_column(name).desc() if descending else _column(name) for name, descending in selection.order]
    query = sa.select(*map(_column, selection.columns)).select_from(_table(selection.table))
    query = query.where(*conditions).order_by(*order).limit(selection.limit)
    return _compiled(query.offset(sa.bindparam(SKIP, None)) if selection.skips else query, compiler)


@lru_cache(_SHAPES)
def count_up_to(compiler: sa.Dialect, table: Name, most: int) -> Sql:
    some = sa.select(sa.literal_column("1").label("one")).select_from(_table(table)).limit(most).subquery("counted")
    return _compiled(sa.select(sa.func.count()).select_from(some), compiler)


@lru_cache(_SHAPES)
def insert(compiler: sa.Dialect, table: Name, columns: tuple[str, ...], rows: int) -> Sql:
    slots = _slots()
    values = [{name: next(slots) for name in columns} for _ in range(rows)]
    return _compiled(sa.insert(_table(table, columns)).values(values if rows > 1 else values[0]), compiler)


@lru_cache(_SHAPES)
def update(compiler: sa.Dialect, table: Name, columns: tuple[str, ...], tests: tuple[Test, ...]) -> Sql:
    slots = _slots()
    changes = sa.update(_table(table, columns)).values({name: next(slots) for name in columns})
    return _compiled(changes.where(*_conditions(tests, slots)), compiler)


@lru_cache(_SHAPES)
def delete(compiler: sa.Dialect, table: Name, tests: tuple[Test, ...]) -> Sql:
    return _compiled(sa.delete(_table(table)).where(*_conditions(tests, _slots())), compiler)


def _slots() -> Slots:
    return (sa.bindparam(f"p{number}", None) for number in itertools.count(1))


def _column(name: str) -> sa.ColumnClause[Any]:
    return sa.column(sa.quoted_name(name, quote=True))


def _table(table: Name, columns: Sequence[str] = ()) -> sa.TableClause:
    schema, name = (sa.quoted_name(part, quote=True) for part in table)
    return sa.table(name, *map(_column, columns), schema=schema or None)


def _conditions(tests: Sequence[Test], slots: Slots) -> list[sa.ColumnElement[bool]]:
    return [_condition(test, [_cast(next(slots), test.value_type) for _ in range(test.values)]) for test in tests]


def _cast(operand: sa.ColumnElement[Any], to: str) -> sa.ColumnElement[Any]:
    """Written out, because SQLAlchemy's own cast is dropped for a type that older servers lack."""
    return sa.Function("CAST", operand.op("AS")(sa.literal_column(to))) if to else operand


def _condition(test: Test, values: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[bool]:
    column = _cast(_column(test.column), test.column_type)
    match test.operator:
        case "is_null":
            return column.is_(None)
        case "not_null":
            return column.is_not(None)
        case "in":
            return column.in_(values or [sa.null()])
        case "like":
            return column.like(values[0])
        case "like_as_text":
            return sa.cast(column, sa.String).like(values[0])
    condition: sa.ColumnElement[bool] = _COMPARISONS[test.operator](column, values[0])
    return condition


def _after(order: Sequence[Ordering], slots: Slots) -> list[sa.ColumnElement[bool]]:
    """Spelt out, since not every engine compares rows, and none does in mixed directions."""
    keys = [(_column(name), descending, next(slots)) for name, descending in order]
    beyond = [column < value if descending else column > value for column, descending, value in keys]
    equal = [column == value for column, _, value in keys]
    if len(keys) == 1:
        return beyond
    first, descending, value = keys[0]
    indexable = first <= value if descending else first >= value
    return [indexable, sa.or_(*(sa.and_(*equal[:at], beyond[at]) for at in range(len(keys))))]


def _compiled(statement: sa.ClauseElement, compiler: sa.Dialect) -> Sql:
    try:
        compiled = statement.compile(dialect=compiler, compile_kwargs={"render_postcompile": True})
    except CompileError as error:
        raise CallError("invalid_arguments", f"{error}.", "Change the call so that the engine can run it.") from None
    constants = {name: value for name, value in (compiled.params or {}).items() if value is not None}
    return Sql(str(compiled), constants)
