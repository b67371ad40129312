"""A request with its credential, and a reply that has been read."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Outgoing:
    method: str
    url: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    body: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    """By lower-case name; repeated ones are joined by commas."""
    body: bytes
    cut: str = ""
    """Why the body is only the start of what the API had to send."""
    too_large: bool = False
    """The body passed the cap, and none of it was kept."""
    struck: bool = False
    """The body held the credential."""


class BrokenError(Exception):
    """No complete reply came. Its text says why, and holds no URL."""

    def __init__(self, reason: str, hint: str = "", *, sent: bool = True, lasting: bool = False) -> None:
        super().__init__(reason)
        self.hint = hint
        self.sent = sent
        """Whether the API may have got the request."""
        self.lasting = lasting
        """Whether trying again is pointless."""
