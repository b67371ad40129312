"""Remembers what was made of a statement's shape."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

_MAX_TOKENS = 100_000


class ShapeCache(Generic[T]):
    """Bounded by the tokens that it holds, since shapes differ greatly in size. The oldest goes first."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[T, int]] = {}
        self._tokens = 0

    def get(self, key: Hashable, tokens: int, make: Callable[[], T]) -> T:
        if entry := self._entries.get(key):
            return entry[0]
        made = make()
        self._entries[key] = (made, tokens)
        self._tokens += tokens
        while self._tokens > _MAX_TOKENS:
            self._tokens -= self._entries.pop(next(iter(self._entries)))[1]
        return made
