"""How each engine reads SQL: where a string, name or comment ends, and which words give a statement its structure."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

# A name may hold anything beyond ASCII, but for the spaces that DuckDB skips and the others would take into it.
# The classes say what is left out, because wide ranges take long to compile.
ODD_SPACES = r"\xa0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff"
_NEVER = r"\x00-#%-/:-@\[-^`{-\x9f" + ODD_SPACES
_INITIAL = rf"[^{_NEVER}$0-9]"
_LETTER = rf"[^{_NEVER}]"
_WORD = rf"{_INITIAL}{_LETTER}*+"
_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
_NUMBER = rf"(?>0[xX][0-9a-fA-F]+|0b[01]+|(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?!{_LETTER}|\.)"
# To MySQL `2024_01` and `0X1F` are names, and so is whatever follows a name and a dot, as in `t.2024`.
_MYSQL_NUMBER = (
    rf"(?<!{_LETTER}|`)(?<!{_LETTER}\.)"
    rf"(?>0x[0-9a-fA-F]+|0b[01]+|(?:[0-9]++(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?!{_LETTER}|\.)"
)
_FLAT_COMMENT = r"/\*(?s:.*?)\*/"
_C_OPERATORS = "->> -> || << >> <= >= <> != - + * / % < > = & | ~"
_PLACEHOLDER = rf":{_INITIAL}[^{_NEVER}$]*+"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SET_OPERATORS = words("union intersect except")


def _quoted(quote: str, *, escapes: bool = False) -> str:
    inside = rf"[^{quote}\\]++|\\(?s:.)" if escapes else f"[^{quote}]++"
    return f"{quote}(?:{inside}|{quote}{quote})*+{quote}"


def _nested_comment(levels: int) -> str:
    inner = f"|{_nested_comment(levels - 1)}" if levels > 1 else ""
    return rf"/\*(?:[^*/]++|\*(?!/)|/(?!\*){inner})*+\*/"


def _operator(marks: str) -> str:
    """PostgreSQL's rule: an operator ends in + or - only if it holds one of `marks`, and a comment ends it."""
    part = rf"(?:(?!--|/\*)[-+*/<>={marks}])"
    return rf"(?!--|/\*)(?:{part}{{0,62}}[{marks}]{part}{{0,62}}|{part}{{0,62}}(?!/\*)[*/<>=]|[-+])"


def _one_of(operators: str) -> str:
    """Where the operators are fixed, `a=~b` holds two."""
    return r"(?!--|/\*)(?:" + "|".join(map(re.escape, operators.split())) + ")"


def _lexer(**given: str) -> str:
    """Whatever fits no kind takes the rest of the text with it, so that no input is scanned twice."""
    kinds = {
        "comment": rf"--[^\n]*+|{_FLAT_COMMENT}",
        "string": _quoted("'"),
        "number": _NUMBER,
        "word": _WORD,
        "quoted": _quoted('"'),
        "placeholder": _PLACEHOLDER,
        "symbol": rf"[(),;]|\.(?![0-9])|{_operator('!%&|~')}",
        "unknown": "(?s:.+)",
    }
    choices = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in (kinds | given).items())
    return rf"([ \t\n\r\f]*+)(?:{choices})"


