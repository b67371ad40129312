"""Finds the conditions that cannot fail, whatever a row holds.

Such a condition may meet a hidden row, since all it can do is drop it. These are the ones that reach an index.
Whatever is not recognised here stays behind the fence, so a gap in this module costs speed and nothing else.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Block, Outline, TableUse, Tokens
from spanway_adapters.sql.guard.tokens import Token, at, dotted, split
from spanway_adapters.sql.schema import Column, Relation
from spanway_adapters.sql.scope.constants import TRUTHS, Constants, Form, Sort
from spanway_adapters.sql.scope.fences import Fence
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.rules import Rule
from spanway_adapters.sql.scope.seeks import finds_alike, joins_alike
from spanway_adapters.sql.scope.terms import OPERATORS, terms

Place = tuple[TableUse, Column]
Link = tuple[Place, Place]

KEY_KINDS = words("integer uuid")
"""Those that have no collation and one spelling for each value."""
EQUALITIES = words("= == in")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_PLAIN_KINDS = words("integer decimal float boolean text enum uuid date time timestamp")
_FITS = {"number": words("integer decimal float"), "text": words("text enum uuid"), "other": frozenset()}
_UNKNOWN = frozenset([Form()])
_ODD_TYPES = re.compile(r"(bit|year|set)\b")  # MySQL's indexes on these find values that a scan does not.
_PLAIN_CASTS = words("date timestamp timestamptz uuid int integer bigint numeric text")


@dataclass(frozen=True)
class Comparison:
    """A column against constants."""

    place: Place
    operator: str
    operand: Tokens
    numeric: bool


@dataclass
class Comparisons:
    restrictions: Restrictions
    fence: Fence
    outline: Outline
    relations: Mapping[TableUse, Relation]
    rules: Callable[[Relation], Sequence[Rule]]
    constants: Constants

    def __post_init__(self) -> None:
        self._sorts, self._forms = dict(self.constants.sorts), dict(self.constants.forms)
        self._uses = Counter(token.text for token in self.outline.tokens if token.kind == "placeholder")

    def places(self, reference: Tokens, block: Block) -> list[Place]:
        """The columns of this block's tables that a name stands for; several where USING merges them."""
        parts, names = dotted(reference), self.restrictions.names
        if not parts or 2 * len(parts) - 1 != len(reference):
            return []
        known = [use for use in block.tables if use in self.relations and not (use.renames_columns or use.in_history)]
        merges = any(token.keyword in ("using", "natural") for token in block.clauses.get("from", ()))
        if len(parts) == 1 and merges and len(known) < block.items:
            return []  # It may stand for a sub-select's column too.
        return [
            (use, column)
            for use in known
            if len(parts) == 1 or names.written(parts[-2]) == names.written(use.handle)
            if len(parts) < 3 or self.relations[use] in names.candidates(parts[:-1])
            if (column := names.column(self.relations[use], parts[-1]))
        ]

    def plain_place(self, reference: Tokens, block: Block) -> Place | None:
        places = self.places(reference, block)
        if len(places) != 1 or at(reference, 0).keyword in ("true", "false", "null", "user", "current_date"):
            return None
        use, column = places[0]
        if column.generated or self.relations[use].kind == "view":
            return None  # Working out its value can fail.
        if column.collation == "rtrim":
            return None  # Under some plans SQLite's Bloom filter drops a row that matches.
        plain = column.kind in _PLAIN_KINDS and column.name not in self.restrictions.masked(self.relations[use])
        return places[0] if plain and not _ODD_TYPES.match(column.type) else None

    def misleads_rule(self, place: Place) -> bool:
        """Whether a rule could let a row pass if the planner tested it on a value that only equals the row's own."""
        use, column = place
        if not self.fence.swaps_equals or (column.kind in KEY_KINDS and "zerofill" not in column.type):
            return False
        return any(rule.may_tell_apart(column) for rule in self.rules(self.relations[use]))

    def _sort(self, tokens: Tokens) -> Sort | None:
        """None unless it is a constant. Arithmetic is left out: it may fail late, once a hidden row has matched."""
        first, last = at(tokens, 0), at(tokens, len(tokens) - 1)
        if last.kind == "number" and (len(tokens) == 1 or (len(tokens) == 2 and first.keyword == "-")):
            return "number"
        if len(tokens) == 1 and first.kind in ("string", "placeholder"):
            return "text" if first.kind == "string" else self._sorts.get(first.text[1:], "other")
        typed = len(tokens) == 2 and first.keyword in ("date", "timestamp") and last.kind == "string"
        cast = len(tokens) == 3 and tokens[1].keyword == "::" and last.keyword in _PLAIN_CASTS
        truth = len(tokens) == 1 and first.keyword in ("true", "false")
        return "other" if typed or truth or (cast and self._sort(tokens[:1]) == "text") else None

    def comparison(self, term: Tokens, block: Block) -> Comparison | None:
        cut = next((n for n, token in enumerate(term) if token.keyword in OPERATORS | {"in", "between"}), 0)
        left, operator, right = term[:cut], at(term, cut).keyword, term[cut + 1 :]
        if operator in OPERATORS and self._sort(left):
            left, operator, right = right, _MIRRORED.get(operator, operator), left
        constants: list[Tokens] = [right]
        if operator == "between":
            constants = list(split(right, "and"))
        elif operator == "in" and len(right) == 1 and right[0].keyword == "(":
            constants = list(split(right[0].inside))
        place = self.plain_place(left, block)
        if not place or not all(self._fits(constant, place[1]) for constant in constants):
            return None
        forms = [form for each in constants for form in self._forms_of(each[-1])]
        if self.fence.rounds_keys and not finds_alike(place[1], operator, forms):
            return None
        return Comparison(place, operator, right, all(self._sort(each) == "number" for each in constants))

    def _fits(self, constant: Tokens, column: Column) -> bool:
        if (sort := self._sort(constant)) is None or self._may_convert(constant, column):
            return False
        strict = self.fence.casts_columns or (self.fence.strict_writes and self.outline.verb != "select")
        if strict or (self.fence.strict_texts and column.kind in _FITS["text"]):
            return column.kind in _FITS[sort] or (not strict and constant[-1].keyword == column.kind)
        return True

    def _may_convert(self, constant: Tokens, column: Column) -> bool:
        """Whether the engine may leave a conversion until it has a row, or convert the column itself."""
        if constant[-1].keyword == "timestamptz" and column.kind == "timestamp" and "with time zone" not in column.type:
            return True  # The hour that a zone skips breaks the order of the column's index.
        is_shared = self._uses[constant[0].text] > 1 and self._sort(constant[:1]) != "number"
        return self.fence.infers_types and is_shared and (len(constant) > 1 or column.kind not in _FITS["text"])

    def _forms_of(self, constant: Token) -> frozenset[Form]:
        if constant.keyword in TRUTHS:
            return frozenset([Form("number")])
        return self._forms.get(constant.text[1:] if constant.kind == "placeholder" else constant.index, _UNKNOWN)

    def link(self, term: Tokens, block: Block) -> Link | None:
        """An equality between two columns of one kind."""
        sides = [self.plain_place(side, block) for side in split(term, "=")]
        if len(sides) != 2 or not sides[0] or not sides[1] or sides[0][1].kind != sides[1][1].kind:
            return None
        if self.fence.rounds_keys and not joins_alike(sides[0][1], sides[1][1]):
            return None
        if self.misleads_rule(sides[0]) or self.misleads_rule(sides[1]):
            return None
        if sides[0][1].kind == "timestamp" and sides[0][1].type != sides[1][1].type:
            return None  # Only one may have a zone.
        # PostgreSQL finds that two collations clash only when it compares a row.
        collations = {column.type.partition(" collate ")[2] for _, column in (sides[0], sides[1])} - {""}
        return (sides[0], sides[1]) if len(collations) < 2 else None

    def harmless(self, condition: Tokens, block: Block) -> bool:
        parts = terms(condition, words("and or")) if condition else ()
        return not self.fence.casts_columns and all(self._is_harmless(term, block) for term in parts)

    def _is_harmless(self, term: Tokens, block: Block) -> bool:
        tested, *test = split(term, "is")
        if [[token.keyword for token in each] for each in test] in ([["null"]], [["not", "null"]]):
            return bool(self.plain_place(tested, block))
        if comparison := self.comparison(term, block):  # MySQL makes an equality of `BETWEEN a AND a`.
            return not (comparison.operator in EQUALITIES | {"between"} and self.misleads_rule(comparison.place))
        return bool(self.link(term, block))
