"""The arguments that the core adds to a tool: `_select`, `_pages` and `_cursor`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

from spanway.errors import CallError
from spanway.results import Arguments
from spanway.shaping.cursors import Cursors, Members, Position
from spanway.shaping.selection import Selection

MOST_PAGES = 100
_SCHEMAS: dict[str, dict[str, Any]] = {
    "_select": {"type": "string", "description": "JMESPath applied to the reply"},
    "_pages": {"type": "integer", "description": "Pages to fetch and join"},
    "_cursor": {"type": "string", "description": "Only from `next`"},
}
_START = Position()


class Traits(Protocol):
    """What shaping needs to know of an operation."""

    selectable: bool
    paged: bool
    writes: bool


def extra_arguments(operation: Traits) -> dict[str, dict[str, Any]]:
    return {name: dict(schema) for name, schema in _SCHEMAS.items() if _takes(operation, name)}


def _takes(operation: Traits, name: str) -> bool:
    if name == "_select":
        return operation.selectable
    if name == "_pages":
        return operation.paged and not operation.writes
    return operation.paged or (operation.selectable and not operation.writes)


@dataclass(slots=True)
class Shape:
    """A call's own arguments, apart from what it asks of the result."""

    operation: Traits
    given: Arguments
    """The operation's arguments as the caller wrote them."""
    extras: Arguments
    """`_select` and `_pages` as the caller wrote them, to be repeated in `next`."""
    selection: Selection | None = None
    pages: int = 1
    position: Position = _START
    fixed: Collection[str] = ()

    @classmethod
    def split(
        cls,
        arguments: Arguments,
        operation: Traits,
        default_select: str | None,
        cursors: Cursors,
        fixed: Collection[str] = (),
    ) -> Self:
        """Raises CallError, before anything is sent. `fixed` names the arguments that the config sets."""
        given, extras = dict(arguments), {}
        for name in _SCHEMAS:
            # Models fill arguments that they have no use for with null or an empty string.
            if name in given and _takes(operation, name) and (value := given.pop(name)) not in (None, ""):
                extras[name] = value
        token = extras.pop("_cursor", None)
        select = extras.get("_select", default_select)
        return cls(
            operation,
            given,
            extras,
            None if select is None else Selection(select),
            _page_count(extras["_pages"]) if "_pages" in extras else 1,
            _START if token is None else cursors.open(token, given | extras),
            fixed,
        )

    @property
    def arguments(self) -> Arguments:
        """What is validated and planned."""
        return {**self.given, **self.position.arguments} if self.position.arguments else self.given

    @property
    def cursor(self) -> Any:
        """The adapter's own state, or None."""
        return self.position.state

    @property
    def seen(self) -> Mapping[Members, int]:
        return self.position.seen

    @property
    def repeatable(self) -> bool:
        """Whether a cut result can be read on by making the call again."""
        return not self.operation.writes and _takes(self.operation, "_cursor")

    def again(self) -> Arguments:
        """This call's arguments, in the form that a Page gives them."""
        return self.arguments if self.cursor is None else {**self.arguments, "_cursor": self.cursor}


def _page_count(value: Any) -> int:
    text = str(value).strip().removesuffix(".0")
    if not (text.isdecimal() and len(text) < 20 and int(text) > 0):
        raise CallError(
            "invalid_arguments", "_pages must be a whole number above 0.", f"Up to {MOST_PAGES} are joined."
        )
    return min(int(text), MOST_PAGES)
