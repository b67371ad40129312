"""The errors that Spanway raises on purpose. Each names a cause and, where there is one, a fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Literal

from spanway import exactjson, redaction

Code = Literal[
    "invalid_arguments", "denied", "declined", "rate_limited", "timeout", "too_large", "unavailable", "upstream_error"
]
KeyPath = tuple[str | int, ...]


class SpanwayError(Exception):
    """Something that a person or a model can act on."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message = message
        self.hint = hint


class ConfigError(SpanwayError):
    """A config, flag or document is wrong.

    `at` is the way to the setting at fault, from the source's own entry when an adapter raises it:
    `("effects", "renderMarkdown")`. The core turns it into a file and a line.
    `remote` marks a fault in what another server sent, which may pass by itself and so spares the other sources.
    """

    def __init__(self, message: str, hint: str = "", *, at: KeyPath = (), remote: bool = False) -> None:
        super().__init__(message, hint)
        self.at = at
        self.remote = remote


class CallError(SpanwayError):
    """A call failed. `details` join the code, message and hint in what the model reads.

    `uncertain` marks a write that may have taken effect all the same.
    """

    def __init__(self, code: Code, message: str, hint: str = "", *, uncertain: bool = False, **details: Any) -> None:
        super().__init__(message, hint)
        self.code = code
        self.uncertain = uncertain
        self.details = details

    def as_json(self) -> str:
        said = {"code": self.code, "message": self.message, "hint": self.hint, **self.details}
        return exactjson.dumps({"error": redaction.scrub_value(said)})


class NotFoundError(SpanwayError):
    """No such tool, resource or prompt for this caller: a hidden one and a missing one read the same."""


def did_you_mean(name: str, names: Iterable[str], otherwise: str = "") -> str:
    """A hint that offers the nearest of `names`, whatever the letter case."""
    spelt = {known.casefold(): known for known in names}
    nearest = get_close_matches(name[:200].casefold(), spelt, n=1)
    return f'Did you mean "{spelt[nearest[0]]}"?' if nearest else otherwise
