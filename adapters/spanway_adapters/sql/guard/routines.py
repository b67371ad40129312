"""Which functions and operators a statement may call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from spanway.errors import CallError, did_you_mean
from spanway_adapters.sql.globs import opens
from spanway_adapters.sql.guard import vocabulary
from spanway_adapters.sql.guard.grammars import Grammar
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import at, lower


class Reach(IntEnum):
    """The most that a function can do."""

    PURE = 0
    READS = 1
    ANYTHING = 2


@dataclass(frozen=True, slots=True)
class Routine:
    """A row of `routines_query`."""

    schema: str
    name: str
    origin: str
    """`builtin`, `extension` or `user`."""
    volatility: str
    """`i`mmutable, `s`table or `v`olatile, as PostgreSQL puts it."""
    in_path: bool
    """Whether its name alone can find it."""
    unary: bool
    """Whether it can be called with one argument."""


_LOOKUPS = ", ".join(sorted(vocabulary.LOOKUP_TYPES))
# pg_proc calls every aggregate immutable, so an aggregate is judged by the functions that it is made of.
_POSTGRESQL = f"""
with routine as (
    select pronamespace as namespace, proname as name, oid, oid as code,
        pronargs - pronargdefaults <= 1 and pronargs > 0 as unary, 'pg_proc'::regclass as class from pg_proc
    union all
    select oprnamespace, oprname, oid, oprcode::oid, false, 'pg_operator'::regclass from pg_operator where oid >= 16384
)
select distinct n.nspname::text, r.name::text,
    case when r.oid < 16384 then 'builtin' when d.objid is not null then 'extension' else 'user' end,
    case when p.provolatile = 'i' and p.proargtypes::oid[]::regtype[] && '{{{_LOOKUPS}}}' then 's'
        when a.aggfnoid is null or r.oid < 16384 then p.provolatile::text else (
        select max(provolatile::text) from pg_proc where oid in (a.aggtransfn, a.aggfinalfn, a.aggcombinefn,
            a.aggmtransfn, a.aggminvtransfn, a.aggmfinalfn)) end,
    n.nspname = any (current_schemas(true)) or n.nspname in (select rolname from pg_roles), r.unary
from routine r
join pg_proc p on p.oid = r.code
join pg_namespace n on n.oid = r.namespace
left join pg_aggregate a on a.aggfnoid = p.oid
left join pg_depend d on d.classid = r.class and d.objid = r.oid and d.deptype = 'e'
where p.prokind <> 'p' and (r.oid >= 16384 or 'internal'::regtype <> all (p.proargtypes::oid[]))
"""
_MYSQL = """
select routine_schema, routine_name, 'user',
    case when sql_data_access in ('NO SQL', 'READS SQL DATA') then 's' else 'v' end,
    coalesce(routine_schema = database(), 0), 0
from information_schema.routines where routine_type = 'FUNCTION'
"""
_DUCKDB = """
select distinct schema_name, function_name, case when internal then 'builtin' else 'user' end,
    case when internal and function_type in ('scalar', 'aggregate', 'window', 'macro')
        and has_side_effects is not true and not starts_with(function_name, '__')
        then case when macro_definition ilike '%select %' then 's' else 'i' end else 'v' end,
    true, false
from duckdb_functions() where function_type <> 'pragma'
"""
_QUERIES = {"postgresql": _POSTGRESQL, "mysql": _MYSQL, "mariadb": _MYSQL, "duckdb": _DUCKDB}
_LISTED = {
    "postgres": (vocabulary.POSTGRESQL_PURE, vocabulary.POSTGRESQL_INSPECTS, vocabulary.POSTGRESQL_UNSAFE),
    "duckdb": (vocabulary.DUCKDB_PURE, vocabulary.DUCKDB_INSPECTS, vocabulary.DUCKDB_UNSAFE),
    "sqlite": (vocabulary.SQLITE_PURE, vocabulary.SQLITE_INSPECTS, frozenset()),
    "mysql": (vocabulary.MYSQL_PURE, vocabulary.MYSQL_INSPECTS, frozenset()),
    "": (vocabulary.STANDARD, frozenset(), frozenset()),
}
_IMPLIED = {
    **dict.fromkeys(("nullif", "case", "distinct", "using", "natural"), "="),
    "in": "= <>",
    "between": "< <= > >=",
    "like": "~~ !~~",
    "ilike": "~~* !~~*",
    "similar": "~ !~",
}
_BY_VOLATILITY = {"i": Reach.PURE, "s": Reach.READS, "v": Reach.ANYTHING}


def routines_query(engine: str) -> str | None:
    """The SQL whose rows tell a Guard of the database's functions; None where there is nothing to ask."""
    return _QUERIES.get(engine)


@dataclass(frozen=True, slots=True)
class Use:
    """A function that a statement may call."""

    labels: tuple[str, ...]
    """Its name, then the same with its schema."""
    reach: Reach
    builtin: bool

    def __str__(self) -> str:
        name = self.labels[0]
        return f"The database's own operator {name}" if _is_operator(name) else f"{name}()"


def _is_operator(name: str) -> bool:
    return not any(map(str.isalnum, name))


