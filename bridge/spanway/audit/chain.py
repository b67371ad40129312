"""The seals. Each link's covers the one before it, and two sealed marks say where a chain starts and ends."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Literal

from msgspec.msgpack import encode

from spanway.audit.record import Entry

End = Literal["tail", "head"]
Link = Sequence[Any]
"""A row of `calls`: the fields of an Entry, then chain, position and seal."""


@dataclass(frozen=True, slots=True)
class Mark:
    """A place in a chain: the position and seal of a link. Position 0 has a random seal."""

    chain: int
    position: int
    seal: str


class Sealer:
    def __init__(self, secret: bytes) -> None:
        key = blake2b(secret, digest_size=32, person=b"spanway.audit.1").digest()
        self._keyed = blake2b(key=key, digest_size=16)
        self.key_id = self._seal("key")[:8]
        """Tells a chain that another secret sealed from one that was altered."""

    def extend(self, head: Mark, entries: Iterable[Entry]) -> tuple[list[Link], Mark]:
        """The links that follow `head`, and the new head."""
        links: list[Link] = []
        chain, position, seal = head.chain, head.position, head.seal
        for entry in entries:
            position += 1
            seal = self._seal(seal, *entry, chain, position)
            links.append((*entry, chain, position, seal))
        return links, Mark(chain, position, seal)

    def follows(self, previous_seal: str, link: Link) -> bool:
        return bool(self._seal(previous_seal, *link[:-1]) == link[-1])

    def write_mark(self, end: End, mark: Mark) -> str:
        return f"{mark.position}:{mark.seal}:{self._seal(end, mark.chain, mark.position, mark.seal)}"

    def read_mark(self, end: End, chain: int, text: str) -> Mark | None:
        """None unless this secret wrote `text` for that end of that chain."""
        try:
            position, seal, _ = str(text).split(":")
            mark = Mark(chain, int(position), seal)
            return mark if self.write_mark(end, mark) == text else None
        except (ValueError, OverflowError):
            return None

    def _seal(self, *values: object) -> str:
        mac = self._keyed.copy()
        mac.update(encode(values))
        return mac.hexdigest()
