"""What differs between engines when a table is replaced by the part of it that a caller may see."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Fence:
    """How to keep a caller's expressions away from hidden rows.

    A planner is free to test the caller's condition before the rule. If that condition can fail, the error gives
    a hidden row away. No planner moves a condition across a LIMIT or an OFFSET, since that would change the result.
    """

    clause: str = ""
    """Ends the sub-select. An engine without one cannot have masks or row rules."""
    column: str = "{}"
    """How a column passes through it."""
    mask: str = "'***'"
    prunes: bool = False
    """Leave out the columns that a statement does not name, because the engine would copy them all."""
    names_by_text: bool = True
    """A result column without an alias is named after its expression, which would show the rule."""
    casts_columns: bool = False
    """A comparison may cast the column to the constant's type, and fail."""
    strict_writes: bool = False
    """In a write, comparing values of different kinds may fail."""
    sort_key: str = "{}::text"
    """Sorts by a column of any type, and tells apart any two values that look different."""
    index_veto: str = ""
    """Keeps the planner off the indexes that it lists."""
    row_id: str = ""
    """Where CASE does not order what a write's condition does, the pseudo-column by which to pick its rows."""
    census_lock: str = ""
    """Makes a count see the rows that an UPDATE sees, where those can be newer than the transaction's snapshot."""


_MYSQL = Fence(
    clause="LIMIT 18446744073709551615",
    prunes=True,
    strict_writes=True,
    sort_key="CAST({} AS BINARY)",
    index_veto=" IGNORE INDEX ({})",
    census_lock=" FOR UPDATE",
)

FENCES = {
    # The planner tries the caller's operators on a plain column's statistics, which sample hidden rows too.
    "postgres": Fence(
        clause="OFFSET 0",
        column="coalesce({0}) AS {0}",
        mask="'***'::text",
        sort_key='{}::text COLLATE "C"',
        names_by_text=False,
    ),
    "mysql": _MYSQL,
    "sqlite": Fence(clause="LIMIT -1 OFFSET 0", prunes=True, sort_key="{0} COLLATE BINARY, typeof({0})"),
    "duckdb": Fence(clause="OFFSET 0", casts_columns=True, row_id="rowid"),
    "": Fence(names_by_text=False),
}
