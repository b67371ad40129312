"""What a verdict may know of a statement's values. It is cached under this, so it can depend on nothing more."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from spanway_adapters.sql.guard.template import Values

Sort = Literal["number", "text", "other"]

TRUTHS = ("true", "false")
DOUBLE_DIGITS = 15

_NUMBER = re.compile(r"-?(\d+)(?:\.(\d+))?", re.ASCII)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(?::\d\d(?:\.(\d+))?)?)?", re.ASCII)
# MariaDB takes some of the higher versions for malformed.
_UUID = re.compile(r"[\da-f]{8}-[\da-f]{4}-[0-7][\da-f]{3}-[\da-f]{4}-[\da-f]{12}", re.ASCII | re.IGNORECASE)
_LONGEST_KEY = 3072


class Form(NamedTuple):
    """How a value is spelt, as far as that decides whether a column can hold it."""

    kind: Literal["number", "moment", "uuid", "word", "other"] = "other"
    """A word is any other text that starts with a letter."""
    digits: int = 0
    """After the point of a number, or after the seconds of a moment. A date has -1."""
    floats: bool = False
    """A number that is given as a text or a float, and so may be compared as a double."""
    long: bool = False
    """A number with more digits than a double holds."""
    length: int | None = None
    """Of a text that could be a key. One that ends in a space has none, since an index pads with spaces."""


@dataclass(frozen=True)
class Constants:
    sorts: tuple[tuple[str, Sort], ...]
    """Of the parameters."""
    forms: tuple[tuple[str | int, frozenset[Form]], ...]
    """Of the parameters, by name, and the literals, by place. A list has those of its items."""
    truths: tuple[int, ...]
    """The places of the strings 'true' and 'false'."""

    @classmethod
    def of(cls, params: Values, literals: Mapping[int, str], *, with_forms: bool) -> Self:
        forms: list[tuple[str | int, frozenset[Form]]] = []
        if with_forms:
            forms += [(name, _forms_of(value)) for name, value in params.items()]
            forms += [(place, frozenset([_literal_form(text)])) for place, text in literals.items()]
        truths = [place for place, text in literals.items() if text[1:-1].lower() in TRUTHS]
        return cls(tuple((name, _sort_of(value)) for name, value in params.items()), tuple(forms), tuple(truths))


def _sort_of(value: Any) -> Sort:
    if isinstance(value, list):
        sorts = {_sort_of(item) if not isinstance(item, list) else "other" for item in value}
        return sorts.pop() if len(sorts) == 1 else "other"
    if isinstance(value, str):
        return "text"
    return "number" if isinstance(value, int | float) and not isinstance(value, bool) else "other"


def _forms_of(value: Any) -> frozenset[Form]:
    return frozenset(map(_parameter_form, value if isinstance(value, list) and value else [value]))


def _parameter_form(value: Any) -> Form:
    if isinstance(value, str):
        return _text_form(value)
    if isinstance(value, float):
        form = _form(str(value), floats=True)
        return Form() if form.long else form
    return _form(str(int(value)), floats=False) if isinstance(value, int) else Form()


def _literal_form(text: str) -> Form:
    if text[0] in "'\"":
        return _text_form(text[1:-1])  # An escape only makes it seem longer.
    return _form(text, floats=False)


def _text_form(text: str) -> Form:
    if len(text) > _LONGEST_KEY or text.endswith(" "):
        return Form()
    return _form(text, floats=True)._replace(length=len(text))


def _form(text: str, *, floats: bool) -> Form:
    if number := _NUMBER.fullmatch(text):
        whole, fraction = number.groups("")
        if floats and int(whole) >= 2**63:
            return Form()
        long = len(whole + fraction) > DOUBLE_DIGITS
        return Form("number", len(fraction if floats else fraction.rstrip("0")), floats, long)
    if (moment := _MOMENT.fullmatch(text)) and _exists(text):
        return Form("moment", len(moment[2] or "") if moment[1] else -1)
    return Form("uuid" if _UUID.fullmatch(text) else "word" if text[:1].isalpha() else "other")


def _exists(moment: str) -> bool:
    """Unlike 30 February, which an index takes for a date of zeros."""
    try:
        return bool(datetime.fromisoformat(moment))
    except ValueError:
        return False
