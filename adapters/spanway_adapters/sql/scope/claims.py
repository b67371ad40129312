"""Binds a claim as a value of the type that its place in a rule needs, or denies the call."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from typing import Any, Literal

from spanway import exactjson
from spanway.errors import CallError
from spanway_adapters.sql.guard.template import Slot, Values
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.statement import CLAIM

Kind = Literal["integer", "number", "text", "boolean", "flag", "truth", "moment", "time", "scalar", "any"]
"""A flag is a number or a boolean, and a truth is compared with 'true' or 'false'. A moment has no zone.
A scalar is a text or a number, and any may be a boolean too."""

_DECIMAL = re.compile(r"-?[0-9]{1,38}\.[0-9]{1,38}")
_INTEGER = re.compile(r"-?[0-9]{1,38}")
_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
_MOMENT = rf"\d{{4}}-\d\d-\d\d([T ]{_TIME}(Z|\+00:00)?)?"
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True, slots=True)
class Need:
    kind: Kind
    items: Kind | None = None
    """Given where a list may stand as one value, such as an array."""
    only_lists: bool = False
    """The engine would read a text such as `{a,b}` as a list."""
    as_json: bool = False
    """A list goes as JSON, where the engine would otherwise get an array."""


def claim_slot(name: str, need: Need, spreads: bool, relation: Relation) -> Slot:
    def fetch(_params: Values, claims: Values) -> Any:
        value = claims.get(name)
        try:
            if isinstance(value, list | tuple) and (items := need.kind if spreads else need.items):
                typed = [_typed(item, items) for item in value]
                return (typed or None) if spreads else exactjson.dumps(typed) if need.as_json else typed
            return _typed(None if need.only_lists else value, need.kind)
        except ValueError:
            fault = "which the caller lacks" if value is None else "and the caller's is of the wrong type"
            message = f'The row rule of {relation.label} needs the claim "{name}", {fault}.'
            raise CallError("denied", message, "Ask the operator to give the caller that claim.") from None

    return Slot(CLAIM + ".".join(filter(None, [name, need.kind, need.items, "json" * need.as_json])), fetch, spreads)


def _typed(value: Any, kind: Kind) -> Any:
    """MySQL takes 'abc' to equal 0 and false, and SQLite any text to exceed any number."""
    if not isinstance(value, str | int | float) or (
        isinstance(value, bool) and kind not in ("boolean", "flag", "truth", "any")
    ):
        raise ValueError
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError
    str(value).encode()  # Fails on half a surrogate pair.
    return _CONVERSIONS[kind](value)


def _integer(value: Any) -> int:
    if not ((isinstance(value, float) and value.is_integer()) or _INTEGER.fullmatch(str(value))):
        raise ValueError
    return int(value)


def _number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    is_exact = _DECIMAL.fullmatch(value) and Decimal(repr(float(value))) == Decimal(value)
    return float(value) if is_exact else _integer(value)


def _boolean(value: Any) -> bool:
    if (truth := _TRUTHS.get(str(value).lower())) is None:
        raise ValueError
    return truth


def _in_iso_form(value: Any, form: str, parse: Callable[[str], object]) -> Any:
    if not isinstance(value, str) or not re.fullmatch(form, value, re.ASCII):
        raise ValueError
    parse(value)
    return value


def _moment(value: Any) -> str:
    """An engine drops a zone that the column lacks, and SQLite compares the text, in which it writes a space."""
    text: str = _in_iso_form(value, _MOMENT, datetime.fromisoformat)
    return text.replace("T", " ").removesuffix("Z").removesuffix("+00:00")


_CONVERSIONS: Mapping[Kind, Callable[[Any], Any]] = {
    "integer": _integer,
    "number": _number,
    "text": str,
    "boolean": _boolean,
    "flag": lambda value: int(_boolean(value)) if str(value).lower() in _TRUTHS else _number(value),
    "truth": lambda value: str(_boolean(value)).lower(),
    "moment": _moment,
    "time": lambda value: _in_iso_form(value, _TIME, time.fromisoformat),
    "scalar": lambda value: value,
    "any": lambda value: value,
}
