"""The last line of defence for secrets: whatever is remembered here is struck from logs, errors and records."""

import json
import threading
from typing import Any
from urllib.parse import quote, quote_plus

HIDDEN = "***"

# Striking a shorter string would garble ordinary words, and so spell the secret out.
SHORTEST = 6
_MOST_PASSING = 512

_lock = threading.Lock()
_lasting: set[str] = set()
_passing: dict[str, None] = {}
_longest_first: tuple[str, ...] = ()


def spellings(secret: str) -> set[str]:
    """The ways a secret is commonly written down: plain, in a URL, and inside a JSON string."""
    escaped = json.dumps(secret)[1:-1]
    return {secret, quote(secret, safe=""), quote_plus(secret), escaped, escaped.replace("/", "\\/")}


def remember(secret: str, *, lasting: bool = True) -> None:
    """Strike `secret` from now on. Tokens that expire are not `lasting`: only the newest of them are kept."""
    global _longest_first
    if len(secret) < SHORTEST:
        return
    with _lock:
        if lasting:
            _lasting.update(spellings(secret))
        else:
            _passing.update(dict.fromkeys(spellings(secret)))
            for oldest in list(_passing)[:-_MOST_PASSING]:
                del _passing[oldest]
        _longest_first = tuple(sorted({*_lasting, *_passing}, key=len, reverse=True))


def scrub(text: str) -> str:
    for secret in _longest_first:
        if secret in text:
            text = text.replace(secret, HIDDEN)
    return text


def scrub_value(value: Any) -> Any:
    """The same for every string of a JSON value, which stays valid whatever a secret looks like."""
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, list | tuple):
        return [scrub_value(item) for item in value]
    if isinstance(value, dict):
        return {scrub_value(key): scrub_value(item) for key, item in value.items()}
    return value
