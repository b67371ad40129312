"""What a statement is made of, with the place of each part in its text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from spanway_adapters.sql.guard.tokens import Token

Tokens = Sequence[Token]


@dataclass(eq=False)
class TableUse:
    """A place where a statement names a table or a CTE."""

    parts: Tokens
    cte: Token | None = None
    """The name in the WITH list that it refers to."""
    prefix: Token | None = None
    """ONLY, TABLE, or SQLite's IN."""
    alias: Token | None = None
    renames_columns: bool = False
    partition: Tokens = ()
    """MySQL's PARTITION (...), which stands before the alias."""
    in_history: bool = False
    """MariaDB's FOR SYSTEM_TIME follows."""
    hints: Tokens = ()
    """Index hints and TABLESAMPLE, which stand after it."""
    on: Tokens = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(part.spelling for part in self.parts)

    @property
    def handle(self) -> Token:
        """The name that the rest of the statement knows it by."""
        return self.alias or self.parts[-1]


@dataclass(eq=False)
class Block:
    """One SELECT, or the top level of a write."""

    clauses: dict[str, Tokens] = field(default_factory=dict)
    """By their first word, which is left out, as is the BY after it."""
    tables: list[TableUse] = field(default_factory=list)
    """Those named directly in its FROM list."""
    items: int = 0
    """The length of that list, sub-selects and functions included."""


@dataclass(frozen=True)
class Call:
    parts: Tokens
    arguments: Token
    is_table: bool = False


@dataclass(eq=False)
class Outline:
    tokens: Tokens
    """Every token, in order."""
    top: Tokens
    """Those outside all brackets."""
    verb: str = "select"
    verb_token: Token | None = None
    blocks: list[Block] = field(default_factory=list)
    tables: list[TableUse] = field(default_factory=list)
    ctes: list[Token] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    possible_calls: list[Token] = field(default_factory=list)
    """Keywords, types and members that would call a function if there were one of their name."""
    column_lists: list[Token] = field(default_factory=list)
    """The brackets after an alias, which may hold types."""
    reports: list[Token] = field(default_factory=list)
    """Words such as DESCRIBE, after which a table may go unnoticed."""
    is_inquiry: bool = False
    """A fixed form such as SHOW TABLES, which has no parts to read."""
    target: TableUse | None = None
    options: Tokens = ()
    """An INSERT's OVERRIDING ... VALUE."""
    written: Block | None = None
    """The clauses of an UPDATE or DELETE."""
    joins_targets: bool = False
    """MySQL's way of changing several tables at once."""

    @property
    def upserts(self) -> bool:
        return self.verb == "insert" and any(token.keyword == "update" for token in self.top)

    @property
    def declarations(self) -> set[Token | None]:
        """The tokens that name a table or give it an alias."""
        return {token for use in self.tables for token in (*use.parts, use.alias)}

    @property
    def placeholders(self) -> set[str]:
        return {token.text[1:] for token in self.tokens if token.kind == "placeholder"}
