"""Values as PostgreSQL parameters, typed as the same literal would be."""

import re
from numbers import Number
from typing import Any

from spanway import exactjson
from spanway_adapters.sql.dialects.base import EngineError
from spanway_adapters.sql.statement import CLAIM, Statement
from spanway_adapters.sql.values import digits

_UNTYPED, _BOOL, _BYTEA, _INT8, _INT4, _TEXT, _NUMERIC = 0, 16, 17, 20, 23, 25, 1700
_NULL_TEST = re.compile(r"\s+is\s+(not\s+)?null\b", re.IGNORECASE)
_MOST_PARAMETERS = 65_535


def bind(statement: Statement) -> tuple[bytes, list[bytes | None], list[int]]:
    """The text with `$n` in it, and each parameter's value and type."""
    numbers: dict[tuple[str, bool], str] = {}
    marks, values, types = [], [], []
    for name, following in zip(statement.names, statement.pieces[1:], strict=True):
        # `:name is null` gives the server no type to infer, and must not settle that of the name's other uses.
        tested = _NULL_TEST.match(following) is not None
        # An untyped value takes its type from its first use, and the caller chooses which rule comes first.
        if (name, tested) not in numbers or (name.startswith(CLAIM) and not isinstance(statement.values[name], Number)):
            text, oid = _parameter(statement.values[name])
            values.append(None if text is None else _encoded(text))
            types.append(oid or (_TEXT if tested else _UNTYPED))
            numbers[name, tested] = f"${len(values)}"
        marks.append(numbers[name, tested])
    if len(values) > _MOST_PARAMETERS:
        raise EngineError("too large", f"A statement takes at most {_MOST_PARAMETERS} values.")
    return _encoded(statement.joined(marks)), values, types


def type_as_text(types: list[int], number: int) -> bool:
    """Give parameter `$number` a type, and say whether it had none."""
    if not 0 < number <= len(types) or types[number - 1] != _UNTYPED:
        return False
    types[number - 1] = _TEXT
    return True


def _encoded(text: str) -> bytes:
    # libpq would end the string there.
    if "\0" in text:
        raise EngineError("bad value", "PostgreSQL text cannot hold a NUL character.")
    return text.encode()


def _parameter(value: Any) -> tuple[str | None, int]:
    match value:
        case None | str():
            return value, _UNTYPED
        case bool():
            return str(value), _BOOL
        case int():
            return str(value), _INT4 if abs(value) < 2**31 else _INT8 if abs(value) < 2**63 else _NUMERIC
        case float():
            return digits(value), _NUMERIC
        case bytes():
            return "\\x" + value.hex(), _BYTEA
        case list():
            return "{" + ",".join(map(_element, value)) + "}", _UNTYPED
    return exactjson.dumps(value), _UNTYPED


def _element(value: Any) -> str:
    text, _ = _parameter(value)
    if text is None or isinstance(value, list):
        return text or "NULL"
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
