"""Finds the comparisons and sorts for which an index of MySQL or MariaDB gives the same rows as a scan.

An index lookup first fits the value to the column: it rounds a number or a time, and cuts a text. A scan does not, and
may compare numbers as doubles. Statistics of hidden rows choose between the two, so any difference would show them.
"""

import re
from collections.abc import Sequence

from spanway_adapters.sql.schema import Column
from spanway_adapters.sql.scope.constants import DOUBLE_DIGITS, Form

_SIZES = re.compile(r"\((\d+)(?:,(\d+))?\)")
_ONE_WEIGHT = re.compile(r"^$|_bin$|_general_c[is]$|^latin1_swedish_ci$")  # For each character.


def finds_alike(column: Column, operator: str, constants: Sequence[Form]) -> bool:
    if column.oddly_indexed:
        return False
    if column.kind in ("text", "enum"):
        return all(_holds_text(column, each) for each in constants)
    if not all(_holds(column, each) for each in constants):
        return False
    if column.kind not in ("integer", "decimal") or not any(each.floats for each in constants):
        return True
    if column.kind == "integer" and operator in ("=", "in") and all(each.floats for each in constants):
        return True
    return not any(each.long for each in constants) and (column.kind == "integer" or _sizes(column)[0] <= DOUBLE_DIGITS)


def joins_alike(one: Column, other: Column) -> bool:
    if one.oddly_indexed or other.oddly_indexed or one.kind == "enum":
        return False
    return one.kind == "integer" or (one.type, one.collation) == (other.type, other.collation)


def sorts_alike(column: Column) -> bool:
    """An index looks at all of a value's weights, and a sort at 1,024 bytes or fewer, depending on its method."""
    if column.kind not in ("text", "binary"):
        return True
    most = 255 if _ONE_WEIGHT.search(column.collation) else 64
    return "_0900_" in column.collation or min(_sizes(column), default=most + 1) <= most


def _sizes(column: Column) -> tuple[int, ...]:
    return tuple(int(size) for size in found.groups() if size) if (found := _SIZES.search(column.type)) else ()


def _holds_text(column: Column, constant: Form) -> bool:
    if constant.length is None:
        return False
    if column.kind == "enum":
        # An index takes a number for the position of a label, and a binary one an unknown label for the empty text.
        return constant.kind == "word" and column.collation.endswith("_ci")
    return all(constant.length <= size for size in _sizes(column))


def _holds(column: Column, constant: Form) -> bool:
    """Whether the column could hold it as it is."""
    scale = (0, *_sizes(column))[-1]
    if constant.kind == "uuid":
        return column.kind == "uuid"
    if constant.kind == "moment":
        return column.kind in ("date", "timestamp") and constant.digits <= (-1 if column.kind == "date" else scale)
    kept = {"integer": 0, "decimal": scale}.get(column.kind, -1)
    return constant.kind == "number" and (constant.digits <= kept or column.type == "double")
