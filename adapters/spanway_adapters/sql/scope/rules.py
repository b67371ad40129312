"""Turns a row rule into SQL that means the same wherever it is put, with the caller's claims as bound values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spanway.errors import CallError, did_you_mean
from spanway_adapters.sql.guard.grammars import Grammar, words
from spanway_adapters.sql.guard.outline import Outline, TableUse, Tokens
from spanway_adapters.sql.guard.routines import Reach, Use
from spanway_adapters.sql.guard.template import Editor, Part
from spanway_adapters.sql.guard.tokens import at, scan, walk
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.scope.bindings import Bindings
from spanway_adapters.sql.scope.captures import check_views
from spanway_adapters.sql.scope.claims import claim_slot
from spanway_adapters.sql.scope.hazards import may_fail
from spanway_adapters.sql.scope.inference import Inference
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.needs import Needs
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.terms import terms


@dataclass(frozen=True)
class Rule:
    parts: tuple[Part, ...]
    """In brackets."""
    outline: Outline
    reads: Mapping[TableUse, Relation]
    """The tables of its sub-selects, which it sees in full."""
    functions: Sequence[Use]
    may_drift: bool
    """A change of schema could give a name in it another meaning."""
    may_fail: bool
    """On a row, with an error that could quote it."""

    @property
    def condition(self) -> Tokens:
        return self.outline.top[3:]

    @property
    def own_function(self) -> Use | None:
        """One of the user's that it calls, which may read any table."""
        return next((each for each in self.functions if not each.builtin and each.reach is not Reach.PURE), None)

    def may_tell_apart(self, column: Column) -> bool:
        """Whether it may judge two equal values of a column differently, as `code in (10, 20)` reads a text's digits.

        It may wherever it names the column, except in `text = :claim`.
        """
        parts = terms(self.condition, words("and or"))
        others = [term for term in parts if column.kind != "text" or not _equals_claim(term)]
        return any(loosely(token.name) == loosely(column.name) for term in others for token in walk(term))

    def qualifies_by(self, name: str) -> bool:
        tokens = self.outline.tokens
        return any(
            token.name.casefold() == name.casefold() and at(tokens, position + 1).keyword == "."
            for position, token in enumerate(tokens)
        )


def compile_rule(rule: str, relation: Relation, restrictions: Restrictions) -> Rule:
    """Raises a CallError that is meant for the operator."""
    shape, literals = scan(f"select 1 where {rule}", restrictions.guard.grammar)
    outline, functions = restrictions.guard.examine(shape, writing=False)
    condition = outline.top[3:]
    if not condition or outline.blocks[-1].clauses.get("where") != condition:
        raise CallError("invalid_arguments", "It is not one condition.", "Write only what would follow WHERE.")
    reads = {use: _relation(use, restrictions) for use in outline.tables if not use.cte}
    names, dialect = restrictions.names, restrictions.guard.grammar.dialect
    bindings = Bindings(outline, relation, reads, names)
    _check_bindings(bindings)
    own_functions = {each.labels[0].lower() for each in functions if not each.builtin}
    inference = Inference(outline, literals, bindings.columns, dialect)
    inference.condition(condition, affirmed=True)
    needs = Needs(outline.tokens, inference.places, own_functions, dialect)
    editor = Editor(outline, lambda claim, spreads: claim_slot(claim.text[1:], needs.of(claim), spreads, relation))
    if dialect == "sqlite":
        _pin_for_sqlite(editor, restrictions.guard.grammar)
        check_views(reads.values(), restrictions.lineage)
    for token, use in bindings.ambiguous():
        editor.before[token.index].append(f"{restrictions.guard.grammar.quoted(use.handle.exact)}.")
    for use, read in reads.items():
        editor.replace(use.parts, [names.qualified(read)])
    parts = [literals[part] if isinstance(part, int) else part for part in editor.text(condition)]
    fails = (
        may_fail(outline, [relation, *reads.values()], functions, dialect)
        or (inference.converts and dialect == "duckdb")
        or any(each.kind == "view" for each in reads.values())
    )
    return Rule(("(", *parts, ")"), outline, reads, functions, bindings.may_drift(), fails)


def _check_bindings(bindings: Bindings) -> None:
    """After a rename, either of these would still run and hold for more rows."""
    if any(token.keyword == "natural" for token in bindings.outline.tokens):
        raise CallError("invalid_arguments", "A NATURAL JOIN changes with the schema.", "Write USING or ON.")
    if stray := next((each for each in bindings.strays() if each.is_alone), None):
        message = f'A sub-select has no column "{stray.name}", and would take that of {stray.table.label}.'
        hint = "If it was renamed, use the new name. If the outer one is meant, put its table's name before it."
        raise CallError("invalid_arguments", message, hint)


def _equals_claim(term: Tokens) -> bool:
    return len(term) == 3 and bool(term[0].name) and term[1].keyword == "=" and term[2].kind == "placeholder"


def _pin_for_sqlite(editor: Editor, grammar: Grammar) -> None:
    """SQLite takes a misspelt "name" for a string, and TRUE for a caller's column if there is one of that name."""
    tokens = editor.outline.tokens
    for position, token in enumerate(tokens):
        if token.kind == "quoted":
            editor.replace([token], [grammar.quoted(token.spelling)])
        elif token.keyword in ("true", "false"):
            before = [at(tokens, position - back).keyword for back in (2, 1)]
            if before[1] == "is" or before in (["is", "not"], ["distinct", "from"]):
                message = f"On SQLite a caller could redefine the {token.text} after IS."
                raise CallError("invalid_arguments", message, "Write 1 or 0 there.")
            editor.replace([token], ["1" if token.keyword == "true" else "0"])


def _relation(use: TableUse, restrictions: Restrictions) -> Relation:
    if relation := next(restrictions.names.candidates(use.parts), None):
        return relation
    name = ".".join(use.names)
    hint = did_you_mean(name, (each.label for each in restrictions.schema.listed))
    raise CallError("invalid_arguments", f'It reads "{name}", and there is no such table.', hint)
