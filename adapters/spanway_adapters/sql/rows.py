"""Rows gathered one at a time from a driver, within bounds."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# JSON up to this size reaches the core whole, which can then mask its members and cut it by structure.
_WHOLE_CELL = 1_000_000
_LONGEST_CELL = 2**30
_SIZED = frozenset((bytes, str, list, dict))
TOO_LARGE = "(too large to show)"


@dataclass(frozen=True, slots=True)
class Bounds:
    rows: int = sys.maxsize
    bytes: int = sys.maxsize
    """Reading stops after the row that passes this."""
    clipped_at_source: bool = False
    """The engine itself is to cut long values, which takes a query around the statement."""

    @property
    def cell(self) -> int:
        """Twice `bytes` at least, because binary may arrive in hexadecimal."""
        return min(max(2 * self.bytes + 2, _WHOLE_CELL), _LONGEST_CELL)

    @property
    def huge(self) -> int:
        """The size from which a value is better not fetched at all."""
        return sys.maxsize if self.clipped_at_source else 4 * self.cell


class HugeValueError(Exception):
    """The driver would hold several copies of a huge value, so the read is to be made with `clipped_at_source`."""


UNBOUNDED = Bounds()


class Reader(NamedTuple):
    """Turns a column's cells into JSON values."""

    read: Callable[[Any], Any]
    divisible: bool = False
    """The start of a cell makes sense without the rest."""


@dataclass(frozen=True, slots=True)
class Rows:
    columns: Sequence[str] = ()
    rows: Sequence[list[Any]] = ()
    cells: Sequence[Sequence[Any]] = ()
    """The same rows as the driver gave them."""
    more: bool = False
    """Further rows were left unread."""
    clipped: bool = False
    """The end of some value was dropped."""
    affected: int = 0


class Collector:
    __slots__ = ("_bounds", "_bytes", "_cells", "_clipped", "surplus")

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._cells: list[Sequence[Any]] = []
        self._clipped: list[tuple[int, int]] = []
        self._bytes = 0
        self.surplus = 0
        """How many rows were offered past the bounds."""

    @property
    def full(self) -> bool:
        return len(self._cells) >= self._bounds.rows or self._bytes > self._bounds.bytes

    def add(self, cells: Sequence[Any]) -> bool:
        """Keep a row, and say whether it was within the bounds."""
        if self.full:
            self.surplus += 1
            return False
        size = sum([len(cell) + 1 if type(cell) in _SIZED else 2 for cell in cells])
        self._bytes += size
        if size > _WHOLE_CELL:
            cells = [self._clip(cell, column) for column, cell in enumerate(cells)]
        self._cells.append(cells)
        return True

    def _clip(self, cell: Any, column: int) -> Any:
        if not isinstance(cell, bytes | str) or len(cell) <= self._bounds.cell:
            return cell
        self._clipped.append((len(self._cells), column))
        return cell[: self._bounds.cell]

    def finish(self, columns: Sequence[str], readers: Sequence[Reader], affected: int = 0) -> Rows:
        reads = [reader.read for reader in readers]
        rows = [
            [None if cell is None else read(cell) for read, cell in zip(reads, cells, strict=True)]
            for cells in self._readable(readers)
        ]
        for row, column in self._clipped:
            if not readers[column].divisible:
                rows[row][column] = TOO_LARGE
        return Rows(columns, rows, self._cells, self.surplus > 0, bool(self._clipped), affected)

    def _readable(self, readers: Sequence[Reader]) -> Sequence[Sequence[Any]]:
        for row, column in self._clipped:
            if not readers[column].divisible:
                self._cells[row] = [None if at == column else cell for at, cell in enumerate(self._cells[row])]
        return self._cells
