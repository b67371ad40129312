"""Turns prose and identifiers into the terms that are compared."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from spanway.catalog.search.english import IRREGULAR, STOP_WORDS

# Scripts that are written without spaces are compared by overlapping pairs of characters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_RUN = re.compile(rf"[{_UNSPACED}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+")


def words(text: str) -> list[str]:
    """In lower case and without accents, with `camelCase`, `snake_case` and paths taken apart."""
    if not text.isascii():
        text = _RUN.sub(_pairs, unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))))
    return [word.lower() for word in _WORD.findall(text)]


def terms(text: str) -> list[str]:
    return [term for chunk in text.split() for term in _terms_of_chunk(chunk)]


@lru_cache(maxsize=20_000)
def _terms_of_chunk(chunk: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in words(chunk) if word not in STOP_WORDS)


def stem(word: str) -> str:
    return _stemmer()(IRREGULAR.get(word, word))


@cache
def _stemmer() -> Callable[[str], str]:
    import Stemmer

    # Without its cache it keeps no state between calls, so threads can share it.
    stem_word: Callable[[str], str] = Stemmer.Stemmer("english", 0).stemWord
    return stem_word


def _pairs(run: re.Match[str]) -> str:
    return f" {' '.join(run[0][start : start + 2] for start in range(max(len(run[0]) - 1, 1)))} "
