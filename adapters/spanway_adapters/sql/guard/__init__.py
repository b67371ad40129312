"""The guard: one statement, which does no more than read, or make one write that is bounded by a condition.

    tokens -> reader -> effects, routines -> parser -> template

`grammars` and `vocabulary` hold what differs between engines.
"""

from spanway_adapters.sql.guard.guard import Guard
from spanway_adapters.sql.guard.routines import routines_query
from spanway_adapters.sql.guard.template import Admitted

__all__ = ["Admitted", "Guard", "routines_query"]
