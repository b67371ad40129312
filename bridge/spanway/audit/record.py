"""What is known of one call, and the bounded, secret-free form in which it is stored."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from time import time as now
from typing import Any, Literal, NamedTuple, get_args

from spanway import exactjson
from spanway.redaction import scrub

Verdict = Literal["ok", "denied", "declined", "failed", "cancelled", "asked", "unknown"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

LONGEST_LABEL = 1_000
LONGEST_TEXT = 64_000
_LONGEST_VALUE = 2_000

# PostgreSQL cannot store NUL, and UTF-8 has no lone surrogates.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(slots=True)
class Record:
    """Filled in as a call goes along."""

    caller: str
    role: str | None
    method: str
    source: str | None = None
    tool: str | None = None
    arguments: Any = None
    statement: str | None = None
    verdict: Verdict = "failed"
    reason: str | None = None
    """The error's code, or why a login was refused."""
    duration_ms: float = 0.0
    bytes: int = 0
    time: float = field(default_factory=now)
    intent: str | None = field(default=None, init=False)
    """Set by the audit when it stores a write ahead of its outcome."""


class Entry(NamedTuple):
    """A row of `calls` without its place in a chain. Seals cover these fields in this order."""

    time: str
    caller: str
    role: str | None
    method: str
    source: str | None
    tool: str | None
    arguments: str | None
    statement: str | None
    verdict: str
    reason: str | None
    duration_ms: float
    bytes: int
    intent: str | None
    outcome_of: str | None

    @property
    def weight(self) -> int:
        """Roughly the memory that it takes."""
        return 500 + len(self.arguments or "") + len(self.statement or "")


def timestamp(seconds: float) -> str:
    """ISO 8601 in UTC at a fixed width, so that the order of the text is the order in time."""
    whole, milliseconds = divmod(int(seconds * 1000), 1000)
    return f"{_second(whole)}.{milliseconds:03}Z"


@lru_cache(maxsize=16)
def _second(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().removesuffix("+00:00")


def entry_of(record: Record) -> Entry:
    labels = (record.caller, record.role, record.method, record.source, record.tool, record.reason)
    # One look at all the labels together is enough for nearly every call.
    together = " ".join(filter(None, labels))
    caller, role, method, source, tool, reason = (
        labels if _fit(together, LONGEST_LABEL) == together else (text and _fit(text, LONGEST_LABEL) for text in labels)
    )
    return Entry(
        timestamp(record.time),
        caller or "",
        role,
        method or "",
        source,
        tool,
        None if record.arguments is None else _fit_json(record.arguments),
        record.statement and _fit(record.statement, LONGEST_TEXT),
        record.verdict,
        reason,
        round(record.duration_ms * 1000) / 1000,
        record.bytes,
        None,
        record.intent,
    )


def storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def _fit(text: str, longest: int) -> str:
    # Secrets go first: one that a cut has split would no longer be recognised.
    text = scrub(text)
    if len(text) > longest:
        # Both ends stay, so that padding at one of them cannot push the rest out of the record.
        text = f"{text[: longest // 2]}[{len(text) - longest} characters left out]{text[-longest // 2 :]}"
    return storable(text)


def _fit_json(value: Any) -> str:
    """Always valid JSON: long strings are shortened, and what is still unfit becomes one string."""
    try:
        text = exactjson.dumps(value)
        if len(text) <= LONGEST_TEXT and scrub(text) == text:
            return text
        text = exactjson.dumps(_fit_strings(value, LONGEST_TEXT if len(text) <= LONGEST_TEXT else _LONGEST_VALUE))
    except (TypeError, ValueError, OverflowError, RecursionError):
        return '"[not JSON, or nested too deeply]"'
    fitted = _fit(text, LONGEST_TEXT)
    return text if fitted == text else exactjson.dumps(fitted)


def _fit_strings(value: Any, longest: int) -> Any:
    if isinstance(value, str):
        return _fit(value, longest)
    if isinstance(value, list | tuple):
        return [_fit_strings(item, longest) for item in value]
    if isinstance(value, dict):
        return {_fit_strings(key, longest): _fit_strings(item, longest) for key, item in value.items()}
    return value
