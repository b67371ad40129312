"""What differs between engines when a table is replaced by the part of it that a caller may see."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Fence:
    """How to keep a caller's expressions away from hidden rows, and the planner away from their statistics.

    A planner is free to test the caller's condition before the rule. If that condition can fail, the error gives
    a hidden row away. No planner moves a condition across a LIMIT or an OFFSET, since that would change the result.
    """

    clause: str = ""
    """Ends the sub-select. An engine without one cannot have masks or row rules."""
    blind: str = ""
    """Gives the sub-select's rows a fixed estimate, so that the plan around it is the same whatever is hidden.

    A plan shows in the order of rows and in which error comes first. So `rows` get a branch that looks huge and is
    empty, and a limit that drops no row cuts the estimate of both to a constant. `rows` end in a column of ones,
    `spanway_row`, and `nulls` are as many as their columns.
    """
    hoists: bool = False
    """The sub-select must become a CTE of the whole statement, or its cost would sway the plan."""
    streams: bool = False
    """A SELECT from one table that does not group has only one plan, so it needs no blind."""
    column: str = "{}"
    """How a column passes through it."""
    mask: str = "'***'"
    names_by_text: bool = True
    """A result column without an alias is named after its expression, which would show the rule."""
    casts_columns: bool = False
    """A comparison may cast the column to the constant's type, and fail."""
    strict_writes: bool = False
    """In a write, comparing values of different kinds may fail."""
    strict_texts: bool = False
    """Comparing a text with a constant of another kind, may fail on a row: by a cast, or as MySQL's 0xff does."""
    infers_types: bool = False
    """A text parameter gets its type from its first use, so another use may convert it, or a column, on a row."""
    rounds_keys: bool = False
    """An index lookup fits a value to its column, and so can find other rows than a scan."""
    swaps_equals: bool = False
    """Given `a = b`, the planner may test the rule on b, even where the rule tells apart what = does not."""
    defers_rules: bool = False
    """The planner tests a hidden row against the caller's constants, and leaves a rule's sub-select or function for
    later. In between, the statement can fail by being too wide to sort."""
    confuses_aliases: bool = False
    """Over a sub-select that the planner merges, `SELECT a AS b ... ORDER BY t.b` sorts by a, and two
    results that are one masked column get one name."""
    folds_masks: bool = False
    """A constant in a sub-select that the planner merges can keep its value where an outer join finds no row."""
    loses_arguments: bool = False
    """JSON_TABLE cannot read a column of a sub-select that the planner merges."""
    exact_types: str = "(?!)"
    """Those whose equal values look alike and whose sums are exact, so that the order of reading them cannot show."""
    sort_key: str = "encode({0}::text)"
    """Sorts by a column of any type, and tells apart any two values that look different."""
    shuffle: str = ""
    """Sorts rows that are all alike. Unsorted, they would come in batches whose sizes tell how many were dropped."""
    insertion_order: str = ""
    """The pseudo-column that orders the rows of a table without a key."""
    index_veto: str = ""
    """Keeps the planner off the indexes that it lists."""
    row_id: str = ""
    """Where CASE does not order what a write's condition does, the pseudo-column by which to pick its rows."""
    reads_own_changes: bool = False
    """A write's sub-select can see the rows that the write has changed so far."""
    chains_assignments: bool = False
    """An assignment sees what an earlier one has set, unless a sub-select leads to a plan that buffers the rows."""
    moves_rows: bool = False
    """An updated row is stored anew, so a cascade leaves the rows of an open table in the order of its visits."""
    long_numbers: bool = False
    """A number can have so many digits that a product or a quotient takes seconds."""
    exact_key: str = "{}"
    """Makes a key's column equal only to the very same value."""
    last_of_all: str = ""
    """Holds a write's condition back until all tables are joined, where it might be tried on those of the rule."""
    census_lock: str = ""
    """Where a count before an UPDATE locks its rows, makes that lock exclusive, so that two writes cannot deadlock."""
    write_queue: Literal["", "caller", "database"] = ""
    """Whose writes must run one at a time."""


_POSTGRESQL = Fence(
    clause="OFFSET 0",
    # All rows tie, so all come. With this estimate joins are hashed, and so is NOT IN, which must seem to fit memory.
    blind=(
        "(SELECT {outputs} FROM ({rows} UNION ALL (SELECT {nulls} FROM generate_series(1, 1000000) LIMIT (SELECT 0)))"
        " AS padded ORDER BY 1 = 1 FETCH FIRST 100000 ROWS WITH TIES)"
    ),
    hoists=True,
    streams=True,
    # The planner tries the caller's operators on a plain column's statistics, which sample hidden rows too.
    column="coalesce({0}) AS {0}",
    mask="'***'::text",
    names_by_text=False,
    strict_texts=True,
    infers_types=True,
    exact_types=r"smallint|integer|bigint|numeric\(.*\)|boolean|uuid|date|timestamp\b.* zone|text|character varying.*",
    sort_key='{0}::text COLLATE "C"',
    moves_rows=True,
    long_numbers=True,
)

