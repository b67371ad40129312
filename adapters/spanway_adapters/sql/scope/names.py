"""Finds the relation or column that a name in a statement means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from spanway_adapters.sql.guard.grammars import Grammar
from spanway_adapters.sql.guard.outline import Tokens
from spanway_adapters.sql.guard.tokens import Token, lower
from spanway_adapters.sql.schema import Column, Name, Relation, Schema, mentions

_BACKTICKED = re.compile("`((?:[^`]|``)+)`")


class Names:
    def __init__(self, schema: Schema, grammar: Grammar) -> None:
        self._schema, self._grammar = schema, grammar
        self._relations: dict[Name, list[Relation]] = defaultdict(list)
        for relation in schema.relations.values():
            self._relations[self._stored(relation.schema), self._stored(relation.name)].append(relation)

    def _stored(self, name: str) -> str:
        return name if self._schema.case_sensitive else name.casefold()

    def written(self, token: Token) -> str:
        """The name of a table, a schema or an alias, in the form in which two of them are compared."""
        return self._stored(token.exact)

    def candidates(self, parts: Tokens, also_in: Sequence[str] = ()) -> Iterator[Relation]:
        """What a table's name could mean, likeliest first."""
        return self.look_up([part.exact for part in parts], also_in)

    def look_up(self, parts: Sequence[str], also_in: Sequence[str] = ()) -> Iterator[Relation]:
        *qualifiers, name = map(self._stored, parts)
        schemas = [self._stored(schema) for schema in (*self._schema.search_path, *also_in)]
        if qualifiers[:1] == [self._stored(self._schema.database)] and self._grammar.dialect in ("postgres", "duckdb"):
            schemas = qualifiers[1:] or qualifiers + (schemas if self._grammar.dialect == "duckdb" else [])
        elif qualifiers:
            schemas = qualifiers if len(qualifiers) == 1 else []
        for schema in schemas:
            yield from self._relations.get((schema, name), ())

    def qualified(self, relation: Relation) -> str:
        """A name that neither a CTE nor a search path can turn elsewhere."""
        catalog = [self._schema.database] if self._grammar.dialect == "duckdb" else []
        return self._grammar.quoted(*catalog, *filter(None, relation.key))

    def column(self, relation: Relation, token: Token) -> Column | None:
        fold = str if self._grammar.keeps_case else lower
        return next((column for column in relation.columns if fold(column.name) == token.name), None)


def loosely(name: str) -> str:
    """Equal for any two names that some engine might take to be the same."""
    return "".join(each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))


def may_read(formula: str | None, name: str, relation: Relation) -> bool:
    """A formula may read any column if we lack it, or cannot place one of the names in it."""
    quoted = [each.replace("``", "`") for each in _BACKTICKED.findall(formula or "")]
    return not formula or mentions(formula, name) or not all(map(relation.column, quoted))
