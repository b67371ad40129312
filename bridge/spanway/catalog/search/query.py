"""Reads a task: the words to look for, what is to be done, and how it refers to things."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

from spanway.catalog.search.english import ARTICLES, INSTRUCTIONS, OWN, STOP_WORDS, VERBS
from spanway.catalog.search.entry import Effect
from spanway.catalog.search.terms import stem, words

Kind = Literal["word", "name", "id", "number"]
Reference = Literal["by id", "by name", "vaguely"]

_LONGEST = 2000
_MOST_WORDS = 48
_TOKEN = re.compile(r"""(?<!\w)(?:"[^"]{1,200}"|'[^']{1,200}'|“[^”]{1,200}”)(?!\w)|[^\s,;()]+|[,;]""")
_ID = re.compile(r"\w@\w|://|#\d|\d{3}|\d[A-Za-z]+\d|[A-Z]-\d|^[a-z]+_\d")
_SORT_ORDER = re.compile(r"\b(ascending|descending|alphabetical|chronological|reverse) order\b", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d\W*")
_WEIGHTS: dict[Kind, float] = {"word": 1.0, "name": 0.5, "id": 0.2, "number": 0.2}
_INSTRUCTION, _ONESELF, _IMPLIED_SEARCH = 0.3, 0.7, 0.3
_JOINERS = {"and", "then", "please", ",", ";"}


@dataclass(frozen=True, slots=True)
class _Token:
    words: Sequence[str]
    kind: Kind
    leads: bool
    """It is at the head of a clause, where a command has its verb."""


@dataclass(frozen=True, slots=True)
class Query:
    weights: dict[str, float]
    """Of each word. One that looks like a value, and not like part of a name, counts for less."""
    pairs: list[tuple[str, str]]
    """Words that stand side by side."""
    term_pairs: set[tuple[str, str]]
    effects: set[Effect]
    refers: Reference

    @classmethod
    def read(cls, text: str, *, verbs_count: bool) -> Self:
        """The `list` of "list the orders" says something about an operation, and nothing about a table."""
        tokens = list(_tokens(_SORT_ORDER.sub("", text[:_LONGEST])))
        found = [
            (word, _WEIGHTS[token.kind] * (_INSTRUCTION if word in INSTRUCTIONS else 1))
            for token in (tokens if verbs_count else _without_commands(tokens))
            for word in token.words
            if word not in STOP_WORDS
        ][:_MOST_WORDS]
        weights = {word: weight for word, weight in sorted(found, key=lambda pair: pair[1]) if word not in OWN | {"me"}}
        kinds = {token.kind for token in tokens}
        refers: Reference = "by id" if "id" in kinds else "by name" if "name" in kinds else "vaguely"
        if verbs_count:
            weights = _implied(tokens, refers, has_words=bool(weights)) | weights
        sequence = [word for word, _ in found]
        return cls(weights, list(pairwise(sequence)), set(pairwise(map(stem, sequence))), _effects(tokens), refers)


def _tokens(text: str) -> Iterator[_Token]:
    previous = "."
    for token in _TOKEN.findall(text):
        opens = previous[-1] in ".?!:"
        if spelt := words(token):
            kind = _kind(token, opens_sentence=opens)
            yield _Token(spelt, kind, kind == "word" and (opens or previous.lower() in _JOINERS))
        previous = token


def _kind(token: str, *, opens_sentence: bool) -> Kind:
    if _ID.search(token) and not _YEAR.fullmatch(token):
        return "id"
    if token[0].isdigit():
        return "number"
    capitalised = token[0].isupper() and token[1:2].islower() and not opens_sentence
    return "name" if capitalised or token[0] in "\"'“" else "word"


def _without_commands(tokens: Sequence[_Token]) -> list[_Token]:
    kept = [
        token for token in tokens if not (token.leads and len(token.words) == 1 and token.words[0] in VERBS["read"])
    ]
    return kept or list(tokens)


def _implied(tokens: Sequence[_Token], refers: Reference, *, has_words: bool) -> dict[str, float]:
    """A thing that is only named must be searched for. "My" means the user who is logged in, and "give me" does not."""
    spoken = {word for token in tokens if token.kind == "word" for word in token.words}
    implied = {"search": _IMPLIED_SEARCH} if refers == "by name" else {}
    return implied | {"me": _ONESELF} if spoken & (OWN if has_words else OWN | {"i", "me"}) else implied


def _effects(tokens: Sequence[_Token]) -> set[Effect]:
    found: set[Effect] = set()
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.leads:
            # "Give me the roles" reads, and "give a user a role" does not.
            if token.words[0] == "give" and following and following.words[0] in ("a", "an"):
                continue
            known = {effect for effect, verbs in VERBS.items() if token.words[0] in verbs}
            # A verb that we do not know, as in "merge the branch", is seldom one for reading.
            commands = following and following.words[0] in ARTICLES and token.words[0] not in STOP_WORDS | INSTRUCTIONS
            found |= known or ({"create", "update"} if commands else set())
    return found
