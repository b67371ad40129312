"""The way back to whoever made a call: progress, and a question for the person behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from spanway.errors import CallError


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    token: str
    """Sealed. It comes back with the answer when that arrives as a new call."""


@dataclass(frozen=True, slots=True)
class Answer:
    token: str
    approved: bool


class AskLaterError(Exception):
    """The call ends here with a question; the client repeats it with the answer."""

    def __init__(self, question: Question) -> None:
        self.question = question


class CannotAskError(CallError):
    def __init__(self) -> None:
        hint = "Use a client that supports elicitation, or ask the user to make the change."
        super().__init__("denied", "This write needs a person's approval, and the client cannot ask for it.", hint)


class ForeignAnswerError(CallError):
    """The token was altered, or is for another caller or another plan."""

    def __init__(self) -> None:
        super().__init__("denied", "This approval was not given for this call.", "Make the call afresh.")


class Channel:
    """As it stands, a caller who hears nothing and cannot be asked."""

    answer: Answer | None = None
    trace: Mapping[str, str] = MappingProxyType({})

    def can_ask(self) -> bool:
        return False

    async def progress(self, message: str) -> None:
        return

    async def ask(self, question: Question) -> bool:
        """Whether the person approves. May raise AskLaterError instead."""
        raise CannotAskError
