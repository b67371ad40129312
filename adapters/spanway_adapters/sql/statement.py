"""SQL on its way to a driver: text and values, kept apart."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, Self

from spanway_adapters.sql.schema import Schema

Values = Mapping[str, Any]
"""JSON values, and bytes."""

CLAIM = "claim."
"""Starts the name of a claim's value. No placeholder can be written so, and so no parameter can stand in for one."""

_QUOTED_OR_PLACEHOLDER = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\[(?:[^]]|]])*]|::|:([a-z]\w*)""")


@dataclass(frozen=True, slots=True)
class Confinement:
    """Marks a write whose errors could tell of data that the policy withholds."""

    table: str
    census: "Statement | None"
    """Under a row rule, counts the rows of the table that meet it."""
    inserts: bool
    is_ruled: bool = False
    tallies: tuple["Statement", ...] = ()
    """Further counts that must grow by just the rows inserted, as that of the parents at which no row points."""


@dataclass(frozen=True, slots=True)
class Premise:
    """The schema that a statement was judged by, and what it takes to judge it by another."""

    schema: Schema
    sql: str
    values: Values
    claims: Values
    part: Literal["read", "write", "count"]
    """A count is that of the rows which `sql` would change."""


@dataclass(frozen=True, slots=True)
class Statement:
    pieces: tuple[str, ...]
    """The text around the placeholders, so one more than there are names."""
    names: tuple[str, ...] = ()
    values: Values = field(default_factory=dict)
    masked: tuple[str, ...] = ()
    """The masked columns that it reads, as `table.column`."""
    confinement: Confinement | None = None
    assumes: Premise | None = field(default=None, compare=False)
    """Given if a change of schema could make it reach what the policy withholds."""
    governed: bool = False
    """Its caller is under a policy that withholds something."""
    exempt: bool = False
    """It runs without that policy, so its errors could quote anything."""
    touches_hidden: bool = False
    """An error about a value could quote a withheld one."""
    through_view: bool = False
    """It writes to a view."""

    @classmethod
    def own(cls, sql: str, values: Values | None = None) -> Self:
        """For SQL that Spanway wrote. A caller's is split by the guard, which knows each engine's quoting."""
        return cls(*_split(sql), values or {})

    @property
    def text(self) -> str:
        return self.joined(f":{name}" for name in self.names)

    def joined(self, marks: Iterable[str]) -> str:
        """The text with a mark in the place of each placeholder."""
        if not self.names:
            return self.pieces[0]
        return self.pieces[0] + "".join([mark + piece for mark, piece in zip(marks, self.pieces[1:], strict=True)])

    def within(self, before: str, after: str) -> "Statement":
        *pieces, last = self.after(f"{before}\n").pieces
        return Statement((*pieces, f"{last}\n{after}"), self.names, self.values, governed=self.governed)

    def after(self, prefix: str) -> "Statement":
        return Statement((prefix + self.pieces[0], *self.pieces[1:]), self.names, self.values, governed=self.governed)


@lru_cache(maxsize=256)
def _split(sql: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    found = [match for match in _QUOTED_OR_PLACEHOLDER.finditer(sql) if match[1]]
    starts, ends = [0, *(match.end() for match in found)], [*(match.start() for match in found), len(sql)]
    return tuple(sql[start:end] for start, end in zip(starts, ends, strict=True)), tuple(match[1] for match in found)
