"""PostgreSQL's text format as exact JSON. A driver's own types would lose months, infinities and years past 9999."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from psycopg.postgres import types as built_in

from spanway_adapters.sql import values
from spanway_adapters.sql.rows import Reader

ELEMENTS = """
    select a.oid, coalesce(nullif(e.typbasetype, 0), e.oid), e.typdelim
    from pg_catalog.pg_type a join pg_catalog.pg_type e on e.typarray = a.oid
    where a.oid = any(:types)
"""
_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)


def _decoded(convert: Callable[[str], Any]) -> Reader:
    return Reader(lambda cell: convert(cell.decode()))


_TEXT = Reader(lambda cell: cell.decode(errors="replace"), divisible=True)
_BY_NAME = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), Reader(int)),
    **dict.fromkeys(("numeric", "float4", "float8"), _decoded(values.number)),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), _decoded(values.moment)),
    **dict.fromkeys(("json", "jsonb"), Reader(values.document)),
    "timetz": _decoded(values.clock),
    "bool": Reader(b"t".__eq__),
    "bytea": Reader(lambda cell: values.binary(bytes.fromhex(cell[2:].decode())), divisible=True),
}


def _array_of(element: Reader, delimiter: str) -> Reader:
    token = re.compile(rb'([{}])|"([^"\\]*(?:\\.[^"\\]*)*)"|([^{}"%s]+)' % re.escape(delimiter).encode(), re.DOTALL)
    return Reader(partial(_array, token, element.read))


def _array(token: re.Pattern[bytes], read: Callable[[bytes], Any], cell: bytes) -> Any:
    open_lists: list[list[Any]] = [[]]
    for brace, quoted, bare in token.findall(cell, cell.index(b"{")):  # Bounds such as [0:2]= may come first.
        if brace == b"{":
            open_lists.append([])
        elif brace:
            finished = open_lists.pop()
            open_lists[-1].append(finished)
        else:
            open_lists[-1].append(None if bare == b"NULL" else read(bare or _ESCAPE.sub(rb"\1", quoted)))
    return open_lists[0][0]


_BUILT_IN = {
    **{info.oid: _BY_NAME.get(info.name, _TEXT) for info in built_in},
    **{info.array_oid: _array_of(_BY_NAME.get(info.name, _TEXT), info.delimiter) for info in built_in},
}


class Readers(dict[int, Reader]):
    """By type. Those that a database defines itself are learnt when they first appear."""

    def __init__(self) -> None:
        super().__init__(_BUILT_IN)

    def unknown(self, types: Sequence[int]) -> list[int]:
        return [oid for oid in types if oid not in self]

    def learn(self, types: Sequence[int], arrays: Sequence[Sequence[Any]]) -> None:
        """`arrays` is what ELEMENTS gave for them. Anything else is shown as PostgreSQL prints it."""
        self.update(dict.fromkeys(types, _TEXT))
        for oid, element, delimiter in arrays:
            self[oid] = _array_of(self.get(element, _TEXT), delimiter)