class Routines:
    def __init__(self, grammar: Grammar, rows: Iterable[Sequence[Any]], declared: Sequence[str]) -> None:
        self._grammar, self._declared = grammar, declared
        self._builtin: dict[str, Reach] = {}
        self._unary: set[str] = set()
        self._added: dict[str, list[Routine]] = defaultdict(list)
        for routine in (Routine(*row) for row in rows):
            if routine.origin != "builtin":
                self._added[routine.name if grammar.keeps_case else lower(routine.name)].append(routine)
                continue
            name = lower(routine.name)
            self._builtin[name] = max(_BY_VOLATILITY[routine.volatility], self._builtin.get(name, Reach.PURE))
            self._unary.update([name] if routine.unary else [])
        for reach, names in zip(Reach, _LISTED[grammar.dialect], strict=True):
            self._builtin |= dict.fromkeys(names, reach)

    def check(self, outline: Outline) -> list[Use]:
        """Refuses a call that could have a side effect, and returns the others."""
        uses = [use for call in outline.calls for use in self._called(call.parts, call.is_table)]
        for token in outline.possible_calls:
            uses += self._mentioned(token.name, is_syntax=token.keyword in vocabulary.SYNTAX)
        for symbol, schema in dict.fromkeys(_operators(outline.tokens)):
            uses += self._own(symbol, schema)
        for use in uses:
            if use.reach is Reach.ANYTHING and not (use.labels[0] == "nextval" and outline.verb != "select"):
                raise _refusal(use)
        return uses

    def _called(self, parts: Tokens, is_table: bool) -> list[Use]:
        name = parts[-1].name
        # In DuckDB, what stands before the dot may be the first argument.
        schema = parts[-2].name if len(parts) > 1 and self._grammar.dialect != "duckdb" else None
        uses = self._own(name, schema)
        # MySQL stores a view with a stored function's name in backticks, and does not list all of those to us.
        is_stored = self._grammar.dialect == "mysql" and parts[-1].kind == "quoted"
        if name in self._builtin and not is_stored and (schema is None or self._holds_builtins(schema)):
            uses.append(Use((name,), self._builtin_reach(name, is_table), builtin=True))
        label = ".".join(part.spelling for part in parts)
        schema, own = ".".join(part.spelling for part in parts[:-1]), parts[-1].spelling
        if not uses and opens(self._declared, schema, own, at_home=not schema):
            return [Use((own, label) if schema else (own,), Reach.READS, builtin=False)]
        if not uses:
            known = [name for name, reach in self._builtin.items() if reach is Reach.PURE]
            hint = did_you_mean(name, known, "Use another, or ask the operator to list it under safe_functions.")
            raise CallError("denied", f"{label}() is not a function known to be free of side effects.", hint)
        return uses

    def _holds_builtins(self, schema: str) -> bool:
        return self._grammar.dialect == "postgres" and schema in ("pg_catalog", "information_schema")

    def _builtin_reach(self, name: str, is_table: bool) -> Reach:
        if self._grammar.dialect == "duckdb" and name == "histogram":
            return Reach.ANYTHING if is_table else Reach.PURE  # An aggregate, and a macro that reads a named table.
        reach = self._builtin[name]
        return Reach.READS if reach is Reach.ANYTHING and name in self._declared else reach

    def _mentioned(self, name: str, is_syntax: bool) -> list[Use]:
        """A keyword or a type before a bracket, or on PostgreSQL a name after a dot."""
        by_member = self._grammar.calls_without_brackets and not is_syntax
        uses = self._own(name, only_unary=by_member)
        if not is_syntax and name in (self._unary if by_member else self._builtin):
            uses.append(Use((name,), self._builtin[name], builtin=True))
        return uses

    def _own(self, name: str, schema: str | None = None, only_unary: bool = False) -> list[Use]:
        """Every overload that the name could mean, among the functions that did not come with the engine."""
        return [
            self._judged(routine)
            for routine in self._added.get(name, ())
            if (routine.in_path if schema is None else lower(routine.schema) == lower(schema))
            and (routine.unary or not only_unary)
        ]

    def _judged(self, routine: Routine) -> Use:
        labels = (routine.name, f"{routine.schema}.{routine.name}")
        reach = _BY_VOLATILITY[routine.volatility]
        if routine.origin == "user":
            reach = max(reach, Reach.READS)  # Nothing stops an immutable function from reading a table.
        elif routine.name in vocabulary.POSTGRESQL_UNSAFE:
            reach = Reach.ANYTHING
        elif routine.name in vocabulary.POSTGRESQL_PURE_EXTENSIONS:
            reach = Reach.PURE
        elif reach is Reach.READS and _is_operator(routine.name):
            reach = Reach.PURE  # Such as pg_trgm's %, which reads a setting and shares its symbol with the remainder.
        if opens(self._declared, routine.schema, routine.name, at_home=True):
            reach = min(reach, Reach.READS)
        return Use(labels, reach, builtin=False)


def _operators(tokens: Tokens) -> Iterator[tuple[str, str | None]]:
    """Each symbol that is written or that a word stands for, with the schema of OPERATOR(schema.symbol)."""
    for position, token in enumerate(tokens):
        yield from ((symbol, None) for symbol in _IMPLIED.get(token.keyword or token.name, "").split())
        if token.kind == "symbol":
            schema = at(tokens, position - 2).name if at(tokens, position - 1).keyword == "." else None
            yield "<>" if token.text == "!=" else token.text, schema


def _refusal(use: Use) -> CallError:
    if use.builtin:
        hint = "Leave it out. If you meant a column, write its name without the table's."
        return CallError("denied", f"{use} can reach beyond this statement's own result.", hint)
    hint = (
        "If it has none, the operator can declare so: in the database (STABLE or IMMUTABLE on PostgreSQL, "
        "READS SQL DATA or NO SQL on MySQL), or under safe_functions."
    )
    return CallError("denied", f"{use} is not declared free of side effects.", hint)
