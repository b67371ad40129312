"""Refuses the statements and clauses that do more than a call is allowed to."""

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import Grammar, words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.reader import WRITES
from spanway_adapters.sql.guard.tokens import at, split, walk
from spanway_adapters.sql.guard.vocabulary import CLOSED_TABLES

_LOCKS = ("A statement cannot take locks.", "Leave out the locking clause.")
_SEQUENCES = ("A statement cannot use a sequence.", "Leave the column out, so that its default applies.")
_PHRASES = {
    ("for", "update"): _LOCKS,
    ("for", "share"): _LOCKS,
    ("for", "no", "key"): _LOCKS,
    ("for", "key", "share"): _LOCKS,
    ("lock", "in", "share"): _LOCKS,
    ("next", "value", "for"): _SEQUENCES,
    ("previous", "value", "for"): _SEQUENCES,
    ("current", "of"): ("A statement cannot use a cursor.", "Write a condition on the table's key."),
}
_INQUIRIES = words("show describe desc pragma")
_INSTEAD = {
    words("explain analyze analyse"): "For a plan, give the bare SELECT to the explain tool.",
    words("set use reset declare"): "Nothing carries over between calls: qualify names, and pass values in params.",
    words("begin start commit rollback savepoint"): "Each call is a transaction of its own.",
    words("replace merge"): "Use an INSERT with the engine's upsert clause, or an UPDATE.",
}
_CONSTANTS = words("true false null not and or is in between like as select current_date current_timestamp")


def check_verb(outline: Outline, writing: bool) -> None:
    verb = outline.verb
    if verb in WRITES if writing else verb == "select":
        return
    hint = next((hint for verbs, hint in _INSTEAD.items() if verb in verbs), None)
    found = f", not {verb.upper()[:30]}" if verb.isalpha() else ""
    if verb in _INQUIRIES and not writing:
        message = f"This form of {verb.upper()} cannot run here."
        raise CallError("denied", message, "Use search_schema or describe_table, or select from the catalog.")
    if writing:
        hint = hint or ("Use the query tool to read." if verb == "select" else "The schema cannot be changed here.")
        raise CallError("denied", f"Only INSERT, UPDATE or DELETE can run here{found}.", hint)
    hint = hint or ("Writes have tools of their own, if they are on." if verb in WRITES else "Write a SELECT.")
    raise CallError("denied", f"Only a read can run here{found}.", hint)


def check_clauses(outline: Outline, grammar: Grammar) -> None:
    keywords = [token.keyword for token in outline.tokens]
    for position in range(len(keywords)):
        for length in (2, 3):
            if refusal := _PHRASES.get(tuple(keywords[position : position + length])):
                raise CallError("denied", *refusal)
    # In Oracle, sequence.nextval is a call.
    found = {token.keyword or token.name for token in outline.tokens if token.keyword or token.name == "nextval"}
    own = {outline.verb, "set"} if outline.verb in WRITES else set()
    if forbidden := sorted(found & grammar.forbidden - own):
        raise CallError("denied", f"{forbidden[0].upper()} is not allowed here.", "If it is a name, quote it.")
    _check_into(outline)
    _check_tables(outline, grammar)
    if outline.verb in WRITES:
        _check_write(outline)


def _check_into(outline: Outline) -> None:
    target = outline.target.parts[0].index if outline.verb == "insert" and outline.target else -1
    for position, token in enumerate(outline.tokens):
        following = at(outline.tokens, position + 1)
        unpivots = bool(outline.reports) and following.keyword == "name"
        if token.keyword == "into" and following.index != target and not unpivots:
            raise CallError("denied", "A statement cannot store its result with INTO.", "Leave INTO out.")


def _check_tables(outline: Outline, grammar: Grammar) -> None:
    closed = CLOSED_TABLES.get(grammar.dialect, frozenset())
    for use in outline.tables:
        names = [part.name for part in use.parts]
        if not use.cte and (names[-1] in closed or ".".join(names[-2:]) in closed):
            raise CallError("denied", f"{names[-1]} is closed: it holds secrets, or acts when it is read.")


def _check_write(outline: Outline) -> None:
    keywords = [token.keyword for token in outline.top]
    after_verb = keywords[keywords.index(outline.verb) + 1 :]
    if after_verb[:1] == ["or"] and after_verb[1:2] not in (["ignore"], ["abort"]):
        message = "Only OR IGNORE and OR ABORT keep a write whole and its count of rows true."
        raise CallError("denied", message, "Use ON CONFLICT ... DO UPDATE to replace a row.")
    if outline.written and not _picks_rows(outline.written.clauses.get("where", ())):
        hint = "Add a WHERE clause that picks the rows by their columns, on each side of any OR."
        raise CallError("denied", f"{outline.verb.upper()} needs a condition.", hint)


def _picks_rows(condition: Tokens) -> bool:
    """This stops a slip such as WHERE 1 = 1 or id = id. What bounds a write is the limit on affected rows."""
    if len(condition) == 1 and condition[0].keyword == "(":
        return _picks_rows(condition[0].inside)
    if len(arms := split(condition, "or")) > 1:
        return all(map(_picks_rows, arms))
    sides = [[token.name or token.text or token.index for token in walk(side)] for side in split(condition, "=")]
    return _names_a_column(condition) and not (len(sides) == 2 and sides[0] == sides[1])


def _names_a_column(tokens: Tokens) -> bool:
    for position, token in enumerate(tokens):
        following, is_type = at(tokens, position + 1), at(tokens, position - 1).keyword in ("::", "as")
        is_syntax = token.keyword in _CONSTANTS or following.keyword == "(" or following.kind == "string"
        if (token.name and not is_type and not is_syntax) or _names_a_column(token.inside):
            return True
    return False
