"""The last line of defence for secrets: whatever is remembered here is struck from logs, errors and records."""

import re
import threading
from typing import Any
from urllib.parse import unquote, unquote_plus

from spanway.echoes import SHORTEST, Echo

SECRET_PARAMETER = re.compile(r"[?&][\w.-]*(?:passw|pwd|secret|token|key|sig)\w*=([^&#]*)", re.IGNORECASE)
_LOGIN = re.compile(r"[a-z][\w+.-]*://[^/:]*:([^/]*)@", re.IGNORECASE)
_MOST_PASSING = 256

_lock = threading.Lock()
_lasting: dict[str, Echo] = {}
_passing: dict[str, Echo] = {}
_longest_first: tuple[Echo, ...] = ()


def remember(secret: str, *, lasting: bool = True) -> None:
    """Strike `secret` from now on. Tokens that expire are not `lasting`: only the newest of them are kept."""
    global _longest_first
    if len(secret) < SHORTEST:
        return
    with _lock:
        (_lasting if lasting else _passing).setdefault(secret, Echo(secret, anywhere=True))
        for oldest in list(_passing)[:-_MOST_PASSING]:
            del _passing[oldest]
        known = _lasting | _passing
        _longest_first = tuple(known[each] for each in sorted(known, key=len, reverse=True))


def remember_url(text: str) -> None:
    """Strike the password of a URL, and each of its parameters that is named like a secret."""
    for written in (*_LOGIN.findall(text), *SECRET_PARAMETER.findall(text)) if "://" in text else ():
        for secret in {written, unquote(written), unquote_plus(written)}:
            remember(secret)


def scrub(text: str) -> str:
    for echo in _longest_first:
        text = echo.strike(text)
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
