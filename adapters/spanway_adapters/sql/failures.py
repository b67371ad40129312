"""An engine's error as something that a model, or an operator, can act on."""

from collections.abc import Sequence

from spanway.adapter import CallError
from spanway.errors import Code, did_you_mean
from spanway_adapters.sql.dialects.base import Dialect, EngineError, Fault
from spanway_adapters.sql.sight import Sight
from spanway_adapters.sql.statement import Confinement

_LONGEST = 600
_ANSWERS: dict[Fault, tuple[Code, str]] = {
    "lost": ("unavailable", "The connection to the database was lost. Try again."),
    "busy": ("unavailable", "Other work was in the way, and nothing was changed. Try again."),
    "timeout": ("timeout", "Ask for less at a time."),
    "denied": ("denied", "The database itself refused this."),
    "too large": ("too_large", "Ask for less at a time."),
    "other": ("upstream_error", ""),
}
_WITHOUT_DETAILS: dict[Fault, str] = {
    "lost": "The write was cut off.",
    "busy": "The write met another.",
    "timeout": "The write took too long.",
    "denied": "The account may not make this write.",
}


def explained(error: EngineError, dialect: Dialect, sight: Sight | None = None, sql: str = "") -> CallError:
    if error.fault in ("login", "unreachable"):
        return _no_connection(error, dialect)
    if sight and error.fault == "no table" and error.name:
        return _no_table(error.name, sight, dialect)
    code, hint = _ANSWERS.get(error.fault, ("invalid_arguments", "Correct the statement and try again."))
    message = error.message[:_LONGEST]
    if sight and not sight.restricted:
        message = f"{message.rstrip('.')}. {error.detail[:_LONGEST]}" if error.detail else message
        hint = error.hint or hint
    if sight and sight.restricted and error.fault == "timeout" and dialect.name == "postgresql":
        hint += " Under a row rule, a join is much quicker than a sub-select that runs for each row."
    if sight and error.fault == "no column":
        hint = _nearest_column(error.name, sight, sql, dialect)
    return CallError(code, message if message.endswith((".", "!", "?")) else f"{message}.", hint)


def withheld(error: EngineError, confinement: Confinement) -> CallError:
    """In our own words, since the engine's may quote a row."""
    if error.fault not in _WITHOUT_DETAILS:
        return outside_rule(confinement)
    code, hint = _ANSWERS[error.fault]
    return CallError(code, _WITHOUT_DETAILS[error.fault], hint)


def unquoted(error: EngineError) -> CallError:
    """For a statement that meets withheld data, such as a trusted named query."""
    code, hint = _ANSWERS.get(error.fault, ("invalid_arguments", "Check the arguments, and any casts and arithmetic."))
    return CallError(code, "The query failed, and the policy withholds the database's message.", hint)


def outside_rule(confinement: Confinement) -> CallError:
    """One answer for a broken rule and a broken constraint, since the difference would tell of hidden rows."""
    rule = ", or would leave a row outside its row rule" if confinement.census else ""
    rule += ", or brings in rows that already point at its key or that a trigger adds" if confinement.tallies else ""
    return CallError(
        "denied",
        f"The write does not fit the types or constraints of {confinement.table}{rule}. Nothing was changed.",
        "The policy withholds the details. Check the syntax, and the columns, types and keys with describe_table.",
    )


def with_masks(error: CallError, masked: Sequence[str]) -> CallError:
    """A masked number or date is text, which the engine's own words would not explain."""
    if not masked or error.code not in ("invalid_arguments", "upstream_error"):
        return error
    return CallError(error.code, error.message, f"{error.hint} Masked, and so the text '***': {', '.join(masked)}.")


def _no_connection(error: EngineError, dialect: Dialect) -> CallError:
    url = dialect.url
    place = f"{url.host}:{url.port}" if url.port else url.host or url.database or "its default address"
    reason = error.message[:_LONGEST].rstrip(".")
    if error.fault == "login":
        message = f"{dialect.title} at {place} refused the login: {reason}."
        return CallError("unavailable", message, "Check the user name and the password.")
    hint = "Check that it is running, and the URL's host, port and name." if url.host else "Check the database setting."
    return CallError("unavailable", f"Cannot connect to {dialect.title} at {place}: {reason}.", hint)


def _no_table(name: str, sight: Sight, dialect: Dialect) -> CallError:
    error = sight.no_table(name)
    if (meant := sight.find(name)) and dialect.spell(meant.name) != meant.name:
        return CallError(error.code, error.message, f"Did you mean {dialect.spell(meant.name)}? It needs the quotes.")
    return error


def _nearest_column(name: str, sight: Sight, sql: str, dialect: Dialect) -> str:
    text = sql.casefold()
    named = [relation for relation in sight.relations.values() if relation.name.casefold() in text]
    columns = {column.name for relation in named for column in relation.columns}
    bare = name.rpartition(".")[2].strip('"')
    if bare in columns:
        owners = [relation.label for relation in named if relation.column(bare)]
        return f'"{bare}" is a column of {", ".join(owners[:5])}. Check which table or alias it is taken from.'
    hint = did_you_mean(bare, sorted(columns), "Describe the table to see its columns.")
    needs_quotes = any(column.casefold() == bare.casefold() and dialect.spell(column) != column for column in columns)
    return f"{hint} It needs the quotes." if needs_quotes else hint
