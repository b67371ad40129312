"""Cuts a text into tokens exactly as its engine would, and sets the literals aside.

What remains is the statement's shape. Everything after this module sees the shape alone, so two texts of one shape
get the same verdict, which is what makes it safe to cache.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from string import ascii_lowercase, ascii_uppercase

from spanway.errors import CallError
from spanway_adapters.sql.guard.grammars import Grammar, words

MAX_CHARACTERS = 200_000
MAX_TOKENS = 30_000
MAX_DEPTH = 32

Shape = tuple[tuple[str, str, str], ...]
"""The space before each token, its kind and its text, which is empty for a literal."""

_LONGEST_REMEMBERED = 2000
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
CLOSERS = {"(": ")", "[": "]", "{": "}"}
_BEFORE_A_VALUE = words("""
    and or xor not is like ilike glob regexp rlike match escape between in div mod collate binary interval
    case when then else select distinct all from where on having by set""")
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")
_LEXICAL_HINTS = [
    (r"/\*M?!", "MySQL runs what such a comment holds. Write it as ordinary SQL."),
    (r"/\*", "Close the comment."),
    (r"\?|\$[0-9]", "Write placeholders as :name and give their values in params."),
    (r"""[eE]?['"]""", "Close the quote, and double a quote inside it. A value can also go in params."),
    (r"@|:=", "Variables outlive a call. Use :name placeholders, a CTE or a window function."),
    (r"--", "Put a space after -- for a comment, or between two minus signs."),
    (r"\.?[0-9]", "Put a space between a number and what follows it."),
    (r"[`\[]", "Quote names in this database's own way, and close the quote."),
    (r"", "Remove that character, or put it inside quotes."),
]


@dataclass(eq=False, slots=True)
class Token:
    """A token, or a pair of brackets with the tokens between them."""

    kind: str
    text: str
    gap: str
    index: int
    last: int
    """The index of the closing bracket; for any other token, its own."""
    name: str = ""
    """What a word or a quoted name calls, in the case that the engine compares."""
    exact: str = ""
    """The same in the case that the engine looks up, where a table's name may be case-sensitive."""
    keyword: str = ""
    """A symbol, or a word in lower case where it stands as syntax and not as a name."""
    inside: list["Token"] = field(default_factory=list)

    @property
    def spelling(self) -> str:
        """A name as it was written, without its quotes."""
        if self.kind != "quoted":
            return self.text
        return self.text[1:-1].replace(self.text[-1] * 2, self.text[-1])


NOTHING = Token("", "", "", -1, -1)


def at(tokens: Sequence[Token], position: int) -> Token:
    return tokens[position] if 0 <= position < len(tokens) else NOTHING


