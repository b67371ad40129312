"""Orders matches so that the first few are enough for a task: its tables join up, and its ids can be found."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from spanway.catalog.search.query import Reference

Matches = Mapping[int, Mapping[str, float]]
"""By entry, the score that each word of the query gives it."""
Links = Sequence[Sequence[int]]

_HOPS = (0.65, 0.45)
"""The share of a word's score that passes along a first foreign key, and along a second."""
_GAIN = 0.7
_MOST_LINKS = 40
_MOST_GAINERS = 40

_NEED: dict[Reference, float] = {"by name": 0.9, "vaguely": 0.6, "by id": 0.3}
"""A supplier's share of the score of a hit, by how the task refers to things."""
_NEXT_SUPPLIER = 0.7
_WEAR = 0.15
"""What a word loses once a hit has matched it."""


def gains(matches: Matches, neighbours: Links) -> dict[int, float]:
    """What a table gains from the words that tables near it match better. One that joins two hits gains from both."""
    reach = {number: dict(scores) for number, scores in matches.items()}
    for share in _HOPS:
        for number, scores in [(number, dict(scores)) for number, scores in reach.items() if neighbours[number]]:
            # A table that everything refers to, such as the tenant, says nothing about those that are not hits.
            crowded = len(neighbours[number]) > _MOST_LINKS
            for other in neighbours[number]:
                if not crowded or other in matches:
                    _spread(scores, share, reach.setdefault(other, {}))
    found = {number: sum(scores.values()) - sum(matches.get(number, {}).values()) for number, scores in reach.items()}
    outsiders = heapq.nlargest(_MOST_GAINERS, (number for number in found if number not in matches), found.__getitem__)
    return {number: found[number] * _GAIN for number in (*matches, *outsiders)}


def _spread(scores: Mapping[str, float], share: float, into: dict[str, float]) -> None:
    for word, score in scores.items():
        if score * share > into.get(word, 0):
            into[word] = score * share


def in_order(matches: Matches, gained: Mapping[int, float], suppliers: Links, refers: Reference) -> Iterator[int]:
    """Each hit lifts the operations that supply its ids, and leaves more room for the words that it did not match."""
    novelty: defaultdict[str, float] = defaultdict(lambda: 1.0)
    lifts: dict[int, float] = {}
    given: set[int] = set()

    def merit(number: int) -> float:
        own = gained.get(number, 0) + sum(score * novelty[word] for word, score in matches.get(number, {}).items())
        return max(own, lifts.get(number, 0))

    waiting = sorted((-merit(number), number) for number in gained)
    while waiting:
        queued_at, best = heapq.heappop(waiting)
        top = merit(best)
        if best in given:
            continue
        if top < -queued_at:
            heapq.heappush(waiting, (-top, best))
            continue
        given.add(best)
        yield best
        scores = matches.get(best, {})
        for word, score in scores.items():
            novelty[word] *= 1 - _WEAR * score / max(scores.values())
        for rank, supplier in enumerate(suppliers[best]):
            lifts[supplier] = max(lifts.get(supplier, 0), top * _NEED[refers] * _NEXT_SUPPLIER**rank)
            heapq.heappush(waiting, (-merit(supplier), supplier))
