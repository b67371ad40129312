"""Writes one value in a parameter's style. Whatever the value holds, it stays in its place."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from spanway import exactjson
from spanway_adapters.openapi import media
from spanway_adapters.openapi.document.model import TOKEN, Parameter, Style

Pair = tuple[str, str]
Escape = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
_UNRESERVED = re.compile(r"[\w.~-]*", re.ASCII).fullmatch
_LONE_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")


class UnwritableError(ValueError):
    """A value that cannot go where it should. Its text follows the argument's name in a sentence."""


def escape(text: str) -> str:
    return text if _UNRESERVED(text) else quote(text, safe="")


def _escape_keeping_reserved(text: str) -> str:
    """`allowReserved`, less the characters that would end the value or be read as a space."""
    return quote(_LONE_PERCENT.sub("%25", text), safe="%:/?@!$'()*,=[]")


def plain(value: Any) -> str:
    """A value as text. A structure that a style has no spelling for is written as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and abs(value) < 2**53 and Decimal(exactjson.dumps(value)) == int(value):
        return str(int(value))
    return "" if value is None else exactjson.dumps(value)


def in_path(parameter: Parameter, value: Any) -> str:
    style, value = parameter.style, _as_content(parameter, value)
    if style.name == "matrix":
        pairs = _pairs(parameter.name, value, style, escape)
        return "".join(f";{name}={text}" if text else f";{name}" for name, text in pairs)
    if style.name == "label":
        return "." + _joined(value, style, escape, "." if style.explode else ",")
    return _joined(value, style, escape)


def in_query(parameter: Parameter, value: Any) -> list[Pair]:
    return form_pairs(parameter.name, _as_content(parameter, value), parameter.style)


def form_pairs(name: str, value: Any, style: Style) -> list[Pair]:
    """Names and values, percent-encoded."""
    return _pairs(name, value, style, _escape_keeping_reserved if style.allow_reserved else escape)


def bare_pairs(name: str, value: Any, style: Style) -> list[Pair]:
    """The same without encoding, for the parts of a multipart body."""
    return _pairs(name, value, style, str, str)


def in_header(parameter: Parameter, value: Any) -> str:
    text = _joined(_as_content(parameter, value), parameter.style, str)
    if parameter.media_type and media.kind(parameter.media_type) == "json" and not text.isascii():
        text = "".join(each if each.isascii() else json.dumps(each)[1:-1] for each in text)
    return one_line(text).strip(" \t")


def in_cookie(parameter: Parameter, value: Any) -> list[Pair]:
    value = _as_content(parameter, value)
    if parameter.style.name != "cookie":
        return _pairs(parameter.name, value, parameter.style, escape, _cookie_name)
    pairs = _pairs(parameter.name, value, parameter.style, one_line, _cookie_name)
    if any(";" in text or '"' in text.strip('"') or text.count('"') % 2 for _, text in pairs):
        raise UnwritableError("is a cookie, so it cannot hold a semicolon or a stray quote")
    return pairs


def one_line(text: str) -> str:
    if _CONTROL.search(text):
        raise UnwritableError("goes into a header, so it cannot hold a line break or a control character")
    return text


def _cookie_name(name: str) -> str:
    if not TOKEN.fullmatch(name):
        raise UnwritableError("has a member whose name cannot be that of a cookie")
    return name


def _as_content(parameter: Parameter, value: Any) -> Any:
    if not parameter.media_type:
        return value
    return exactjson.dumps(value) if media.kind(parameter.media_type) == "json" else plain(value)


def _with_flat_items(value: Any, style: Style) -> Any:
    if style.items and isinstance(value, list):
        return [_joined(item, style.items, str) if isinstance(item, list) else item for item in value]
    return value


def _present(value: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((key, member) for key, member in value.items() if member is not None)


def _pairs(name: str, value: Any, style: Style, encode: Escape, encode_name: Escape = escape) -> list[Pair]:
    value = _with_flat_items(value, style)
    if not isinstance(value, list | dict):
        return [(encode_name(name), encode(plain(value)))]
    if style.name == "deepObject":
        return [(encode_name(key), encode(plain(leaf))) for key, leaf in _bracketed(name, value)]
    if not style.explode:
        return [(encode_name(name), _joined(value, style, encode))] if value else []
    members = _present(value) if isinstance(value, dict) else [(name, value)]
    return [
        (encode_name(key), encode(plain(item)))
        for key, member in members
        for item in (member if isinstance(member, list) else [member])
        if item is not None
    ]


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The specification stops at one level. Deeper ones follow Rails, PHP and qs, which agree."""
    if isinstance(value, dict):
        for key, member in _present(value):
            yield from _bracketed(f"{name}[{key}]", member)
    elif isinstance(value, list):
        numbered = any(isinstance(item, list | dict) for item in value)
        for index, item in enumerate(value):
            yield from _bracketed(f"{name}[{index if numbered else ''}]", item)
    else:
        yield name, value


def _joined(value: Any, style: Style, encode: Escape, delimiter: str = ",") -> str:
    value = _with_flat_items(value, style)
    if not isinstance(value, list | dict):
        return encode(plain(value))
    if isinstance(value, list):
        groups = [[plain(item)] for item in value if item is not None]
    else:
        groups = [[key, plain(member)] for key, member in _present(value)]
    if own := _DELIMITERS.get(style.name):
        # These are percent-encoded like the items, so the API could not tell the two apart.
        if any(own in text for group in groups for text in group):
            raise UnwritableError(f"is a list joined by {own!r}, so no item can hold that character")
        delimiter = encode(own)
    inner = "=" if style.explode else delimiter
    return delimiter.join(inner.join(map(encode, group)) for group in groups)
