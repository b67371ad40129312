"""The choke point: every statement that touches data is admitted here, whoever wrote it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from spanway.adapter import CallError, Claims
from spanway_adapters.sql.dialects.base import Dialect
from spanway_adapters.sql.guard import Admitted
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope import Purpose, Restrictions, Scope, verify
from spanway_adapters.sql.sight import Sight
from spanway_adapters.sql.statement import Confinement, Premise, Statement, Values

Author = Literal["caller", "spanway", "trusted"]
"""Who wrote the text: a model or a named query, a table tool, or a named query that is exempt from the policy."""


@dataclass(frozen=True, slots=True)
class Write:
    statement: Statement
    counting: Statement | None = None
    """A read that counts the rows which it would change."""


class Gate:
    """For one schema and one grant. A refusal is a CallError."""

    def __init__(self, dialect: Dialect, restrictions: Restrictions) -> None:
        self.dialect = dialect
        self.sight = Sight(restrictions)
        self.restrictions = restrictions
        self._scope = Scope(restrictions, self.sight.no_table)
        self.is_tried = False
        """Whether the database has accepted the `trials`."""

    def trials(self) -> list[Statement]:
        """One for each row rule."""
        rules = [
            (relation, rule) for relation in self.restrictions.stated.ruled for rule in self._scope.rules(relation)
        ]
        return [Statement(verify.trial(relation, rule, self.restrictions).pieces) for relation, rule in rules]

    def read(self, sql: str, values: Values, claims: Claims, author: Author = "caller") -> Statement:
        if self._unguarded(author):
            return Statement.own(sql, values)
        admitted = self._admit(sql, values, claims, author, "read")
        premise = Premise(self.sight.schema, sql, values, claims, "read") if admitted.open_ended else None
        return self._statement(admitted, author, assumes=premise)

    def explain(self, sql: str, values: Values, claims: Claims) -> Statement:
        admitted = self._admit(sql, values, claims, "caller", "explain")
        return self._statement(admitted, "caller").after(self.dialect.explain)

    def write(self, sql: str, values: Values, claims: Claims, author: Author = "caller") -> Write:
        if self._unguarded(author):
            return Write(Statement.own(sql, values))
        admitted = self._admit(sql, values, claims, author, "write")
        targets = [self._checked_target(parts, author) for parts in admitted.targets]
        census = self._statement(admitted.census, author) if admitted.census else None
        tallies, inserts = tuple(Statement((sql,)) for sql in admitted.tallies), admitted.verb == "insert"
        is_ruled = any(each and self.restrictions.on(each).rules for each in targets)
        confinement = Confinement(admitted.confined, census, inserts, is_ruled, tallies) if admitted.confined else None
        premise = Premise(self.sight.schema, sql, values, claims, "write") if admitted.open_ended else None
        statement = self._statement(admitted, author, confinement, premise)
        counting = _count_for(statement, admitted.counting) if admitted.counting else None
        return Write(replace(statement, through_view=any(each and each.kind == "view" for each in targets)), counting)

    def obstacle(self, sql: str, writes: bool) -> CallError | None:
        """Why the policy refuses a named query, whatever its arguments and its caller's claims."""
        return self._scope.obstacle(sql, "write" if writes else "read") if self.sight.restricted else None

    def upholds(self, statement: Statement) -> bool:
        """Whether it would come out of this gate as it came out of an earlier one."""
        if (premise := statement.assumes) is None:
            return True
        request = (premise.sql, premise.values, premise.claims)
        if premise.part == "read":
            return statement == self.read(*request)
        write = self.write(*request)
        return statement == (write.statement if premise.part == "write" else write.counting)

    def _unguarded(self, author: Author) -> bool:
        """The guard knows only the standard's grammar of other engines, and SQLAlchemy writes their own."""
        return author == "spanway" and not self.dialect.read_only_session

    def _admit(self, sql: str, values: Values, claims: Claims, author: Author, purpose: Purpose) -> Admitted:
        if self.sight.restricted and author != "trusted":
            return self._scope.admit(sql, values, claims, purpose)
        guard = self.restrictions.guard
        return guard.write(sql, values) if purpose == "write" else guard.read(sql, values)

    def _checked_target(self, parts: Sequence[str], author: Author) -> Relation | None:
        """To write to a catalog is to change the schema, a grant or a setting, so only the user's own tables pass."""
        name, schema = ".".join(parts), self.sight.schema
        found = self.restrictions.names.look_up(parts) if self.dialect.read_only_session else [self.sight.find(name)]
        target = next(iter(found), None)
        if target is None and author == "trusted":
            return None
        if target is None:
            raise self.sight.no_table(name)
        owners = [schema.relations[parent].kind for parent in target.parents if parent in schema.relations]
        if "virtual table" in owners or (self.dialect.name == "postgresql" and name.startswith("pg_")):
            raise CallError(
                "denied", f"{target.label} may be one of the engine's own tables.", "Write to your own tables."
            )
        if target.kind == "virtual table" and author != "trusted" and not self.restrictions.trusts(target):
            message = f"{target.label} is a virtual table, and an INSERT can be a command to empty one."
            raise CallError("denied", message, "The operator can allow writes by listing it under trusted.")
        if not target.transactional:
            raise CallError(
                "denied",
                f"{target.label} may be stored without transactions, so a write to it could not be rolled back.",
                "The operator can move the tables to InnoDB.",
            )
        return target

    def _statement(
        self, admitted: Admitted, author: Author, confinement: Confinement | None = None, assumes: Premise | None = None
    ) -> Statement:
        governed = self.sight.restricted
        verdict = (admitted.masked, confinement, assumes, governed, governed and author == "trusted")
        return Statement(admitted.pieces, admitted.names, admitted.values, *verdict, admitted.touches_hidden)


def _count_for(write: Statement, count: Admitted) -> Statement:
    """It reads what the write reads, so all that holds for the write's errors and schema holds for it."""
    premise = write.assumes and replace(write.assumes, part="count")
    return replace(write, pieces=count.pieces, names=count.names, values=count.values, assumes=premise)
