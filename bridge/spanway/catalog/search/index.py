"""BM25F over the fields of entries."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from spanway.catalog.search.entry import Entry
from spanway.catalog.search.terms import terms

_WEIGHTS = {"name": 3, "locator": 2, "summary": 3, "description": 1, "groups": 1, "inputs": 1, "outputs": 0.3}


class Index:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = {entry.key: entry for entry in entries}
        self._postings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for field, weight in _WEIGHTS.items():
            texts = [getattr(entry, field) for entry in entries]
            bags = [terms(text if isinstance(text, str) else " ".join(text)) for text in texts]
            usual = sum(map(len, bags)) / max(len(bags), 1) or 1
            for entry, bag in zip(entries, bags, strict=True):
                for term in bag:
                    self._postings[term][entry.key] += weight / (0.4 + 0.6 * len(bag) / usual)  # type: ignore[assignment]

    def search(self, query: str, limit: int) -> list[str]:
        """Keys, best first. An empty query gives the first entries."""
        if not query.strip():
            return list(self._entries)[:limit]
        scores: defaultdict[str, float] = defaultdict(float)
        for term in dict.fromkeys(terms(query[:2000])):
            holders = self._postings.get(term, Counter())
            rarity = math.log(1 + (len(self._entries) - len(holders) + 0.5) / (len(holders) + 0.5))
            for key, frequency in holders.items():
                scores[key] += rarity * frequency / (frequency + 2)
        found: dict[str, None] = {}
        for key in sorted(scores, key=scores.__getitem__, reverse=True)[:limit]:
            suppliers = [supplier for supplier in self._entries[key].suppliers if supplier in self._entries]
            found.update(dict.fromkeys([key, *suppliers[:1]]))
        return list(found)[:limit]
