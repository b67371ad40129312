"""Refuses the ways to governed data that do not pass through a table's name: functions, variables and types."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline
from spanway_adapters.sql.guard.routines import Reach, Use
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.casts import check_types
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.rules import Rule

_TAKE_A_CURSOR = words("bm25 highlight matchinfo offsets snippet")


def check_detours(outline: Outline, functions: Iterable[Use], restrictions: Restrictions) -> None:
    dialect = restrictions.guard.grammar.dialect
    for function in functions:
        if not restrictions.admits(function):
            message = f"{function} could show data that the policy withholds."
            hint = "Do without it, or ask the operator to list it under trusted."
            if dialect == "postgres" and function.labels[0] in {each.name for each in outline.possible_calls}:
                hint += " If you meant a column, write its name without the table's."
            raise CallError("denied", message, hint)
    if outline.reports:
        message = f"{outline.reports[0].keyword.upper()} cannot start a query under this policy."
        raise CallError("denied", message, "Write a SELECT, or use describe_table.")
    if dialect == "mysql" and any(token.keyword == "@@" for token in outline.tokens):
        raise CallError("denied", "The policy closes the server's variables.")
    if ("rows", "examined") in pairwise(token.keyword for token in outline.tokens):
        raise CallError("denied", "ROWS EXAMINED counts hidden rows too.", "Use LIMIT alone.")
    if name := restrictions.table_called(outline):
        hint = "Name a table without brackets, or ask the operator to list it under trusted."
        raise CallError("denied", f"Under this policy {name}() cannot stand for a table.", hint)
    if dialect == "postgres":
        check_types(outline, restrictions)


def check_cursors(
    relations: Iterable[Relation],
    functions: Iterable[Use],
    restrictions: Restrictions,
    rules: Callable[[Relation], Sequence[Rule]],
) -> None:
    """SQLite's full-text functions take a cursor by its number, so they can read any that the statement has open."""
    function = next((each for each in functions if each.labels[0] in _TAKE_A_CURSOR), None)
    for relation in filter(restrictions.on, relations) if function else ():
        read = [relation, *(each for rule in rules(relation) for each in rule.reads.values())]
        read += [source for each in read for source in restrictions.lineage.sources(each)]
        if any(each.kind == "virtual table" or restrictions.lineage.is_opaque(each) for each in read):
            message = f"Under this policy {function} cannot be used in one statement with {relation.label}."
            raise CallError("denied", message, "Leave it out, or search in a query of its own.")


def check_plan(relations: Iterable[Relation], functions: Iterable[Use], restrictions: Restrictions) -> None:
    """A plan has estimates from all rows, and shows what a function or the database's own row security reads."""
    telling = [str(each) for each in functions if not each.builtin and each.reach is not Reach.PURE]
    for relation in relations:
        is_secured = any(each.has_policies for each in (relation, *restrictions.lineage.sources(relation)))
        if restrictions.on(relation) or is_secured or restrictions.lineage.is_opaque(relation):
            telling.append(relation.label)
    if telling:
        message = f"A plan would tell of what the policy withholds of {telling[0]}."
        raise CallError("denied", message, "Run the query itself. describe_table lists the indexes.")
