"""A second reading of a statement, by sqlglot. It must parse, and the two readings must agree.

sqlglot never sees the caller's text. It gets a stand-in made from our tokens, with plain literals and no comments,
so it cannot take a quote or a comment for something that the engine would not. Each table that it finds must be
one of ours at that very place, and each sub-select is parsed apart, since sqlglot drops some arguments of functions.
"""

import logging
from collections.abc import Iterator
from itertools import accumulate, pairwise

import sqlglot
from sqlglot import exp

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import SET_OPERATORS, Grammar, words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import CLOSERS, NOTHING, Token, at, not_understood, walk

_VERBS = {"insert": exp.Insert, "update": exp.Update, "delete": exp.Delete}
_ACTIONS = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Set, exp.Into, exp.Lock, exp.NextValueFor)
_PLAIN_SYMBOLS = words(", . : :: := = <> != < <= > >= + - * / % -> => ~ ! #")
_LEADS_TO_TABLES = words("select from table join")
_OPTIONS = words("low_priority sql_no_cache sql_calc_found_rows sql_small_result sql_big_result sql_buffer_result")
_OPTIONS_AFTER = {
    ("select", "straight_join"),
    ("update", "ignore"),
    ("delete", "ignore"),
    ("update", "or"),
    ("insert", "or"),
}
_STRING_PREFIXES = words("""
    b x n box cidr circle citext daterange inet int4range int8range jsonpath line lseg ltree macaddr numrange tsquery
    tsrange tstzrange tsvector varbit""")
_HINT = "Check its syntax, and quote any name that is also a keyword. If it is valid, write that part another way."

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # It warns of statements that we go on to refuse.


def confirm(outline: Outline, grammar: Grammar, dialect: str) -> None:
    stand_in = list(_StandIn(outline, grammar).statements())
    trees = _parse([text for text, _ in stand_in], dialect)
    if outline.verb in _VERBS and not isinstance(trees[0], _VERBS[outline.verb]):
        raise not_understood(f"as one {outline.verb.upper()}", _HINT)
    nodes = [node for tree in trees for node in tree.walk()]
    if any(isinstance(node, _ACTIONS) for node in nodes[outline.verb in _VERBS :]):
        raise CallError("denied", "The statement holds a clause that does more than read.", "Leave it out.")
    if outline.reports or outline.joins_targets:
        return
    starts = accumulate((len(text) + 1 for text, _ in stand_in), initial=0)
    places = {start: token for start, (_, token) in zip(starts, stand_in, strict=False)}
    ours = {use.parts[-1] for use in outline.tables}
    for name in filter(None, map(_table_name, nodes)):
        token = places.get(name.meta.get("start", -1), NOTHING)
        if token not in ours and not (token.keyword == "dual" and grammar.dialect == "mysql"):
            raise not_understood(f"at {token.name or name.name!r}, which may or may not be a table", _HINT)


def _parse(stand_in: list[str], dialect: str) -> list[exp.Expr]:
    too_deep = CallError("too_large", "The statement is nested too deeply.", "Simplify it.")
    try:
        # Some nestings make sqlglot backtrack for minutes. It counts the nodes that it throws away too.
        trees = sqlglot.parse(" ".join(stand_in), read=dialect, max_nodes=5000 + 3 * len(stand_in))
    except sqlglot.ParseError as error:
        if "Maximum number of AST nodes" in str(error):
            raise too_deep from None
        near = next((fault["highlight"] for fault in error.errors if fault.get("highlight")), "'1'")
        raise not_understood("as SQL" if near == "'1'" else f"near {near[:40]!r}", _HINT) from None
    except RecursionError:
        raise too_deep from None
    except Exception:  # sqlglot's builders raise all sorts of things on input that they do not expect.
        raise not_understood("as SQL", _HINT) from None
    found = [tree for tree in trees if tree]
    if len(found) != 1 + stand_in.count(";"):
        raise not_understood("as SQL", _HINT)
    return found


