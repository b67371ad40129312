"""BM25F: how well each entry matches one term, and which of the index's terms a word may stand for."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache

from spanway.catalog.search.english import ALIKE, SAME
from spanway.catalog.search.entry import Entry
from spanway.catalog.search.terms import stem, terms, words

_WEIGHTS = {
    "name": 2.0,
    "summary": 2.0,
    "locator": 1.5,
    "effect": 1.0,
    "inputs": 1.0,
    "description": 0.8,
    "groups": 0.7,
    "notes": 0.35,
    "outputs": 0.3,
}
_K1, _B = 1.7, 0.5
_REPETITION = 0.6
"""The exponent on a term's count in one field: a description that says `user` nine times is not nine times as apt."""

# How likely it is that a word stands for another.
_SAME, _MISSPELT, _ALIKE, _SHORTENED = 0.9, 0.7, 0.6, 0.5


class Lexicon:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._count = len(entries)
        self._compounds = _compounds(entries)
        self._frequencies: dict[str, dict[int, float]] = {}
        self._rarities: dict[str, float] = {}
        for field, weight in _WEIGHTS.items():
            self._add([terms(_text(entry, field)) for entry in entries], weight)
        self._sorted = sorted(self._frequencies)

    def __contains__(self, term: str) -> bool:
        return term in self._frequencies

    def split(self, bag: Sequence[str]) -> list[str]:
        """`bag` with each compound replaced by its parts."""
        return [part for term in bag for part in self._compounds.get(term, (term,))]

    def rarity(self, term: str) -> float:
        """A passing mention makes a term less common than a place in a name does."""
        if term not in self._rarities:
            held = sum(min(frequency / _WEIGHTS["name"], 1) for frequency in self._frequencies.get(term, {}).values())
            self._rarities[term] = math.log(1 + (self._count - held + 0.5) / (held + 0.5))
        return self._rarities[term]

    def scores(self, senses: Mapping[str, float]) -> dict[int, float]:
        """By entry, for the best of the terms that a word may stand for."""
        found: dict[int, float] = {}
        # A rare stand-in must not outweigh the word itself.
        ceiling = self.rarity(max(senses, key=senses.__getitem__))
        for term, likeness in senses.items():
            worth = likeness * min(self.rarity(term), ceiling)
            for number, frequency in self._frequencies[term].items():
                if (score := worth * frequency / (frequency + _K1)) > found.get(number, 0):
                    found[number] = score
        return found

    def senses(self, word: str) -> dict[str, float]:
        """The terms of the index that `word` may stand for, each with how likely that is."""
        term = stem(word)
        found = dict.fromkeys(self._by_start(word, term), _SHORTENED) | _synonyms().get(term, {}) | {term: 1.0}
        return {sense: likeness for sense, likeness in found.items() if sense in self}

    def misspelt(self, word: str) -> dict[str, float]:
        term = stem(word)
        if not (5 <= len(term) <= 20 and term.isalpha()):
            return {}
        near = [known for known in self._starting(term[0]) if abs(len(known) - len(term)) < 2]
        return dict.fromkeys(get_close_matches(term, near, n=1, cutoff=0.82), _MISSPELT)

    def _add(self, bags: Sequence[Sequence[str]], weight: float) -> None:
        usual = sum(map(len, bags)) / max(sum(map(bool, bags)), 1) or 1
        for number, bag in enumerate(bags):
            worth = weight / (1 - _B + _B * len(bag) / usual)
            counts = Counter(bag)
            if not self._compounds.keys().isdisjoint(counts):
                counts |= Counter(self.split(bag))
            for term, count in counts.items():
                holders = self._frequencies.setdefault(term, {})
                holders[number] = holders.get(number, 0) + worth * count**_REPETITION

    def _by_start(self, word: str, term: str) -> Iterator[str]:
        """`diag` for `diagnosis`, and the other way round."""
        if word.isalpha() and len(term) >= 3:
            yield from (word[:length] for length in range(3, min(len(word) - 1, 20)))
            if len(term) >= 4 or term not in self:
                yield from self._starting(term)[:8]

    def _starting(self, start: str) -> list[str]:
        return self._sorted[bisect_left(self._sorted, start) : bisect_left(self._sorted, start + "\U0010ffff")]


def _text(entry: Entry, field: str) -> str:
    value = getattr(entry, field) or ""
    return value if isinstance(value, str) else " ".join(value)


def _compounds(entries: Sequence[Entry]) -> dict[str, tuple[str, str]]:
    """The parts of names such as `orderitems`, where both are words that other names use."""
    names = " ".join({name for entry in entries for name in (entry.name, entry.locator, entry.summary, *entry.inputs)})
    used = {word for word in words(names) if word.isalpha() and len(word) < 30}
    known = {stem(word) for word in used}
    return {
        stem(word): (stem(word[:cut]), stem(word[cut:]))
        for word in sorted(used)
        for cut in range(3, len(word) - 3)
        if word[:cut] in used and stem(word[cut:]) in known
    }


@cache
def _synonyms() -> dict[str, dict[str, float]]:
    found: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for groups, likeness in ((ALIKE, _ALIKE), (SAME, _SAME)):
        for group in groups:
            for word in group:
                found[stem(word)] |= dict.fromkeys(map(stem, sorted(group)), likeness)
    return dict(found)
