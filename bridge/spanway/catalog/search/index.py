"""Ranks entries: by their words, then by how they fit the whole task, then by how they hang together."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice

from spanway.catalog.search import structure
from spanway.catalog.search.entry import Entry
from spanway.catalog.search.fit import Profile, prior
from spanway.catalog.search.lexicon import Lexicon
from spanway.catalog.search.query import Query
from spanway.catalog.search.terms import stem

_CANDIDATES = 60
Senses = dict[str, tuple[float, dict[str, float]]]
"""For each word, its weight and the terms that it may stand for."""


class Index:
    """Suppliers and neighbours that are not among `entries` are ignored, so a hit is never something hidden."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = list(entries)
        self._lexicon = Lexicon(entries)
        self._has_operations = any(entry.effect for entry in entries)
        self._profiles: dict[int, Profile] = {}
        numbers = {entry.key: number for number, entry in enumerate(entries)}
        self._suppliers = [[numbers[key] for key in entry.suppliers if key in numbers] for entry in entries]
        self._neighbours = [[numbers[key] for key in entry.neighbours if key in numbers] for entry in entries]
        self._called: defaultdict[str, list[int]] = defaultdict(list)
        for number, entry in enumerate(entries):
            for name in {entry.name.casefold(), entry.locator.casefold()}:
                self._called[name].append(number)

    def search(self, query: str, limit: int) -> list[str]:
        """Keys, best first. An empty query gives the first entries, and an exact name comes before all else."""
        if not query.strip():
            return [entry.key for entry in self._entries[:limit]]
        task = Query.read(query, verbs_count=self._has_operations)
        matches = self._matches(task, max(_CANDIDATES, limit))
        ranked = structure.in_order(matches, structure.gains(matches, self._neighbours), self._suppliers, task.refers)
        numbers = dict.fromkeys(chain(self._called.get(query.strip().casefold(), ()), islice(ranked, limit)))
        return [self._entries[number].key for number in numbers][:limit]

    def _matches(self, query: Query, most: int) -> structure.Matches:
        scores: defaultdict[int, dict[str, float]] = defaultdict(dict)
        asked: dict[str, float] = {}
        for word, (weight, senses) in self._senses(query).items():
            for term, likeness in senses.items():
                asked |= {part: max(likeness, asked.get(part, 0)) for part in (term, *self._lexicon.split([term]))}
            for number, score in self._lexicon.scores(senses).items():
                scores[number][word] = weight * score
        priors = {number: prior(self._entries[number], query) for number in scores}
        matches = {}
        for number in heapq.nlargest(most, sorted(scores), key=lambda each: priors[each] * sum(scores[each].values())):
            factor = priors[number] * self._profile(number).fit(query, asked)
            matches[number] = {word: score * factor for word, score in scores[number].items()}
        return matches

    def _senses(self, query: Query) -> Senses:
        found: Senses = {}
        for word, weight in sorted(query.weights.items(), key=lambda pair: pair[1]):
            # A value is not a misspelling of anything here.
            if senses := self._lexicon.senses(word) or (self._lexicon.misspelt(word) if weight == 1 else {}):
                found[stem(word)] = weight, senses
        for first, second in query.pairs:
            if (joined := stem(first + second)) in self._lexicon and joined not in found:
                found[joined] = min(query.weights.get(first, 1), query.weights.get(second, 1)), {joined: 1.0}
        return found

    def _profile(self, number: int) -> Profile:
        if number not in self._profiles:
            self._profiles[number] = Profile.of(self._entries[number], self._lexicon)
        return self._profiles[number]