def _table_name(node: exp.Expr) -> exp.Expr | None:
    """The last part of the name, if the node is a table that has one."""
    name = node.this if isinstance(node, exp.Table) and node.arg_key != "indexed" else None
    name = name.expression if isinstance(name, exp.Dot) else name
    return name if isinstance(name, exp.Identifier | exp.Literal) else None


class _StandIn:
    """Also smooths over what cannot hold a table and sqlglot may not know: operators, options and plain arguments."""

    def __init__(self, outline: Outline, grammar: Grammar) -> None:
        self._outline, self._grammar = outline, grammar
        self._sub_selects: list[Token] = []
        self._leads = _LEADS_TO_TABLES | {"in"} if grammar.table_after_in else _LEADS_TO_TABLES
        self._callees = {
            call.parts[-1]
            for call in outline.calls
            if call.parts[-1].name != "replace"  # Also a clause of DuckDB's star.
            and not any(token.keyword in self._leads for token in walk(call.arguments.inside))
        }

    def statements(self) -> Iterator[tuple[str, Token]]:
        """The words of the statement and then of each sub-select, with the token that each stands for."""
        yield from self._words([token for token in self._outline.top if token not in self._outline.options])
        for group in self._sub_selects:  # It grows meanwhile.
            yield from ((";", NOTHING), ("(", NOTHING), *self._words(group.inside), (")", NOTHING))

    def _words(self, tokens: Tokens) -> Iterator[tuple[str, Token]]:
        for position, token in enumerate(tokens):
            previous = at(tokens, position - 1)
            if token in self._callees:
                yield "f", token
            elif previous in self._callees or _is_list_of_values(token):
                yield "(1)", token
            elif token.keyword == "(" and previous.keyword != "trim" and self._is_query(token.inside):
                self._sub_selects.append(token)
                yield "(select 1)", token
            elif token.keyword in CLOSERS:
                yield from ((token.text, token), *self._words(token.inside), (CLOSERS[token.text], token))
            elif token.keyword == "@@" and self._grammar.dialect == "mysql":
                continue  # What is left of a server variable reads as a column.
            elif not _is_noise(previous, token, at(tokens, position + 1)):
                yield self._word(token, previous), token

    def _is_query(self, tokens: Tokens) -> bool:
        keywords = [token.keyword for token in tokens]
        is_compound = any(one in SET_OPERATORS and other != "(" for one, other in pairwise(keywords))
        return is_compound or at(tokens, 0).keyword in self._grammar.starters - {"values", "table"}

    def _word(self, token: Token, previous: Token) -> str:
        if token.kind in ("string", "placeholder"):
            return "(1)" if previous.keyword == "in" else "'1'"
        if token.kind == "number":
            return "1"
        if token.kind == "symbol":
            return token.text if token.text in _PLAIN_SYMBOLS else "+"
        may_be_syntax = token.keyword or (previous.keyword == "as" and token.name not in self._grammar.clauses)
        if token.kind == "word" and may_be_syntax and token.text.isascii() and token.text.isidentifier():
            return token.text
        return self._grammar.quoted(token.spelling)


def _is_list_of_values(token: Token) -> bool:
    return token.keyword == "(" and len(token.inside) > 5 and not any(item.name or item.inside for item in token.inside)


def _is_noise(previous: Token, token: Token, following: Token) -> bool:
    """Words that sqlglot does not take, and whose absence changes neither the tables nor the verb."""
    pair = (previous.keyword, token.keyword)
    return (
        (following.kind == "string" and token.keyword in _STRING_PREFIXES and previous.keyword != "::")
        or token.keyword in _OPTIONS
        or pair in _OPTIONS_AFTER
        or (pair in (("or", "ignore"), ("or", "abort")) and bool(following.name))
        or ("using" in pair and bool({token.text, following.text} & {"<", ">"}))
    )
