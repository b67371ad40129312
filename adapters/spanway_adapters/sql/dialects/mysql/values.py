"""MySQL's text protocol as exact JSON."""

from functools import partial
from typing import Any

from pymysql.constants import FIELD_TYPE, FLAG

from spanway_adapters.sql import values
from spanway_adapters.sql.rows import Reader

_BINARY_CHARSET = 63
_SECONDS_A_DAY = 86_400


def _time(cell: bytes) -> str:
    """A TIME is a time of day where it can be, and otherwise a length of time."""
    seconds = values.clock_seconds(cell.decode())
    return cell.decode() if 0 <= seconds < _SECONDS_A_DAY else values.duration(0, 0, seconds)


_TEXT = Reader(lambda cell: cell.decode(errors="replace"), divisible=True)
_BYTES = Reader(values.binary, divisible=True)
_INTEGERS = (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR)
_FRACTIONS = (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL, FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE)
_MOMENTS = (FIELD_TYPE.DATE, FIELD_TYPE.NEWDATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP)
_BY_TYPE = {
    **dict.fromkeys(_INTEGERS, Reader(int)),
    **dict.fromkeys(_FRACTIONS, Reader(lambda cell: values.number(cell.decode()))),
    **dict.fromkeys(_MOMENTS, Reader(lambda cell: cell.decode().replace(" ", "T"))),
    FIELD_TYPE.TIME: Reader(_time),
    FIELD_TYPE.JSON: Reader(values.document),
}


def _bits(field: Any, cell: bytes) -> int:
    """From some expressions the server sends digits in place of the bits, and does not always say so."""
    packed = int.from_bytes(cell)
    fits = len(cell) == (field.length + 7) // 8 and packed.bit_length() <= field.length
    return int(cell) if cell.isdigit() and (not fits or field.flags & FLAG.BINARY) else packed


def reader_for(field: Any) -> Reader:
    if field.type_code == FIELD_TYPE.BIT:
        return Reader(partial(_bits, field))
    return _BY_TYPE.get(field.type_code) or (_BYTES if field.charsetnr == _BINARY_CHARSET else _TEXT)