def walk(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from walk(token.inside)


def split(tokens: Sequence[Token], separator: str = ",") -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.keyword == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def dotted(tokens: Sequence[Token], start: int = 0) -> list[Token]:
    """The parts of the name that begins at `start`, such as `schema.table`. It takes up `2 * len - 1` tokens."""
    parts = [tokens[start]] if at(tokens, start).name else []
    while parts and at(tokens, start + 1).keyword == "." and at(tokens, start + 2).name:
        start += 2
        parts.append(tokens[start])
    return parts


def lower(name: str) -> str:
    """Engines fold ASCII letters only."""
    return name.translate(_ASCII_LOWER)


def not_understood(what: str, hint: str) -> CallError:
    return CallError("invalid_arguments", f"The statement was not understood {what}.", hint)


def scan(sql: str, grammar: Grammar) -> tuple[Shape, Mapping[int, str]]:
    """The shape of a text, and its literals by their place in the shape."""
    # Table tools and named queries send the very same text each time.
    return (_scan_again if len(sql) <= _LONGEST_REMEMBERED else _scan)(sql, grammar)


def _scan(sql: str, grammar: Grammar) -> tuple[Shape, Mapping[int, str]]:
    if len(sql) > MAX_CHARACTERS:
        raise _too_large(f"{MAX_CHARACTERS:,} characters")
    if _UNSENDABLE.search(sql):
        raise not_understood("because it holds a NUL or half a surrogate pair", "Remove that character.")
    shape: list[tuple[str, str, str]] = []
    literals = {}
    grouped = False
    for match in islice(grammar.lexer.finditer(sql.removeprefix("\ufeff").rstrip(" \t\n\r\f")), MAX_TOKENS + 1):
        kind = match.lastgroup or ""
        gap, text = match.group(1, kind)
        if kind == "word":
            grouped = grouped or text.lower() == "group"
        elif kind == "string" or (kind == "number" and not (grouped and _may_be_ordinal(shape))):
            literals[len(shape)] = text
            kind, text = "escaped" if text[0] in "eE" else kind, ""
        elif kind == "unknown":
            hint = next(hint for start, hint in _LEXICAL_HINTS if re.match(start, text))
            raise not_understood(f"at {text[:20]!r}", hint)
        shape.append((gap, kind, text))
    if len(shape) > MAX_TOKENS:
        raise _too_large(f"{MAX_TOKENS:,} words, values and symbols")
    return tuple(shape), literals


_scan_again = lru_cache(maxsize=256)(_scan)


def _may_be_ordinal(before: Sequence[tuple[str, str, str]]) -> bool:
    """`GROUP BY 1` names a column, so that number is part of the shape."""
    return before[-1][2].lower() in ("by", ",")


def tokenize(shape: Shape, grammar: Grammar) -> list[Token]:
    """The tokens of one statement, closing brackets included. Comments become spaces, so no engine sees them."""
    tokens: list[Token] = []
    skipped = ""
    for index, (gap, kind, text) in enumerate(shape):
        if kind == "comment":
            skipped += gap + " "
            continue
        token = Token(kind, text, skipped + gap, index, index)
        _interpret(token, at(tokens, len(tokens) - 1), grammar)
        tokens.append(token)
        skipped = ""
    while tokens and tokens[-1].keyword == ";":
        tokens.pop()
    if any(token.keyword == ";" for token in tokens):
        raise CallError("denied", "A call takes one statement.", "Send each in a call of its own.")
    if not tokens:
        raise CallError("invalid_arguments", "The statement is empty.", "Give one SQL statement.")
    return tokens


def _interpret(token: Token, previous: Token, grammar: Grammar) -> None:
    if token.kind == "symbol":
        token.keyword = token.text
        if token.text == "." and not token.gap and previous.keyword in grammar.clauses | {"join", "on", "using", "as"}:
            raise not_understood(f"at {previous.text + '.'!r}", "Quote a name that is also a keyword.")
    elif token.kind in ("word", "quoted"):
        if token.kind == previous.kind == "quoted":  # SQLite's [a]"b" would be one name once both are in backticks.
            token.gap = token.gap or " "
        token.name = token.spelling if token.kind == "quoted" and grammar.keeps_case else lower(token.spelling)
        if grammar.name_bytes:
            token.name = token.name.encode()[: grammar.name_bytes].decode(errors="ignore")
        token.exact = token.name if grammar.keeps_case else token.spelling
        if token.kind == "word" and previous.keyword not in (".", "as"):
            token.keyword = "" if token.name == "end" and _is_a_column(previous, grammar) else token.name
    elif token.kind == "escaped":
        token.kind = "string"
        token.text = "E"
    if token.kind == "string" and previous.kind == "string" and previous.text:
        # PostgreSQL would read on with backslash escapes, and end the second string somewhere else.
        raise not_understood("where a string follows an E'...' string", "Join them with ||.")


def _is_a_column(previous: Token, grammar: Grammar) -> bool:
    """SQLite and MySQL allow a column named END, even inside a CASE."""
    follows_operator = previous.kind == "symbol" and previous.keyword not in CLOSERS.values()
    return grammar.dialect in ("sqlite", "mysql") and (follows_operator or previous.keyword in _BEFORE_A_VALUE)


def nest(tokens: Sequence[Token]) -> list[Token]:
    """Moves what stands between brackets into the opening one, and returns the outermost tokens."""
    opened = [Token("", "", "", -1, -1)]
    for token in tokens:
        if token.keyword in (")", "]", "}"):
            if CLOSERS.get(opened[-1].keyword) != token.keyword:
                raise not_understood(f"at a {token.text} that closes nothing", "Balance the brackets.")
            opened.pop().last = token.index
            continue
        opened[-1].inside.append(token)
        if token.keyword in CLOSERS:
            opened.append(token)
            if len(opened) > MAX_DEPTH + 1:
                raise _too_large(f"{MAX_DEPTH} levels of brackets")
    if len(opened) > 1:
        raise not_understood(f"at a {opened[-1].text} that is never closed", "Balance the brackets.")
    return opened[0].inside


def _too_large(limit: str) -> CallError:
    return CallError("too_large", f"A statement may have up to {limit}.", "Simplify it, or pass values in params.")
