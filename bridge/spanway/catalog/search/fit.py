"""How well an entry fits a task as a whole, which a sum over single words cannot tell."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from spanway.catalog.search.entry import Entry
from spanway.catalog.search.lexicon import Lexicon
from spanway.catalog.search.query import Query
from spanway.catalog.search.terms import stem, terms, words

_METHOD_OR_PLACEHOLDER = re.compile(r"^[A-Z]+ |\{[^{}]*\}")

_SECONDARY, _OTHER_WRITE, _WRONG_EFFECT = 0.85, 0.85, 0.65
_WITHOUT_A_VERB = {"read": 1.0, "create": 0.92, "update": 0.92, "delete": 0.8}
"""Factors on a score."""
_ALL_SAID, _SAID, _SUBJECT, _PHRASE, _PAIR, _SPELLING = 1.0, 0.6, 0.3, 0.15, 0.1, 0.1
"""Shares of a score that are added to it."""


def prior(entry: Entry, query: Query) -> float:
    """Below 1 for what the task is unlikely to want, whatever its words: a delete for a question, say."""
    worth = _SECONDARY if entry.secondary else 1
    if entry.effect is None or entry.effect in query.effects:
        return worth
    if not query.effects:
        return worth * _WITHOUT_A_VERB[entry.effect]
    if entry.effect in ("read", "delete") or query.effects == {"read"}:
        return worth * _WRONG_EFFECT
    return worth * _OTHER_WRITE


@dataclass(frozen=True, slots=True)
class Profile:
    """What an entry is called: its name, its summary and its path."""

    titles: list[dict[str, float]]
    """For each of them, the share of its meaning that each term carries."""
    subject: str
    """The last term of its path or name, which says what it is about."""
    pairs: set[tuple[str, str]]
    forms: dict[str, str]
    """The term for each word as it is spelt."""
    phrases: set[frozenset[str]]
    """The inputs whose names have several words."""

    @classmethod
    def of(cls, entry: Entry, lexicon: Lexicon) -> Self:
        path = _METHOD_OR_PLACEHOLDER.sub(" ", entry.locator)
        bags = [bag for text in (path, entry.name, entry.summary) if (bag := lexicon.split(terms(text)))]
        rarities = [{term: lexicon.rarity(term) for term in bag} for bag in bags]
        return cls(
            titles=[{term: rarity / sum(title.values()) for term, rarity in title.items()} for title in rarities],
            subject=bags[0][-1] if bags else "",
            pairs={pair for bag in bags for pair in pairwise(bag)},
            forms={word: stem(word) for word in words(f"{entry.name} {entry.summary}")},
            phrases={phrase for name in entry.inputs if len(phrase := frozenset(terms(name))) > 1},
        )

    def fit(self, query: Query, asked: Mapping[str, float]) -> float:
        """1 or more. `asked` holds the terms that the query's words may stand for, and how likely that is."""
        # "List issues" beats "List issue events" because the task leaves none of its title unsaid.
        said = [sum(share * asked.get(term, 0) for term, share in title.items()) for title in self.titles] or [0]
        # A table's name often has a prefix that no task says, so only what has several titles gains by saying all.
        all_said = sum(share**3 for share in said) / len(said) if len(said) > 1 else 0
        # Stemming hides the difference between one issue and a list of issues.
        spelt = [word in query.weights for word, term in self.forms.items() if asked.get(term) == 1]
        whole = sum(all(asked.get(term, 0) > 0.8 for term in phrase) for phrase in self.phrases)
        return (
            1
            + _SAID * (max(said) + sum(said) / len(said)) / 2
            + _ALL_SAID * all_said
            + _SUBJECT * asked.get(self.subject, 0)
            + _PAIR * min(len(self.pairs & query.term_pairs), 3)
            + _SPELLING * sum(spelt) / max(len(spelt), 1)
            + _PHRASE * min(whole, 2)
        )
