"""`insert_<table>`, `update_<table>` and `delete_<table>`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from spanway.adapter import Arguments, CallError, Claims, Schema
from spanway_adapters.sql.gate import Gate, Write
from spanway_adapters.sql.tools import composing
from spanway_adapters.sql.tools.base import SqlPlan, StatementTool, arguments_of
from spanway_adapters.sql.tools.filters import Binder, Test
from spanway_adapters.sql.tools.table import WHERE, TableTool
from spanway_adapters.sql.transaction import check_affected

Row = Mapping[str, Any]
_VALUES_IN_A_STATEMENT = 900  # Below the lowest limit of any engine.


class _WriteTable(TableTool[SqlPlan], StatementTool):
    writes = True

    def _admitted(self, sql: composing.Sql, binder: Binder, gate: Gate, claims: Claims) -> Write:
        return gate.write(sql.text, {**sql.constants, **binder.values}, claims, "spanway")

    def _condition(self, arguments: Arguments, binder: Binder) -> tuple[Test, ...]:
        if not (tests := binder.tests(arguments["where"])):
            raise CallError("denied", f"This would {self.verb} every row.", "Say which rows in where.")
        return tests


class InsertRows(_WriteTable):
    verb = "insert"
    effect = "create"
    _title = "Insert into {}"
    _summary = "Insert rows into {}, all or none"
    idempotent = False

    def input_schema(self) -> Schema:
        rows = {"type": "array", "items": {"type": "object"}, "minItems": 1, "description": '[{"column": value}]'}
        return arguments_of({"rows": rows}, "rows")

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> SqlPlan:
        rows = arguments["rows"]
        check_affected(len(rows), gate.sight.grant.limits)
        batches = _batches(rows, several=gate.dialect.compiler.supports_multivalues_insert)
        return SqlPlan.of_writes([self._insert(batch, gate, claims) for batch in batches], len(rows))

    def _insert(self, rows: Sequence[Row], gate: Gate, claims: Claims) -> Write:
        binder = self.binder(gate)
        [columns] = {binder.assigned(row) for row in rows}
        sql = composing.insert(gate.dialect.compiler, self.relation.key, columns, len(rows))
        return self._admitted(sql, binder, gate, claims)


def _batches(rows: Sequence[Row], *, several: bool) -> Iterator[Sequence[Row]]:
    """Runs of rows with the same columns, so that a column which a row leaves out gets its default."""
    for columns, alike in groupby(rows, frozenset):
        run, size = list(alike), max(_VALUES_IN_A_STATEMENT // len(columns), 1) if several and columns else 1
        yield from (run[start : start + size] for start in range(0, len(run), size))


class UpdateRows(_WriteTable):
    verb = effect = "update"
    _title = "Update {}"
    _summary = "Change the rows of {} that match"
    destructive = True

    def input_schema(self) -> Schema:
        changes = {"type": "object", "description": '{"column": new value}'}
        return arguments_of({"where": WHERE, "set": changes}, "where", "set")

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> SqlPlan:
        binder = self.binder(gate)
        if not (columns := binder.assigned(arguments["set"])):
            raise CallError("invalid_arguments", "set is empty.", "Give at least one column a new value.")
        sql = composing.update(gate.dialect.compiler, self.relation.key, columns, self._condition(arguments, binder))
        return SqlPlan.of_writes([self._admitted(sql, binder, gate, claims)])


class DeleteRows(_WriteTable):
    verb = effect = "delete"
    _title = "Delete from {}"
    _summary = "Delete the rows of {} that match"
    destructive = True

    def input_schema(self) -> Schema:
        return arguments_of({"where": WHERE}, "where")

    def draft(self, arguments: Arguments, gate: Gate, claims: Claims) -> SqlPlan:
        binder = self.binder(gate)
        sql = composing.delete(gate.dialect.compiler, self.relation.key, self._condition(arguments, binder))
        return SqlPlan.of_writes([self._admitted(sql, binder, gate, claims)])
