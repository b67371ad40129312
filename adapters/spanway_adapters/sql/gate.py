"""The choke point: every statement that touches data is admitted here, whoever wrote it."""

from dataclasses import dataclass
from typing import Literal

from spanway.adapter import CallError, Claims
from spanway_adapters.sql.dialects.base import Dialect
from spanway_adapters.sql.guard import Admitted, Guard
from spanway_adapters.sql.sight import Sight
from spanway_adapters.sql.statement import Statement, Values

Author = Literal["caller", "spanway", "trusted"]
"""Who wrote the text: a model or a named query, a table tool, or a named query that is exempt from the policy."""


@dataclass(frozen=True, slots=True)
class Write:
    statement: Statement
    counting: Statement | None = None
    """A read that counts the rows which it would change."""


class Gate:
    """For one schema and one grant. A refusal is a CallError."""

    def __init__(self, dialect: Dialect, guard: Guard, sight: Sight) -> None:
        self.dialect = dialect
        self.sight = sight
        self._guard = guard

    def read(self, sql: str, values: Values, claims: Claims, author: Author = "caller") -> Statement:
        if self._unguarded(author):
            return Statement.own(sql, values)
        return self._governed(self._guard.read(sql, values), author)

    def explain(self, sql: str, values: Values, claims: Claims) -> Statement:
        return self.read(sql, values, claims).after(self.dialect.explain)

    def write(self, sql: str, values: Values, claims: Claims, author: Author = "caller") -> Write:
        if self._unguarded(author):
            return Write(Statement.own(sql, values))
        admitted = self._guard.write(sql, values)
        statement = self._governed(admitted, author)
        self._check_target(admitted)
        return Write(statement, self._governed(admitted.counting, author) if admitted.counting else None)

    def _unguarded(self, author: Author) -> bool:
        """The guard knows only the standard's grammar of other engines, and SQLAlchemy writes their own."""
        return author == "spanway" and not self.dialect.read_only_session

    def _governed(self, admitted: Admitted, author: Author) -> Statement:
        if self.sight.restricted and author != "trusted":
            for parts in admitted.tables:
                relation = self.sight.require(".".join(parts[-2:]))
                if relation.kind != "table":
                    raise CallError("denied", f"{relation.label} may reach tables that the policy hides.")
        return Statement(admitted.pieces, admitted.names, admitted.values)

    def _check_target(self, admitted: Admitted) -> None:
        target = admitted.target and self.sight.find(".".join(admitted.target[-2:]))
        if target and not target.transactional:
            raise CallError(
                "denied",
                f"{target.label} is stored without transactions, so a write to it could not be rolled back.",
                "The operator can move it to InnoDB.",
            )
