"""The caller's text, edited in place, with gaps for its literals and values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from spanway.errors import CallError
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import at

Values = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Slot:
    """A bound value."""

    name: str
    """Unique to the value: a claim's is never a parameter's."""
    fetch: Callable[[Values, Values], Any]
    """Takes the parameters and the claims."""
    spreads: bool = False
    """Stands in an IN list, so a list gives a value for each of its items."""


Part = str | int | Slot
"""Text, the place of a literal in the shape, or a value."""


@dataclass(frozen=True, slots=True)
class Admitted:
    """A statement that may be sent: its text, cut at the places of its values."""

    pieces: tuple[str, ...]
    names: tuple[str, ...]
    values: Values
    verb: str = "select"
    tables: tuple[tuple[str, ...], ...] = ()
    """The names that it reads or writes, as they were written."""
    target: tuple[str, ...] | None = None
    counting: "Admitted | None" = None
    """Counts the rows that an UPDATE or DELETE would change."""


@dataclass(frozen=True, slots=True)
class Template:
    parts: tuple[Part, ...]
    verb: str = "select"
    tables: tuple[tuple[str, ...], ...] = ()
    target: tuple[str, ...] | None = None
    counting: "Template | None" = None

    def fill(self, literals: Mapping[int, str], params: Values, claims: Values) -> Admitted:
        pieces, names, values = [""], [], {}
        for part in self.parts:
            if isinstance(part, str):
                pieces[-1] += part
            elif isinstance(part, int):
                pieces[-1] += literals[part]
            else:
                for position, (name, value) in enumerate(_named(part, part.fetch(params, claims))):
                    pieces[-1] += ", " if position else ""
                    pieces.append("")
                    names.append(name)
                    values[name] = value
        counting = self.counting.fill(literals, params, claims) if self.counting else None
        return Admitted(tuple(pieces), tuple(names), values, self.verb, self.tables, self.target, counting)


def _named(slot: Slot, value: Any) -> list[tuple[str, Any]]:
    if not slot.spreads or not isinstance(value, list | tuple):
        return [(slot.name, value)]
    if not value:
        raise CallError("invalid_arguments", f"The list for :{slot.name} is empty.", "IN needs at least one value.")
    return [(f"{slot.name}[{position}]", item) for position, item in enumerate(value)]


def parameter(name: str, spreads: bool) -> Slot:
    def fetch(params: Values, _claims: Values) -> Any:
        if name not in params:
            raise CallError("invalid_arguments", f"No value for :{name}.", f'Give "{name}" in params.')
        return params[name]

    return Slot(name, fetch, spreads)


def joined(parts: Iterable[Part]) -> tuple[Part, ...]:
    """The same parts with neighbouring texts made one, which makes a template quick to fill."""
    merged: list[Part] = []
    for part in parts:
        if isinstance(part, str) and merged and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    return tuple(merged)


@dataclass
class Editor:
    """Collects changes by token. Whatever is not changed comes out as it was written."""

    outline: Outline
    before: dict[int, list[Part]] = field(default_factory=lambda: defaultdict(list))
    after: dict[int, list[Part]] = field(default_factory=lambda: defaultdict(list))
    instead: dict[int, list[Part]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._by_index = {token.index: token for token in self.outline.tokens}
        listed = {
            item
            for position, token in enumerate(self.outline.tokens)
            if token.keyword == "(" and at(self.outline.tokens, position - 1).keyword == "in"
            for item in token.inside
        }
        for position, token in enumerate(self.outline.tokens):
            if token.kind == "placeholder":
                # The spaces keep a value from fusing with its neighbours where a driver writes it into the text.
                bare = at(self.outline.tokens, position - 1).keyword == "in"
                left = "(" if bare else "" if token.gap else " "
                right = ")" if bare else "" if at(self.outline.tokens, position + 1).gap else " "
                self.instead[token.index] = [left, parameter(token.text[1:], bare or token in listed), right]

    def replace(self, tokens: Tokens, parts: Iterable[Part]) -> None:
        self.instead |= {index: [] for index in range(tokens[0].index, tokens[-1].last + 1)}
        self.instead[tokens[0].index] = list(parts)

    def text(self, tokens: Tokens) -> list[Part]:
        """A run of tokens with the changes made so far."""
        parts: list[Part] = []
        for index in range(tokens[0].index, tokens[-1].last + 1) if tokens else ():
            if token := self._by_index.get(index):
                own: Part = index if token.kind == "string" or not token.text else token.text
                parts += [token.gap] if parts else []
                parts += [*self.before.get(index, ()), *self.instead.get(index, [own]), *self.after.get(index, ())]
        return parts

    def template(self) -> Template:
        outline = self.outline
        tables = tuple(dict.fromkeys(use.names for use in outline.tables if not use.cte))
        target = outline.target.names if outline.target else None
        return Template(joined(self.text(outline.top)), outline.verb, tables, target, self._counting())

    def _counting(self) -> Template | None:
        outline, block = self.outline, self.outline.written
        if not block or not outline.verb_token or block.items > 1 or "limit" in block.clauses:
            return None
        ctes = outline.top[: outline.top.index(outline.verb_token)]
        table = block.clauses["" if outline.verb == "update" else "from"]
        where = self.text(block.clauses["where"])
        return Template(joined([*self.text(ctes), " SELECT count(*) FROM ", *self.text(table), " WHERE ", *where]))
