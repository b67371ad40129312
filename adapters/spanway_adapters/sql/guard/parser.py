"""A second reading of a statement, by sqlglot. It must parse, and the two readings must agree.

sqlglot never sees the caller's text. It gets a stand-in made from our tokens, with plain literals and no comments,
so it cannot take a quote or a comment for something that the engine would not.
"""

import logging
import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import Grammar, words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import Token, at, lower, not_understood, walk

_VERBS = {"insert": exp.Insert, "update": exp.Update, "delete": exp.Delete}
_ACTIONS = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Set, exp.Into, exp.Lock, exp.NextValueFor)
_PLAIN_SYMBOLS = words("( [ { , . : :: := = <> != < <= > >= + - * / % -> => ~ ! # @@")
_LEADS_TO_TABLES = words("select from table join in")
_MAX_CHAIN = 200
_HINT = "Check its syntax, and quote any name that is also a keyword. If it is valid, write that part another way."

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # Its warnings quote the statement, and we refuse those anyway.


def confirm(outline: Outline, grammar: Grammar) -> None:
    tree = _parse(" ".join(_StandIn(outline, grammar).words(outline.top)), grammar)
    if outline.verb in _VERBS and not isinstance(tree, _VERBS[outline.verb]):
        raise not_understood(f"as one {outline.verb.upper()}", _HINT)
    ours = {lower(use.parts[-1].name) for use in outline.tables} | {lower(name.name) for name in outline.ctes}
    for node in tree.walk():
        if isinstance(node, _ACTIONS) and not (node is tree and outline.verb in _VERBS):
            raise CallError("denied", "The statement holds a clause that does more than read.", "Leave it out.")
        if _is_table(node) and lower(node.name) not in ours and not (outline.reports or outline.joins_targets):
            raise not_understood(f"at {node.name!r}, which may or may not be a table", _HINT)


def _parse(text: str, grammar: Grammar) -> exp.Expr:
    try:
        return sqlglot.parse_one(text, read=grammar.dialect)
    except sqlglot.ParseError as error:
        near = next((fault["highlight"] for fault in error.errors if fault.get("highlight")), None)
        raise not_understood(f"near {near[:40]!r}" if near else "as SQL", _HINT) from None
    except RecursionError:
        raise CallError("too_large", "The statement is nested too deeply.", "Simplify it.") from None
    except Exception:  # sqlglot's builders raise all sorts of things on input that they do not expect.
        raise not_understood("as SQL", _HINT) from None


def _is_table(node: exp.Expr) -> bool:
    named = isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)
    return named and node.arg_key != "indexed" and lower(node.name) != "dual"


class _StandIn:
    """Also smooths over what sqlglot does not know and what cannot hold a table: operators and plain arguments."""

    def __init__(self, outline: Outline, grammar: Grammar) -> None:
        self._grammar = grammar
        self._arguments = {call.arguments: call for call in outline.calls}
        self._callees = {call.parts[-1] for call in outline.calls if self._is_plain(call.arguments)}
        if sum(token.keyword == "case" for token in outline.tokens) > _MAX_CHAIN:
            _check_nested_cases(outline.tokens)

    def _is_plain(self, arguments: Token) -> bool:
        leads = {token.keyword for token in walk(arguments.inside)} & _LEADS_TO_TABLES
        return not leads - (set() if self._grammar.table_after_in else {"in"})

    def words(self, tokens: Tokens) -> Iterator[str]:
        for position, token in enumerate(tokens):
            previous = at(tokens, position - 1)
            if token in self._callees:
                yield "f"
            elif previous in self._callees:
                yield "(1)"
            elif token.last != token.index:
                yield token.text
                yield from self.words(token.inside)
                yield {"(": ")", "[": "]", "{": "}"}[token.text]
            else:
                yield self._word(token, previous)

    def _word(self, token: Token, previous: Token) -> str:
        if token.kind == "string":
            return "'1'"
        if token.kind == "placeholder":
            return "(1)" if previous.keyword == "in" else "'1'"
        if token.kind == "number":
            return "1"
        if token.kind == "symbol":
            return token.text if token.text in _PLAIN_SYMBOLS else "+"
        if token.keyword and re.fullmatch(r"[A-Za-z_]\w*", token.text, re.ASCII):
            return token.text
        if previous.keyword == "as" and token.kind == "word":
            return token.text
        quote = self._grammar.quote
        return quote + token.spelling.replace(quote, quote * 2) + quote


def _check_nested_cases(tokens: Tokens) -> None:
    depth = 0
    for token in tokens:
        depth += (token.keyword == "case") - (token.keyword == "end")
        if depth > _MAX_CHAIN:
            raise CallError("too_large", "The statement is nested too deeply.", "Simplify it.")
