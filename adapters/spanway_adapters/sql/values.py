"""The exact JSON form of values, as far as engines agree on it."""

import base64
import math
import re
from decimal import Decimal
from typing import Any

from spanway import exactjson

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "infinity": "Infinity", "-inf": "-Infinity", "-infinity": "-Infinity"}
_LEADING_ZEROS = re.compile(r"^0+(?=\d)")
_WHOLE_HOURS = re.compile(r"(:\d\d(?:\.\d+)?[+-]\d\d)$")
_BEFORE_CHRIST = re.compile(r" \(?BC\)?")
_SIGNED_YEAR = re.compile(r"([+-]\d{4,9}|0000(?!-00))(-\d\d-\d\d)(T.*)?")
_DURATION = re.compile(r"P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?".replace("#", r"(-?[\d.]+)"))
_UNITS = ("years", "months", "weeks", "days", "hours", "minutes", "seconds")
_LONGEST_INT = 4000  # Python refuses to convert many more digits.


def number(text: str) -> Any:
    """A number digit for digit, or the name of one that JSON lacks."""
    if not text[-1].isdigit():
        return _NOT_FINITE.get(text.lower(), "NaN")
    if len(text) > _LONGEST_INT:
        return exactjson.ExactFloat(text)
    if text.lstrip("-").isdigit() and text != "-0":
        return int(text)
    text = _LEADING_ZEROS.sub("", text)
    plain = float(text)
    return plain if repr(plain) == text and "e" not in text else exactjson.ExactFloat(text)


def digits(value: float) -> str:
    """A number as its sender wrote it."""
    return value.text if isinstance(value, exactjson.ExactFloat) else repr(value)


def fixed_point(value: float, most_digits: int) -> str | None:
    """The number without an exponent, which engines take as exact; None if that needs more digits."""
    number = Decimal(digits(value))
    if not number.is_finite() or abs(number.adjusted()) > most_digits:
        return None
    written = f"{number:f}"
    return written if len(written.lstrip("-").removeprefix("0").replace(".", "")) <= most_digits else None


def unrounded(value: float) -> float | str:
    """For a driver that takes floats: the text of a number that a float would round."""
    return float(value) if Decimal(digits(value)) == Decimal(repr(float(value))) else digits(value)


def binary(data: bytes) -> str:
    return base64.b64encode(data).decode()


def moment(text: str) -> str:
    """ISO 8601 for a date or timestamp as SQL prints it, of any year."""
    if not text[-1].isdigit() and not _BEFORE_CHRIST.search(text):
        return _NOT_FINITE.get(text, text)
    text, before_christ = _BEFORE_CHRIST.subn("", text)
    written, _, rest = clock(text).replace(" ", "T").partition("-")
    year = 1 - int(written) if before_christ else int(written)
    return f"{year:04}-{rest}" if 0 <= year <= 9999 else f"{year:+05}-{rest}"


def clock(text: str) -> str:
    """SQL leaves the minutes out of an offset of whole hours, which few parsers accept."""
    return _WHOLE_HOURS.sub(r"\1:00", text)


def duration(months: int, days: int, seconds: Decimal) -> str:
    """ISO 8601 with a sign on each part, because the three need not agree."""
    years, months = (int(part) for part in divmod(Decimal(months), 12))
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    date = "".join(f"{count}{unit}" for count, unit in ((years, "Y"), (months, "M"), (days, "D")) if count)
    parts = ((hours, "H"), (minutes, "M"), (seconds, "S"))
    time = "".join(f"{count.normalize():f}{unit}" for count, unit in parts if count)
    return f"P{date}T{time}" if time else f"P{date or 'T0S'}"


def sql_moment(iso: str) -> str:
    """The reverse of `moment`, for the years that engines do not read in ISO 8601."""
    if not (parts := _SIGNED_YEAR.fullmatch(iso)):
        return iso
    year, rest = int(parts[1]), (parts[3] or "").replace("T", " ")
    return f"{year:04}{parts[2]}{rest}" if year > 0 else f"{1 - year:04}{parts[2]} (BC){rest}"


def sql_interval(iso: str) -> str:
    """The reverse of `duration`. Anything else is left for the engine to read."""
    if not (parts := _DURATION.fullmatch(iso)):
        return iso
    return " ".join(f"{count} {unit}" for count, unit in zip(parts.groups(), _UNITS, strict=True) if count) or iso


def sql_clock(iso: str) -> str:
    """A duration without a date part as `[-]H:MM:SS`."""
    if not iso.startswith("PT") or not (parts := _DURATION.fullmatch(iso)):
        return iso
    hours, minutes, seconds = (count.lstrip("-") for count in parts.groups("0")[-3:])
    return f"{'-' if '-' in iso else ''}{hours}:{minutes}:{seconds}"


def clock_seconds(text: str) -> Decimal:
    """The length of `[-]H:MM:SS[.f]`."""
    hours, minutes, seconds = map(Decimal, text.lstrip("-").split(":"))
    return (hours * 3600 + minutes * 60 + seconds) * (-1 if text.startswith("-") else 1)


def document(text: str | bytes) -> Any:
    """JSON, or the text of what an engine took for JSON and is not."""
    try:
        return exactjson.loads(text)
    except ValueError:
        return text if isinstance(text, str) else text.decode(errors="replace")


def native(value: Any) -> Any:
    """Whatever a driver made of a value."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else _NOT_FINITE[repr(value)]
        case Decimal():
            return number(f"{value:f}")
        case bytes() | bytearray() | memoryview():
            return binary(bytes(value))
        case list() | tuple() | set():
            return [native(item) for item in value]
        case dict():
            return {str(native(key)): native(item) for key, item in value.items()}
    if hasattr(value, "total_seconds"):
        microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        return duration(0, 0, Decimal(microseconds).scaleb(-6))
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
