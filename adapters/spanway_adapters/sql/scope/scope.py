"""Admits a statement under one grant."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from spanway.errors import CallError, ConfigError
from spanway.policy.grants import Claims
from spanway_adapters.sql.guard import Admitted
from spanway_adapters.sql.guard.cache import ShapeCache
from spanway_adapters.sql.guard.outline import Outline, TableUse
from spanway_adapters.sql.guard.template import Template, Values
from spanway_adapters.sql.guard.tokens import Shape, scan
from spanway_adapters.sql.schema import Name, Relation
from spanway_adapters.sql.scope.captures import check_aliases, check_views
from spanway_adapters.sql.scope.constants import Constants
from spanway_adapters.sql.scope.detours import check_cursors, check_detours, check_plan
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.rules import Rule, compile_rule
from spanway_adapters.sql.scope.verify import check_names
from spanway_adapters.sql.scope.visits import SeveralRowsError
from spanway_adapters.sql.scope.writes import govern_write

Purpose = Literal["read", "explain", "write"]

_MOST_TABLES = 256
_CATALOG = re.compile(r"(information_schema|performance_schema|mysql|sys)\.|(\w+\.)?(pg|sqlite|pragma|duckdb)_", re.I)


class Scope:
    """Pure, and good for as long as the schema stays the same. A refusal is a CallError."""

    def __init__(self, restrictions: Restrictions, no_table: Callable[[str], CallError]) -> None:
        self.restrictions, self._no_table = restrictions, no_table
        self._rules: dict[Name, Sequence[Rule]] = {}
        self._templates = ShapeCache[Template]()
        self._fits = False

    def admit(self, sql: str, params: Values, claims: Claims, purpose: Purpose) -> Admitted:
        shape, literals = scan(sql, self.restrictions.guard.grammar)
        return self._template(shape, literals, params, purpose).fill(literals, params, claims)

    def obstacle(self, sql: str, purpose: Purpose) -> CallError | None:
        """The refusal that a statement meets with any parameters and claims."""
        shape, literals = scan(sql, self.restrictions.guard.grammar)
        try:
            self._template(shape, literals, {}, purpose)
        except SeveralRowsError as error:
            # The right values may make it a write to one row.
            return None if self.restrictions.guard.outline(sql).placeholders else error
        except CallError as error:
            return error
        return None

    def _template(self, shape: Shape, literals: Mapping[int, str], params: Values, purpose: Purpose) -> Template:
        key = (shape, purpose, Constants.of(params, literals, with_forms=self.restrictions.fence.rounds_keys))
        return self._templates.get(key, len(shape) + len(params), lambda: self._governed(*key))

    def _governed(self, shape: Shape, purpose: Purpose, constants: Constants) -> Template:
        self._check_fit()
        outline, functions = self.restrictions.guard.examine(shape, writing=purpose == "write")
        if len(outline.tables) > _MOST_TABLES:
            raise CallError("too_large", f"A statement may name tables up to {_MOST_TABLES} times.", "Split it up.")
        check_detours(outline, functions, self.restrictions)
        self._tell_tables_from_ctes(outline)
        relations = {use: self._relation(use) for use in outline.tables if not use.cte}
        rewrite = Rewrite(outline, relations, self.restrictions, self.rules, constants)
        if self.restrictions.guard.grammar.dialect == "sqlite":
            check_aliases(outline, constants.truths)
            check_views(rewrite.replaced.values(), self.restrictions.lineage)
            check_cursors(relations.values(), functions, self.restrictions, self.rules)
        if purpose == "explain":
            check_plan(relations.values(), functions, self.restrictions)
        rewrite.govern_reads()
        return govern_write(rewrite, outline.target) if outline.target else rewrite.template()

    def _tell_tables_from_ctes(self, outline: Outline) -> None:
        """Where MySQL minds the letter case of a table's name, it minds that of a CTE too."""
        restrictions = self.restrictions
        if restrictions.guard.grammar.name == "mysql" and restrictions.schema.case_sensitive:
            for use in outline.tables:
                if use.cte and use.cte.exact != use.parts[0].exact and restrictions.find(use.parts):
                    use.cte = None

    def _relation(self, use: TableUse) -> Relation:
        if relation := self.restrictions.find(use.parts):
            return relation
        error = self._no_table(name := ".".join(use.names))
        if _CATALOG.match(name):
            raise CallError(error.code, error.message, "The policy closes the catalogs. Use describe_table.")
        raise error

    def _check_fit(self) -> None:
        """A mask that lost its column to a rename would otherwise leave the new name open."""
        if not self._fits:
            try:
                check_names(
                    self.restrictions.grant.mask.columns, dict(self.restrictions.grant.row_rules), self.restrictions
                )
            except ConfigError:
                raise misfit() from None
            self._fits = True

    def rules(self, relation: Relation) -> Sequence[Rule]:
        if relation.key not in self._rules:
            try:
                texts = self.restrictions.on(relation).rules
                self._rules[relation.key] = [compile_rule(text, relation, self.restrictions) for text in texts]
            except CallError:
                raise misfit() from None
        return self._rules[relation.key]


def misfit() -> CallError:
    return CallError(
        "denied", "The policy no longer fits the database.", "The operator can see why with spanway check."
    )
