"""Finds a secret in a text, however it has been escaped."""

import json
import re
from functools import cached_property
from typing import AnyStr

HIDDEN = "***"

# Striking a shorter string would garble ordinary words, and so spell the secret out.
SHORTEST = 6
_UNMISTAKABLE = 16
"""A shorter word or number may well be part of another, so it counts only where it stands alone or after an escape."""
_ALONE = r"(?:(?<![a-zA-Z0-9])|(?<=%..)|(?<=\\.)|(?<=\\u....)){}(?![a-zA-Z0-9])"


class Echo:
    """`anywhere` also strikes a short word inside another, for text in which a wrong strike spoils no data."""

    def __init__(self, secret: str, *, anywhere: bool = False) -> None:
        self._secret, self._anywhere = secret, anywhere
        # Nobody escapes letters and digits, so a quick search for the longest run of them rules most texts out.
        self._telltale = max(re.split("[^a-zA-Z0-9]", secret), key=len)

    def strike(self, data: AnyStr) -> AnyStr:
        if isinstance(data, str):
            return re.sub(self._pattern, HIDDEN, data) if self._telltale in data else data
        if self._telltale.encode() not in data:
            return data
        return re.sub(self._pattern.encode(), HIDDEN.encode(), data)

    @cached_property
    def _pattern(self) -> str:
        escaped = "".join(each if each.isascii() and each.isalnum() else _spellings(each) for each in self._secret)
        pattern = f"(?:{re.escape(self._secret)}|{escaped})"
        mistakable = len(self._secret) < _UNMISTAKABLE and self._secret.isalnum()
        return _ALONE.format(pattern) if mistakable and not self._anywhere else pattern


def _spellings(character: str) -> str:
    """As itself, or escaped for JSON, for a URL (once or more) or for HTML. Atomic, so no text is slow to search."""
    in_url = "".join(f"%(?:25){{0,2}}{byte:02x}" for byte in character.encode())
    in_json = "".join(rf"\\u{unit}" for unit in character.encode("utf-16-be").hex(" ", 2).split())
    in_html = f"&#x0*{ord(character):x};|&#0*{ord(character)};|&[a-z]{{2,8}};"
    other = r"\+" if character == " " else re.escape(json.dumps(character)[1:-1])
    return rf"(?>(?i:{in_url}|{in_json}|{in_html})|\\?{re.escape(character)}|{other})"


def echoes_of(*secrets: str) -> tuple[Echo, ...]:
    """Longest first, since one may hold another."""
    return tuple(Echo(each) for each in sorted(secrets, key=len, reverse=True) if len(each) >= SHORTEST)
