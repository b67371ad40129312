"""What an adapter hands back. The core masks it, fits it to the budget and renders it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from spanway import exactjson

Arguments = Mapping[str, Any]
_UNPARSED: Any = object()


class Json:
    """JSON held as a value, as compact text, or both, so that a reply nobody changes is never parsed."""

    __slots__ = ("_text", "_value")
    media_type = "application/json"

    def __init__(self, value: Any) -> None:
        self._value = value
        self._text: str | None = None

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        """Raises ValueError unless `text` is JSON."""
        made = cls(_UNPARSED)
        made._text = exactjson.compact(text)
        return made

    @property
    def value(self) -> Any:
        """Shared, so build a new value in place of changing this one."""
        if self._value is _UNPARSED:
            self._value = exactjson.loads(self.text)
        return self._value

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = exactjson.dumps(self._value)
        return self._text


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    media_type: str = "text/plain"


@dataclass(frozen=True, slots=True)
class Binary:
    data: bytes
    media_type: str = "application/octet-stream"


@dataclass(frozen=True, slots=True)
class Page:
    """Says that a JSON result is one page of a list.

    The arguments given here are complete. They may hold any JSON under `_cursor`: the core seals it
    on the way out and hands it back to `plan` as it was.
    """

    items: tuple[str, ...]
    """The members that lead to the list; empty when the result is the list."""
    next: Arguments | None
    """The arguments that give the page after this one; None on the last."""
    resume: Callable[[int], Arguments] | None = None
    """The arguments that carry on after the first n items, for a page that the core had to cut.
    Without it the core asks for the same page again and drops what the model has seen."""


@dataclass(frozen=True, slots=True)
class Result:
    content: Json | Text | Binary
    notices: Mapping[str, Any] = field(default_factory=dict)
    """Only what is worth saying: `status`, `location`, `total`, `truncated`, `masked`. The core adds `next`."""
    page: Page | None = None
