"""A write sees the real rows of its target, so it must not refer to what is withheld of them."""

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import NOTHING, Token, at, lower, split
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.reads import Rewrite
from spanway_adapters.sql.scope.ripples import assigned
from spanway_adapters.sql.scope.standins import SYSTEM_COLUMNS

_BEFORE_A_VALUE = words("( [ , : = where and or not when then else")


def check_spellings(rewrite: Rewrite) -> None:
    """Every other check of a write goes by its names, so the engine must read each as we do."""
    tokens, dialect = rewrite.outline.tokens, rewrite.grammar.dialect
    if dialect == "sqlite":
        dotted = [at(tokens, n + step) for n, token in enumerate(tokens) if token.keyword == "." for step in (-1, 1)]
        if any(token.kind == "string" for token in (*dotted, *assigned(rewrite.outline), *_filled(rewrite.outline))):
            raise CallError("denied", "Under this policy a string cannot stand for a name.", "Use double quotes.")
    if dialect == "duckdb" and any(token.keyword in ("pivot", "unpivot") for token in tokens):
        message = "Under this policy a write cannot hold PIVOT or UNPIVOT, where a string can stand for a name."
        raise CallError("denied", message, "Use GROUP BY with FILTER, or UNION ALL.")
    if odd := next((each for each in tokens if not each.name.isascii() and _is_cut(each)), None):
        message = f"Under this policy a write cannot use a name as long as {odd.spelling}."
        raise CallError("denied", message, "Shorten an alias. For a column, ask for a trusted named query.")
    if dialect == "mysql":  # It takes some letters beyond ASCII for others, and not always in the same way.
        known = {lower(column.name) for relation in rewrite.relations.values() for column in relation.columns}
        tables = {part.name for use in rewrite.relations for part in use.parts}
        if odd := next((each for each in tokens if not each.name.isascii() and each.name not in known | tables), None):
            message = f"Under this policy a write cannot use the name {odd.spelling}."
            raise CallError("denied", message, "Spell a column as describe_table does, and write an alias in ASCII.")


def _is_cut(name: Token) -> bool:
    """PostgreSQL counts a name's bytes in the database's own encoding, where more of it may fit."""
    return len(name.name) < len(name.spelling)


def check_references(rewrite: Rewrite, target: TableUse, relation: Relation) -> None:
    if rewrite.outline.written:
        _check_storage(rewrite.outline.tokens, relation)
        _check_qualifiers(rewrite, target, relation)
        _check_row(rewrite, target, relation)
    elif rewrite.grammar.dialect == "mysql":
        # MariaDB would rank the row that the session read last.
        _check_storage([token for token in rewrite.outline.tokens if token.keyword == "match"], relation)
        _check_new_row(rewrite, target, relation)
    else:
        _check_storage(_filled(rewrite.outline), relation)


def _filled(outline: Outline) -> Tokens:
    """The list of columns of an INSERT."""
    if not outline.target or outline.written or outline.target.handle not in outline.top:
        return ()
    return at(outline.top, outline.top.index(outline.target.handle) + 1).inside


def _check_storage(tokens: Tokens, relation: Relation) -> None:
    """Where a row is stored and how a full-text index ranks it both depend on withheld data."""
    own = {loosely(column.name) for column in relation.columns}
    refused = {token.name for token in tokens} & SYSTEM_COLUMNS - own
    refused |= {"match"} & {token.keyword for token in tokens}
    if refused:
        message = f"Under this policy a write to {relation.label} cannot use {min(refused).upper()}."
        raise CallError("denied", message, "Find the rows with a query, and name them by their key.")


def _check_qualifiers(rewrite: Rewrite, target: TableUse, relation: Relation) -> None:
    """With its schema in front, the target's name would pass any sub-select that stands in for it."""
    tokens, declarations = rewrite.outline.tokens, rewrite.outline.declarations
    owners = {loosely(relation.schema), loosely(rewrite.restrictions.schema.database)}
    for position, token in enumerate(tokens):
        qualified = at(tokens, position - 1).keyword == "." and loosely(at(tokens, position - 2).name) in owners
        if qualified and token not in declarations and loosely(token.name) in _handles(target, relation):
            message = f"Under this policy a write to {relation.label} cannot put a schema before a column."
            raise CallError("denied", message, "Write column, or table.column.")


def _handles(target: TableUse, relation: Relation) -> set[str]:
    return {loosely(target.handle.name), loosely(relation.name)}


def _check_row(rewrite: Rewrite, target: TableUse, relation: Relation) -> None:
    """An UPDATE or DELETE sees the real row, so it may name neither a masked column nor the row as a whole.

    On DuckDB the row of a ruled table comes with its id, which counts hidden rows.
    """
    tokens, names = rewrite.outline.tokens, rewrite.restrictions.names
    masked = {loosely(name) for name in rewrite.restrictions.masked(relation)}
    if not masked and not rewrite.fence.row_id:
        return
    handles = _handles(target, relation)
    others = {loosely(use.handle.name) for use in rewrite.outline.tables} - handles - {""}
    declarations = rewrite.outline.declarations
    for position, token in enumerate(tokens):
        previous, following = at(tokens, position - 1), at(tokens, position + 1)
        name, owner = loosely(token.name), at(tokens, position - 2) if previous.keyword == "." else None
        if token in declarations:
            continue
        if name in masked and previous.keyword != "as" and not (owner and loosely(owner.name) in others):
            message = f"{relation.label}.{token.spelling} is masked, so a write can neither read nor change it."
            raise CallError("denied", message, "If you meant another table's column, put that table's name before it.")
        member = at(tokens, position + 2) if following.keyword == "." else token
        is_method = member is not token and at(tokens, position + 3).keyword == "("
        whole_row = name in handles and (is_method or not names.column(relation, member))
        if whole_row or _names_indirectly(tokens, position, rewrite.grammar.dialect):
            raise _indirect(relation)


def _check_new_row(rewrite: Rewrite, target: TableUse, relation: Relation) -> None:
    """MySQL's INSERT can read its own row, where a masked column may hold its default."""
    outline, masked = rewrite.outline, rewrite.restrictions.masked(relation)
    if any(token.keyword == "select" for token in outline.top):
        return
    made_up = {
        loosely(each.name) for each in relation.columns if each.name in masked and (each.default or each.reads_row)
    }
    made_up |= {"_rowid"} if made_up else set()  # It stands for the primary key, or else for a unique one.
    first, *rest = outline.top[outline.top.index(target.parts[-1]) + 1 :] or [NOTHING]
    filled = [at(each, 0) for each in split(rest if first.keyword == "set" else first.inside)]
    for token in outline.tokens:
        if loosely(token.name) in made_up and token not in filled and token not in outline.declarations:
            message = f"{relation.label}.{token.spelling} is masked, so an INSERT can fill it but not read it."
            raise CallError("denied", message, "If you meant another table's column, write INSERT ... SELECT.")


def _indirect(relation: Relation) -> CallError:
    message = f"Under this policy a write to {relation.label} must name each column that it uses."
    return CallError("denied", message, "Use plain column names, and not the row as a whole.")


def _names_indirectly(tokens: Tokens, position: int, dialect: str) -> bool:
    """DuckDB picks columns by pattern, by number and by star."""
    token, previous = tokens[position], at(tokens, position - 1).keyword
    counts = at(tokens, position - 2).keyword == "count"
    stars = token.keyword == "*" and previous in _BEFORE_A_VALUE and not counts
    by_pattern = token.name in ("columns", "unpack") and at(tokens, position + 1).keyword == "("
    return dialect == "duckdb" and (stars or by_pattern or "#" in token.keyword)
