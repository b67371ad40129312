"""The caller's text, edited in place, with gaps for its literals and values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import SET_OPERATORS
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import Token, at, split

Values = Mapping[str, Any]

_STANDS_APART = frozenset("(), \t\n\r\f")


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
    targets: tuple[tuple[str, ...], ...] = ()
    """The names of the tables that it may change."""
    counting: "Admitted | None" = None
    """Counts the rows that an UPDATE or DELETE would change."""
    census: "Admitted | None" = None
    """Counts the rows of the target that meet its row rule."""
    masked: tuple[str, ...] = ()
    """The masked columns that it reads, as `table.column`."""
    confined: str = ""
    """The target of a write whose errors could tell of withheld data."""
    open_ended: bool = False
    """A change of schema could make it reach what the policy withholds."""
    touches_hidden: bool = False
    """The operator's own SQL may fail on a hidden row, and the error quote it."""
    tallies: tuple[str, ...] = ()
    """SQL for further counts, which must grow by just the rows that it inserts."""


@dataclass(frozen=True, slots=True)
class Template:
    """What is kept of a verdict. Filling it gives an Admitted with the same fields."""

    parts: tuple[Part, ...]
    verb: str = "select"
    targets: tuple[tuple[str, ...], ...] = ()
    counting: "Template | None" = None
    census: "Template | None" = None
    masked: tuple[str, ...] = ()
    confined: str = ""
    open_ended: bool = False
    touches_hidden: bool = False
    tallies: tuple[str, ...] = ()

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
        census = self.census.fill(literals, params, claims) if self.census else None
        verdict = (self.masked, self.confined, self.open_ended, self.touches_hidden, self.tallies)
        return Admitted(tuple(pieces), tuple(names), values, self.verb, self.targets, counting, census, *verdict)


def _named(slot: Slot, value: Any) -> list[tuple[str, Any]]:
    if not slot.spreads or not isinstance(value, list | tuple):
        return [(slot.name, value)]
    if not value:
        raise CallError("invalid_arguments", f"The list for :{slot.name} is empty.", "IN needs at least one value.")
    return [(f"{slot.name}[{position}]", item) for position, item in enumerate(value)]


def parameter(placeholder: Token, spreads: bool) -> Slot:
    name = placeholder.text[1:]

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


def _may_fuse(left: Part, right: Part) -> bool:
    """A literal may end or start with anything, and so may a value where a driver writes it into the text."""
    end, start = left[-1] if isinstance(left, str) else "", right[0] if isinstance(right, str) else ""
    return _STANDS_APART.isdisjoint((end, start)) and end + start not in ('".', "`.")


@dataclass
class Editor:
    """Collects changes by token. Whatever is not changed comes out as it was written."""

    outline: Outline
    slot: Callable[[Token, bool], Slot] = parameter
    """Makes the value of a placeholder, given whether it stands in an IN list."""
    before: dict[int, list[Part]] = field(default_factory=lambda: defaultdict(list))
    after: dict[int, list[Part]] = field(default_factory=lambda: defaultdict(list))
    instead: dict[int, list[Part]] = field(default_factory=dict)
    counted: list[Part] | None = None
    """What follows FROM in the count of a write's rows, when that is not the write's own table and condition."""

    def __post_init__(self) -> None:
        self._lead: list[Part] = []
        self._by_index = {token.index: token for token in self.outline.tokens}
        listed = {
            item[0]
            for position, token in enumerate(self.outline.tokens)
            if token.keyword == "(" and at(self.outline.tokens, position - 1).keyword == "in"
            for item in split(token.inside)
            if len(item) == 1
        }
        for position, token in enumerate(self.outline.tokens):
            if token.kind == "placeholder":
                bare = at(self.outline.tokens, position - 1).keyword == "in"
                value = self.slot(token, bare or token in listed)
                self.instead[token.index] = ["(", value, ")"] if bare else [value]

    def replace(self, tokens: Tokens, parts: Iterable[Part]) -> None:
        self.instead |= {index: [] for index in range(tokens[0].index, tokens[-1].last + 1)}
        self.instead[tokens[0].index] = list(parts)

    def add_ctes(self, ctes: Sequence[Part]) -> None:
        """Puts them first in the statement's outermost WITH list."""
        tokens = self.outline.top
        while tokens[0].keyword == "(" and not any(token.keyword in SET_OPERATORS for token in tokens):
            tokens = tokens[0].inside
        if tokens[0].keyword == "with":
            self.after[tokens[tokens[1].keyword == "recursive"].index] += [" ", *ctes, ", "]
        else:
            self._lead = ["WITH ", *ctes, " "]

    def text(self, tokens: Tokens) -> list[Part]:
        """A run of tokens with the changes made so far.

        Each change is kept apart from its neighbours. Or `from"x"as` could become one word once `x` is renamed, and
        the engine would read another statement than we did.
        """
        parts: list[Part] = []
        follows_change = False
        for run, is_change in self._runs(tokens):
            written = [part for part in run if part != ""]
            if parts and written and (is_change or follows_change) and _may_fuse(parts[-1], written[0]):
                parts.append(" ")
            parts += written
            follows_change = is_change or (follows_change and not written)
        return parts

    def _runs(self, tokens: Tokens) -> Iterator[tuple[Sequence[Part], bool]]:
        """What is to be written, in order, and whether it is a change. A deletion is an empty change."""
        for index in range(tokens[0].index, tokens[-1].last + 1) if tokens else ():
            if token := self._by_index.get(index):
                own: Part = index if token.kind == "string" or not token.text else token.text
                yield [token.gap if token is not tokens[0] else ""], False
                if before := self.before.get(index):
                    yield before, True
                yield self.instead.get(index, [own]), index in self.instead
                if after := self.after.get(index):
                    yield after, True

    def template(self) -> Template:
        outline = self.outline
        changed = outline.tables if outline.joins_targets else [outline.target] if outline.target else []
        targets = tuple(tuple(part.exact for part in use.parts) for use in changed if not use.cte)
        return Template(joined([*self._lead, *self.text(outline.top)]), outline.verb, targets, self._counting())

    def _counting(self) -> Template | None:
        outline, block = self.outline, self.outline.written
        if not block or not outline.verb_token or block.items > 1 or "limit" in block.clauses:
            return None
        ctes = outline.top[: outline.top.index(outline.verb_token)]
        table = block.clauses["" if outline.verb == "update" else "from"]
        counted = self.counted or [*self.text(table), " WHERE ", *self.text(block.clauses["where"])]
        return Template(joined([*self._lead, *self.text(ctes), " SELECT count(*) FROM ", *counted]))
