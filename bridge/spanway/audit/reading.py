"""Lists and sums the records: one for each call, with a write's outcome in place of its intent."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, case, exists, func, literal_column, or_, select

from spanway import exactjson
from spanway.audit import tables
from spanway.audit.databases import open_database
from spanway.audit.location import Location
from spanway.audit.record import VERDICTS, storable
from spanway.audit.tables import calls

Period = Literal["hour", "day"]
MATCHED = ("caller", "role", "source", "tool", "verdict")

_SHOWN = [column for column in calls.c if column.name not in ("intent", "outcome_of", "seal")]
_ORDER = ("time", "chain", "position")
# How much of a timestamp names its period, and what completes that.
_PERIODS = {"hour": (13, ":00Z"), "day": (10, "")}


@dataclass(frozen=True)
class Filter:
    among: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For some columns of MATCHED, the values of which a record must have one."""
    since: str | None = None
    until: str | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        outcomes = calls.alias()
        yield or_(calls.c.intent.is_(None), ~exists().where(outcomes.c.outcome_of == calls.c.intent))
        for name, values in self.among.items():
            yield calls.c[name].in_([storable(value) for value in values])
        if self.since:
            yield calls.c.time >= self.since
        if self.until:
            yield calls.c.time < self.until


@contextlib.contextmanager
def snapshot(location: Location) -> Iterator[Connection | None]:
    """The store at one moment, or None if nothing was ever stored there. It makes and changes nothing."""
    with contextlib.closing(open_database(location)) as database:
        if not database.exists():
            yield None
            return
        with database.reading() as connection:
            yield connection if tables.present(connection) else None


def records(location: Location, wanted: Filter, last: int | None = None) -> Iterator[dict[str, Any]]:
    """Oldest first: all that are wanted, or the `last` so many."""
    query = select(*_SHOWN).where(*wanted.conditions())
    if last is not None:
        query = select(query.order_by(*(calls.c[name].desc() for name in _ORDER)).limit(last).subquery())
    query = query.order_by(*(query.selected_columns[name] for name in _ORDER)).execution_options(yield_per=500)
    with snapshot(location) as connection:
        for row in connection.execute(query).mappings() if connection else ():
            record: dict[str, Any] = {str(name): _readable(value) for name, value in row.items()}
            with contextlib.suppress(TypeError, ValueError):
                record["arguments"] = exactjson.loads(record["arguments"])
            yield record


def totals(location: Location, wanted: Filter, by: Period) -> list[dict[str, Any]]:
    length, ending = _PERIODS[by]
    period = func.substr(calls.c.time, literal_column("1"), literal_column(str(length)))
    query = select(
        period.label("period"),
        func.count().label("calls"),
        *(func.count(case((calls.c.verdict == verdict, 1))).label(verdict) for verdict in VERDICTS),
        func.count(calls.c.caller.distinct()).label("callers"),
        func.avg(calls.c.duration_ms).label("mean_ms"),
        func.max(calls.c.duration_ms).label("max_ms"),
        func.sum(calls.c.bytes).label("bytes"),
    )
    query = query.where(*wanted.conditions()).group_by(period).order_by(period)
    with snapshot(location) as connection:
        rows = connection.execute(query).all() if connection else []
    return [
        row._asdict() | {"period": f"{row.period}{ending}", "mean_ms": round(row.mean_ms, 3), "bytes": int(row.bytes)}
        for row in rows
    ]


def _readable(value: object) -> object:
    """SQLite takes a blob in any column, from whoever edits the file."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value
