"""What a database holds, as plain data that is the same for every engine."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from spanway_adapters.sql.globs import opens

RelationKind = Literal["table", "view", "materialized view", "foreign table", "virtual table", "partition"]
ValueKind = Literal[
    "integer", "decimal", "float", "boolean", "text", "enum", "uuid", "binary",
    "date", "time", "timestamp", "interval", "json", "array", "other",
]  # fmt: skip
Name = tuple[str, str]
"""A schema and a name in it, both spelt as the database stores them."""

_QUOTES = re.compile("[\"`']")


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str
    """As the engine spells it."""
    kind: ValueKind = "other"
    nullable: bool = True
    default: str | None = None
    """The SQL of the default, or a word such as `identity` when the engine fills the value in."""
    generated: bool = False
    """Computed from other columns of its row, and never written."""
    comment: str = ""
    choices: tuple[str, ...] = ()
    collation: str = ""
    """Where the type leaves it out: on MySQL, MariaDB and SQLite."""
    oddly_indexed: bool = False
    """An index compares it unlike a scan, as one that holds only the start of a value, or has another collation."""
    reads_row: bool = False
    """Its default may read other columns, as MySQL and MariaDB allow."""


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    target: Name
    target_columns: tuple[str, ...]
    cascades: bool = False
    """Deleting or changing the target's row changes this table too."""
    cascades_deletes: bool = False
    """Deleting it does."""
    partial: bool = field(default=False, compare=False)
    """It may not hold for all rows: it is switched off, not validated, or that of one partition."""


@dataclass(frozen=True, slots=True)
class Relation:
    schema: str
    name: str
    label: str
    """What tools and the config call it: `name` in the default schema, else `schema.name`."""
    kind: RelationKind = "table"
    comment: str = ""
    columns: tuple[Column, ...] = ()
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    parents: tuple[Name, ...] = ()
    """The table that it is a partition of, or those that it inherits from."""
    definition: str = ""
    """A view's SELECT or whole CREATE statement; empty when the account may not see it."""
    transactional: bool = True
    settles_conflicts: bool = False
    """A write that clashes with a key may do something other than fail, as under SQLite's ON CONFLICT REPLACE."""
    diverts_inserts: bool = False
    """A trigger or a rewrite rule may store a new row where the relation shows it, yet leave it out of the count."""
    has_triggers: bool = False
    """Or rewrite rules."""
    is_fed: bool = False
    """Some trigger, rewrite rule or function may insert into it."""
    has_policies: bool = False
    """PostgreSQL's own row security is on, and may read other tables."""
    quotes_strings: bool = False
    """A SQLite view that has a string in double quotes."""
    index_texts: tuple[tuple[str, str], ...] = ()
    """The indexes that could decide the order of unsorted rows: a name, and SQL that names one or more of its
    columns, or is empty when the engine does not say. A partition key is listed too, without a name."""
    unique_texts: tuple[str, ...] = ()
    """SQL that names columns of its unique indexes, or is empty when the engine does not say which."""

    @property
    def key(self) -> Name:
        return self.schema, self.name

    @property
    def labels(self) -> tuple[str, str]:
        """What the config may call it."""
        return self.label, f"{self.schema}.{self.name}"

    def is_opened_by(self, globs: Iterable[str]) -> bool:
        return opens(globs, self.schema, self.name, at_home=self.label == self.name)

    def is_in_unique_key(self, column: str) -> bool:
        return column in self.primary_key or any(mentions(text, column) for text in self.unique_texts)

    def column(self, name: str) -> Column | None:
        """The column of that name, in any letter case where only one would fit."""
        for column in self.columns:
            if column.name == name:
                return column
        folded = name.casefold()
        alike = [column for column in self.columns if column.name.casefold() == folded]
        return alike[0] if len(alike) == 1 else None


@dataclass(frozen=True, eq=False)
class Schema:
    """The database at one moment. A change makes a new instance, hashed by identity, so it can key a cache."""

    database: str
    search_path: tuple[str, ...]
    """Where an unqualified name is looked for. The first is the default schema."""
    relations: Mapping[Name, Relation]
    """All but the engine's own catalogs, whatever the policy hides."""
    unreadable: Mapping[Name, Relation] = field(default_factory=dict)
    """What the account cannot use and nobody can name, but through which inheritance, a cascade or a view passes."""
    routines: Sequence[Sequence[Any]] = ()
    """What the guard asks to know of functions and operators."""
    types: Mapping[str, bool] = field(default_factory=dict)
    """On PostgreSQL, the types that cannot tell of a table, and as false the domains that can. Each is listed as
    `schema.name` and, where the path finds it, as `name`."""
    case_sensitive: bool = True
    """Whether `"T"` and `"t"`, quoted, are different tables."""
    version: str = ""
    complete: bool = True
    """False for the bare names that a large database starts with. No statement is judged against those."""

    @cached_property
    def listed(self) -> Sequence[Relation]:
        """What a model is told of: partitions are folded into their parent."""
        return [relation for relation in self.relations.values() if relation.kind != "partition"]

    @cached_property
    def linked(self) -> Mapping[Name, Relation]:
        """Whatever a parent or a foreign key may lead to."""
        return {**self.unreadable, **self.relations}

    @cached_property
    def referrers(self) -> Mapping[Name, Sequence[tuple[Relation, ForeignKey]]]:
        """The foreign keys that point at each relation."""
        found = defaultdict(list)
        for relation in self.linked.values():
            for key in relation.foreign_keys if relation.kind != "partition" else ():
                found[key.target].append((relation, key))
        return dict(found)


def mentions(text: str, name: str) -> bool:
    """Whether SQL that the engine wrote may refer to `name`. In doubt, it does."""
    text, name = (_QUOTES.sub(" ", each).casefold() for each in (text, name))
    return bool(re.search(rf"(?<!\w){re.escape(' '.join(name.split()))}(?!\w)", " ".join(text.split())))
