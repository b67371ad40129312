"""Masks, row rules and hidden tables, held under any statement that the guard admits.

`restrictions` says what a grant withholds. `reads` swaps each governed table for a sub-select that shows only the rest,
`writes` hems in the table that is written, and `detours` refuses the ways round both.
"""

from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.scope import Purpose, Scope, misfit

__all__ = ["Purpose", "Restrictions", "Scope", "misfit"]
