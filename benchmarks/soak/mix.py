"""The calls of the soak, and what each may answer."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import json

from benchmarks.rig import api, customers
from benchmarks.rig.protocol import Message

INSERT = "db_insert_note"


@dataclass(frozen=True)
class Kind:
    name: str
    weight: float
    tool: str
    arguments: Callable[[int], Message]
    """From the call's number, so that its record in the audit can be told from every other."""
    is_right: Callable[[str, int], bool] | None = None
    """Judges the data. None for a call that must fail."""
    errors: tuple[str, ...] = ()

    def outcome(self, reply: Message, number: int, *, database_down: bool) -> str:
        """`ok`, the code of an error that is in order, or a text that begins with `wrong`."""
        result = reply.get("result")
        if result is None:
            return f"wrong: {reply.get('error')}"
        text = result["content"][0]["text"]
        if not result.get("isError"):
            return "ok" if self.is_right and self.is_right(text, number) else f"wrong: {text[:200]}"
        code: str = json.decode(text)["error"]["code"]
        excused = database_down and self.tool.startswith("db_") and code in ("unavailable", "timeout")
        return code if code in self.errors or excused else f"wrong: {text[:200]}"


def _is_item(text: str, number: int) -> bool:
    return bool(json.decode(text) == api.item(number))


def _is_masked_customer(text: str, number: int) -> bool:
    key = number % customers.ROWS
    return bool(json.decode(text)["rows"] == [[key, customers.name_of(key), "***", key / 100]])


def _is_one_row(text: str, number: int) -> bool:
    return bool(json.decode(text).get("affected") == 1)


def _is_cut(text: str, number: int) -> bool:
    return len(json.decode(text)["rows"]) == 200


def _sql(template: str) -> Callable[[int], Message]:
    return lambda number: {"sql": template.format(number=number, key=number % customers.ROWS)}


def _faulty(fault: str, weight: float, *errors: str) -> Kind:
    is_right = None if errors else _is_item
    return Kind(f"API {fault}", weight, "api_getItem", lambda number: {"id": number, "fault": fault}, is_right, errors)


def _by_key(number: int) -> Message:
    return {"id": number % customers.ROWS}


KINDS = (
    Kind("API read", 40, "api_getItem", lambda number: {"id": number}, _is_item),
    Kind("API write", 3, "api_createItem", lambda number: {"body": api.item(number)}, _is_item),
    Kind(
        "API write dropped",
        0.3,
        "api_createItem",
        lambda n: {"body": {"id": n}, "fault": "drop"},
        None,
        ("unavailable",),
    ),
    Kind("bad arguments", 2, "api_getItem", lambda number: {"ident": number}, None, ("invalid_arguments",)),
    _faulty("error", 2, "upstream_error"),
    _faulty("busy", 0.3, "upstream_error"),
    _faulty("drop", 0.3, "unavailable"),
    _faulty("half", 0.3, "unavailable"),
    _faulty("stall", 0.2, "timeout"),
    _faulty("slow", 2),
    Kind("SQL lookup", 22, "db_query", _sql(customers.LOOKUP + "{key}"), _is_masked_customer),
    Kind("SQL of a new shape", 2, "db_query", _sql(customers.LOOKUP + "{key} /* {number} */"), _is_masked_customer),
    Kind("SQL cut short", 0.5, "db_query", _sql("select name, {number} from customer"), _is_cut),
    Kind(
        "SQL too slow",
        0.05,
        "db_query",
        _sql("select pg_sleep(60), {number}"),
        None,
        ("timeout",),
    ),
    Kind("SQL refused", 2, "db_query", _sql("delete from customer where id = {number}"), None, ("denied",)),
    Kind("table read", 10, "db_read_customer", lambda number: {"where": _by_key(number)}, _is_masked_customer),
    Kind("named query", 10, "db_lookup", _by_key, _is_masked_customer),
    Kind("table write", 3, INSERT, lambda number: {"rows": [{"id": number}]}, _is_one_row),
)
_WEIGHTS = [kind.weight for kind in KINDS]


def pick(chance: random.Random) -> Kind:
    return chance.choices(KINDS, _WEIGHTS)[0]
