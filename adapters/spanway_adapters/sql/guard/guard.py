"""Decides whether a statement may be sent."""

from collections.abc import Iterable, Sequence
from typing import Any

from spanway_adapters.sql.guard.cache import ShapeCache
from spanway_adapters.sql.guard.effects import check_clauses, check_verb
from spanway_adapters.sql.guard.grammars import GENERIC, GRAMMARS, OTHER_DIALECTS
from spanway_adapters.sql.guard.outline import Outline
from spanway_adapters.sql.guard.parser import confirm
from spanway_adapters.sql.guard.reader import read
from spanway_adapters.sql.guard.routines import Routines, Use
from spanway_adapters.sql.guard.template import Admitted, Editor, Template, Values
from spanway_adapters.sql.guard.tokens import Shape, scan


class Guard:
    """Pure, and good for as long as the database's functions stay the same. A refusal is a CallError.

    `routines` are the rows of `routines_query(engine)`. `declared` are globs of functions that the operator
    holds to be free of side effects.
    """

    def __init__(self, engine: str, routines: Iterable[Sequence[Any]] = (), declared: Sequence[str] = ()) -> None:
        self.grammar = GRAMMARS.get(engine, GENERIC)
        self._dialect = OTHER_DIALECTS.get(engine, self.grammar.dialect)
        self.routines = Routines(self.grammar, routines, declared)
        self._templates = ShapeCache[Template]()

    def read(self, sql: str, params: Values | None = None) -> Admitted:
        return self._admit(sql, params or {}, writing=False)

    def write(self, sql: str, params: Values | None = None) -> Admitted:
        return self._admit(sql, params or {}, writing=True)

    def outline(self, sql: str) -> Outline:
        """What a statement is made of, without a verdict."""
        return read(scan(sql, self.grammar)[0], self.grammar)

    def examine(self, shape: Shape, writing: bool) -> tuple[Outline, list[Use]]:
        """Every check, on one screen. Returns the statement's parts and the functions that it calls."""
        outline = read(shape, self.grammar)
        check_verb(outline, writing)
        check_clauses(outline, self.grammar)
        functions = self.routines.check(outline)
        if not outline.is_inquiry:
            confirm(outline, self.grammar, self._dialect)
        return outline, functions

    def _admit(self, sql: str, params: Values, writing: bool) -> Admitted:
        shape, literals = scan(sql, self.grammar)
        template = self._templates.get(
            (shape, writing), len(shape), lambda: Editor(self.examine(shape, writing)[0]).template()
        )
        return template.fill(literals, params, {})
