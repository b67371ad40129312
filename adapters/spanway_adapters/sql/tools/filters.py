"""The arguments of a table tool, checked against the table and made ready to bind."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from spanway import exactjson
from spanway.adapter import CallError
from spanway.errors import did_you_mean
from spanway_adapters.sql import values
from spanway_adapters.sql.dialects.base import Dialect
from spanway_adapters.sql.schema import Column, Relation

OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "like", "is_null")
MOST_IN_A_LIST = 1000

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d{1,4})?", re.ASCII)
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
_SPELT_AS_TEXT = ("text", "enum", "uuid", "float", "date", "time", "timestamp", "interval")
_FROM_ISO = {
    "date": values.sql_moment,
    "timestamp": values.sql_moment,
    "time": values.sql_clock,
    "interval": values.sql_interval,
}


class Test(NamedTuple):
    """One condition without its values, so that it can key a cache."""

    column: str
    operator: str
    """One of OPERATORS, `not_null`, or `like_as_text`."""
    values: int = 1
    value_type: str = ""
    column_type: str = ""
    """What to cast each side to, if anything."""


class Ordering(NamedTuple):
    column: str
    descending: bool = False


class Binder:
    """Gathers the values of one statement, which are named p1, p2 and so on."""

    def __init__(self, relation: Relation, dialect: Dialect) -> None:
        self._relation, self._dialect, self._loosely_typed = relation, dialect, dialect.loosely_typed
        self.values: dict[str, Any] = {}

    def column(self, name: str) -> Column:
        relation = self._relation
        if (column := relation.column(name) or relation.column(name.strip('"`'))) is None:
            names = [column.name for column in relation.columns]
            hint = did_you_mean(name, names, f"It has {', '.join(names[:40])}.")
            raise CallError("invalid_arguments", f'No column "{name[:200]}" in {relation.label}.', hint)
        return column

    def ordering(self, written: str) -> Ordering:
        """The whole text is tried first, since a column's name may itself start with - or end in desc."""
        name, _, last = written.strip().rpartition(" ")
        readings = [(written, False), (written[1:], True)] if written.startswith("-") else [(written, False)]
        if last.lower() in ("asc", "desc") and name:
            readings.append((name.strip(), last.lower() == "desc"))
        name, descending = next((one for one in readings if self._relation.column(one[0])), readings[-1])
        return Ordering(self.column(name).name, descending)

    def assigned(self, row: Mapping[str, Any]) -> tuple[str, ...]:
        """Binds a row's values and returns the names of their columns, both in the table's order."""
        given = {self.column(name).name: value for name, value in row.items()}
        if len(given) < len(row):
            raise CallError("invalid_arguments", "A column is named twice.", "Give each column one value.")
        columns = [column for column in self._relation.columns if column.name in given]
        for column in columns:
            self.bind(column, given[column.name])
        return tuple(column.name for column in columns)

    def tests(self, where: Mapping[str, Any]) -> tuple[Test, ...]:
        return tuple(test for name, wanted in where.items() for test in self._tests(self.column(name), wanted))

    def _tests(self, column: Column, wanted: Any) -> Iterator[Test]:
        if wanted == {}:
            raise CallError("invalid_arguments", f"The condition on {column.name} is empty.", _OPERATORS_HINT)
        for operator, value in wanted.items() if isinstance(wanted, dict) else [("eq", wanted)]:
            yield self._test(column, operator, value)

    def _test(self, column: Column, operator: str, value: Any) -> Test:
        match operator, value:
            case ("is_null", True) | ("eq", None):
                return Test(column.name, "is_null", 0)
            case ("is_null", False) | ("ne", None):
                return Test(column.name, "not_null", 0)
            case "in", list() if len(value) <= MOST_IN_A_LIST and None not in value:
                return self._comparison(column, "in", value)
            case "like", str():
                self._add(value)
                return Test(column.name, "like" if column.kind == "text" else "like_as_text")
            case "eq" | "ne" | "gt" | "gte" | "lt" | "lte", _ if value is not None:
                return self._comparison(column, operator, [value])
        if operator not in OPERATORS:
            raise CallError("invalid_arguments", f'No operator "{operator[:80]}".', _OPERATORS_HINT)
        takes = _TAKES.get(operator, "a value other than null")
        raise CallError(
            "invalid_arguments", f'"{operator}" on {column.name} takes {takes}.', "Correct it and call again."
        )

    def _comparison(self, column: Column, operator: str, operands: Sequence[Any]) -> Test:
        cast, is_json = self._dialect.compared_as(column), column.kind == "json"
        for value in operands:
            if (is_json and not cast) or (isinstance(value, dict) and column.kind == "text"):
                message = f"{self._dialect.title} keeps {column.name} as text, so it cannot be compared as JSON."
                raise CallError("invalid_arguments", message, "Use like, or a JSON function in SQL.")
            if isinstance(value, list | dict) and column.kind not in ("array", "json", "other"):
                hint = 'For any of several values, write {"in": [...]}.'
                raise CallError("invalid_arguments", f"{column.name} is compared with one value.", hint)
            self.bind(column, value)
        return Test(column.name, operator, len(operands), cast, cast if is_json else "")

    def bind(self, column: Column, value: Any) -> None:
        if isinstance(value, str) and column.kind in _FROM_ISO and not self._loosely_typed:
            value = _FROM_ISO[column.kind](value)
        try:
            self._add(None if value is None else _suited(column, value))
        except ValueError:
            if not self._loosely_typed or (column.kind == "binary" and isinstance(value, str)):
                wanted = "base64" if column.kind == "binary" else f"a value of type {column.type}"
                message = f"{column.name} takes {wanted}, not {exactjson.dumps(value)[:80]}."
                raise CallError("invalid_arguments", message, "Correct it and call again.") from None
            self._add(value)

    def _add(self, value: Any) -> None:
        self.values[f"p{len(self.values) + 1}"] = value


_OPERATORS_HINT = f"Give a value, or an object with any of {', '.join(OPERATORS)}."
_TAKES = {"in": f"a list of up to {MOST_IN_A_LIST} values, none null", "like": "a string", "is_null": "true or false"}


def _suited(column: Column, value: Any) -> Any:
    """The value in the column's own type. Given a text and a number, MySQL would find that 'abc' equals 0."""
    match column.kind, value:
        case "integer" | "decimal" | "float", str() if _NUMBER.fullmatch(value):
            return value if column.kind == "float" else values.number(value)
        case "integer" | "decimal", bool():
            return int(value)
        case "decimal" | "float", "NaN" | "Infinity" | "-Infinity":
            return value
        case "integer" | "decimal" | "float", str() | list() | dict():
            raise ValueError
        case "boolean", _:
            return _truth(value)
        case "binary", str():
            return base64.b64decode(value, validate=True)
        case "binary", _:
            raise ValueError
        case "json", _:
            return value if _holds_json(value) else exactjson.dumps(value)
        case kind, _ if kind in _SPELT_AS_TEXT and not isinstance(value, str):
            return exactjson.dumps(value)
    return value


def _truth(value: Any) -> bool:
    if (spelling := str(value).lower()) not in _TRUTHS:
        raise ValueError
    return _TRUTHS[spelling]


def _holds_json(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("{", "[")) and not isinstance(values.document(value), str)