def _postgres_lexer(marks: str, brackets: str, prefix: str = "") -> str:
    plain, escaped = _quoted("'"), _quoted("'", escapes=True)
    return _lexer(
        comment=rf"--[^\n\r]*+|{_nested_comment(4)}",
        string=rf"{prefix}{plain}|[eE]{escaped}|\$(?P<tag>(?:[A-Za-z_][A-Za-z0-9_]*+)?)\$(?s:.*?)\$(?P=tag)\$",
        word=rf"""(?![eE]'|[uU]&"){_WORD}""",
        # A colon that touches the value before it belongs to a slice or a pair: a[low:high], {'key':value}.
        placeholder=rf"""(?<!{_LETTER})(?<!['")\]]){_PLACEHOLDER}""",
        symbol=rf"[(),;{brackets}]|\.(?![0-9])|:[:=]?|{_operator(marks)}",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Grammar:
    name: str
    dialect: str
    """sqlglot's name for it."""
    lexicon: str
    """The pattern of one token, with a group for each kind."""
    quote: str = '"'
    keeps_case: bool = False
    """Whether quotes make the case of a name matter."""
    name_bytes: int = 0
    """Where it cuts a long name short."""
    clauses: frozenset[str] = words("select from where group having order limit union intersect except window table")
    """Words that start a clause. One that could also be a name would end a FROM list early and hide a table."""
    starters: frozenset[str] = words("select with values table")
    """Words that start a query."""
    reports: frozenset[str] = frozenset()
    """Further starters, which name a table in ways of their own."""
    table_prefixes: frozenset[str] = frozenset()
    table_suffixes: frozenset[str] = frozenset()
    """Words of its own that follow a table and are no alias."""
    forbidden: frozenset[str] = frozenset()
    recursion_is_implied: bool = False
    """A CTE sees itself and those after it without RECURSIVE."""
    table_after_in: bool = False
    """`x IN name` reads a table."""
    calls_without_brackets: bool = False
    """`value.name` can mean `name(value)`."""

    @cached_property
    def lexer(self) -> re.Pattern[str]:
        return re.compile(self.lexicon)

    def quoted(self, *names: str) -> str:
        return ".".join(self.quote + name.replace(self.quote, self.quote * 2) + self.quote for name in names)


# For engines that we do not know: only what all of them read alike. Some need no semicolon between two statements.
GENERIC = Grammar(
    name="generic",
    dialect="",
    lexicon=_lexer(
        comment=rf"--[^\n\r]*+|{_nested_comment(1)}",
        string=r"(?<![qQ])'(?!''[^'])(?:[^'\\]++|'')*+'",
        quoted=r'"[^"\\]++"(?!")',
    ),
    forbidden=words("""
        alter backup begin call checkpoint commit copy create dbcc declare delete deny drop exec execute grant holdlock
        insert kill load lock merge nextval raiserror reconfigure rename restore revert revoke rollback set settings
        setuser shutdown tablock tablockx truncate update updatetext updlock use waitfor while writetext xlock"""),
)
POSTGRESQL = Grammar(
    name="postgresql",
    dialect="postgres",
    lexicon=_postgres_lexer("~!@#%^&|?", r"\[\]", prefix="(?:[uU]&)?"),
    keeps_case=True,
    name_bytes=63,
    clauses=GENERIC.clauses | words("offset fetch returning"),
    table_prefixes=words("lateral only"),
    table_suffixes=words("tablesample"),
    calls_without_brackets=True,
)
DUCKDB = Grammar(
    name="duckdb",
    dialect="duckdb",
    lexicon=_postgres_lexer("~!@#%^&|", r"\[\]{}"),
    clauses=POSTGRESQL.clauses | {"qualify"},
    starters=GENERIC.starters | {"from"},
    reports=words("describe desc show summarize pivot pivot_wider pivot_longer unpivot"),
    table_prefixes=POSTGRESQL.table_prefixes,
    table_suffixes=words("tablesample asof positional semi anti at pivot unpivot"),
)
SQLITE = Grammar(
    name="sqlite",
    dialect="sqlite",
    lexicon=_lexer(
        quoted="|".join([_quoted('"'), _quoted("`"), r"\[[^\]]*+\]"]),
        symbol=rf"[(),;]|\.(?![0-9])|{_one_of(f'== {_C_OPERATORS}')}",
    ),
    clauses=GENERIC.clauses | {"returning"},
    quote="`",  # A "name" that is no column would be taken for a string.
    table_suffixes=words("indexed not"),
    recursion_is_implied=True,
    table_after_in=True,
)
MYSQL = Grammar(
    name="mysql",
    dialect="mysql",
    lexicon=_lexer(
        comment=rf"(?:#|--(?![^\x00-\x20]))[^\n]*+|(?!/\*M?!){_FLAT_COMMENT}",
        string="|".join(_quoted(quote, escapes=True) for quote in "'\""),
        number=_MYSQL_NUMBER,
        word=rf"{_WORD}|[0-9]++(?![eE]){_WORD}|(?<={_LETTER}\.)[0-9]{_LETTER}*+",
        quoted=_quoted("`"),
        symbol=rf"[(),;]|\.(?![0-9])|(?<={_LETTER})\.|@@(?=[A-Za-z])|{_one_of(f'<=> && {_C_OPERATORS} ^ !')}",
    ),
    quote="`",
    table_prefixes=words("lateral"),
    table_suffixes=words("use force ignore lock"),
    forbidden=words("procedure lock"),
)
MARIADB = replace(MYSQL, name="mariadb", clauses=MYSQL.clauses | {"returning"}, table_prefixes=frozenset())

# Other engines whose own syntax, such as TOP, sqlglot knows. They get the generic lexer and word lists all the same.
OTHER_DIALECTS = {"mssql": "tsql", **{name: name for name in ("oracle", "redshift", "snowflake", "trino")}}
GRAMMARS = {grammar.name: grammar for grammar in (POSTGRESQL, DUCKDB, SQLITE, MYSQL, MARIADB)}
