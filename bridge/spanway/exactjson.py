"""JSON that keeps every digit of a number."""

import json
import re
from typing import Any, Self

import msgspec

_SURROGATE = re.compile("[\ud800-\udfff]")


class ExactFloat(float):
    """A number that a float would respell. It computes as a float and is written back as it was read."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def _read_number(text: str) -> float:
    number = float(text)
    return number if repr(number) == text and "e" not in text else ExactFloat(text)


def _write_other(value: object) -> Any:
    if isinstance(value, ExactFloat):
        return msgspec.Raw(value.text)
    raise TypeError(f"{type(value).__name__} is not JSON")


_decode = msgspec.json.Decoder(float_hook=_read_number).decode
_encode = msgspec.json.Encoder(enc_hook=_write_other, decimal_format="number").encode


def loads(text: str | bytes) -> Any:
    """Parse JSON, or raise ValueError."""
    try:
        try:
            return _decode(text)
        except (msgspec.DecodeError, UnicodeError):
            # Real APIs send lone surrogates and NaN, which only the standard library takes.
            return _without_surrogates(json.loads(text, parse_float=_read_number, parse_constant=str))
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None


def encode(value: Any) -> bytes:
    """Compact UTF-8. A finite Decimal is written as a number, and `msgspec.Raw` as it stands."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return _encode(_without_surrogates(value))


def dumps(value: Any) -> str:
    return encode(value).decode()


def compact(text: str | bytes) -> str:
    """JSON without its white space, at a fraction of the cost of parsing it. Raises ValueError like `loads`."""
    try:
        packed = msgspec.json.format(text, indent=-1)
        return packed if isinstance(packed, str) else packed.decode()
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return dumps(loads(text))


def indented(text: str) -> str:
    return msgspec.json.format(text, indent=2)


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list | tuple):
        return [_without_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    return value
