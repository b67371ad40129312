"""What search knows of one operation or table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Effect = Literal["read", "create", "update", "delete"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    key: str
    """What a hit is reported as, and what other entries of the same source refer to it by."""
    name: str
    locator: str = ""
    summary: str = ""
    description: str = ""
    groups: Sequence[str] = ()
    inputs: Sequence[str] = ()
    """Names of arguments, or of columns."""
    outputs: Sequence[str] = ()
    """Names of the reply's members."""
    notes: str = ""
    """What is said about its inputs, and the values that they take."""
    effect: Effect | None = None
    """What it does, as far as its kind tells. None for a table."""
    secondary: bool = False
    """Seldom what a task wants: it is deprecated, say."""
    suppliers: Sequence[str] = ()
    """Keys of the operations that give an id which this one requires, best first."""
    neighbours: Sequence[str] = ()
    """Keys of the tables one foreign key away."""