_NO_ROWS = "JSON_TABLE('[]', '$[*]' COLUMNS (n FOR ORDINALITY))"
# A UNION would lose the table's keys, which GROUP BY relies on. The + 0 keeps the condition off an index.
_BESIDE_ONE = "AS one LEFT JOIN {rows} AS sorted ON TRUE WHERE spanway_row <=> spanway_one + 0"

_MYSQL = Fence(
    clause="LIMIT 18446744073709551615",
    # _NO_ROWS counts as two rows, so the product is 2 ** 36. The last condition brings the capped estimate down to 10.
    blind=(
        f"(SELECT {{outputs}} FROM (WITH n1 AS (SELECT 1 FROM {_NO_ROWS} AS j),"
        " n2 AS (SELECT 1 FROM n1 a, n1 b, n1 c LIMIT 8), n3 AS (SELECT 1 FROM n2 a, n2 b, n2 c, n2 d LIMIT 4096)"
        " SELECT /*+ NO_BNL(sorted) */ sorted.* FROM (SELECT 1 AS spanway_one UNION ALL SELECT 1 FROM n3 a, n3 b, n3 c)"
        f" {_BESIDE_ONE} LIMIT 4294967295) AS capped WHERE spanway_row = 1)"
    ),
    strict_writes=True,
    strict_texts=True,
    rounds_keys=True,
    swaps_equals=True,
    confuses_aliases=True,
    folds_masks=True,
    loses_arguments=True,
    exact_types=r"((tiny|small|medium|big)?int|decimal|date|datetime)\b.*",
    sort_key="CAST({0} AS BINARY), SHA2(CAST({0} AS BINARY), 256)",  # A sort looks only at the start of a value.
    index_veto=" IGNORE INDEX ({})",
    reads_own_changes=True,
    chains_assignments=True,
    last_of_all=" AND RAND(0) < 2",  # Without a seed it would step the session's generator, which a caller can read.
    census_lock=" FOR UPDATE",
    write_queue="caller",  # One write locks the hidden rows that it scans, and another could find out which.
)

_MARIADB = replace(
    _MYSQL,
    # _NO_ROWS counts as 40 rows. All rows from the thousandth on tie, so all come.
    blind=(
        f"(SELECT {{outputs}} FROM (SELECT 1 AS spanway_one UNION ALL SELECT 1 FROM {_NO_ROWS} a, {_NO_ROWS} b)"
        f" {_BESIDE_ONE} ORDER BY LEAST(ROWNUM(), 1000) FETCH FIRST 1000 ROWS WITH TIES)"
    ),
    defers_rules=True,
    confuses_aliases=False,
    loses_arguments=False,
)

_SQLITE = Fence(
    clause="LIMIT -1 OFFSET 0",
    # A recursion counts as 2 ** 32 rows, which is also the most that any SELECT counts as.
    blind=(
        "(WITH RECURSIVE n1 (n) AS (SELECT 1 WHERE 0 UNION ALL SELECT n FROM n1)"
        " SELECT {outputs} FROM (SELECT * FROM {rows} UNION ALL SELECT {nulls} FROM n1) LIMIT -1 OFFSET 0)"
    ),
    streams=True,
    swaps_equals=True,
    sort_key="{0} COLLATE BINARY, typeof({0})",
    insertion_order="rowid",
    reads_own_changes=True,
    exact_key="{} COLLATE BINARY",
)

_DUCKDB = Fence(
    clause="OFFSET 0",
    blind=(
        "(SELECT {outputs} FROM (FROM ({rows} UNION ALL (SELECT {nulls} FROM range(10000000000) LIMIT (SELECT 0)))"
        " LIMIT 10000000000))"
    ),
    # The planner follows a column's count of distinct values, hidden ones too, through any other expression.
    column="unnest([{0}]) AS {0}",
    casts_columns=True,
    shuffle="random()",
    insertion_order="rowid",
    row_id="rowid",
    write_queue="database",  # Updates of two columns of a row do not conflict, and together can break a rule.
)

FENCES = {
    "postgresql": _POSTGRESQL,
    "mysql": _MYSQL,
    "mariadb": _MARIADB,
    "sqlite": _SQLITE,
    "duckdb": _DUCKDB,
    "generic": Fence(names_by_text=False),
}
