"""Follows a rule from its leaves up, to find what each claim is compared with or used as."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from spanway_adapters.sql.guard.grammars import words
from spanway_adapters.sql.guard.outline import Outline, Tokens
from spanway_adapters.sql.guard.tokens import Token, at, split
from spanway_adapters.sql.schema import Column
from spanway_adapters.sql.scope.claims import Kind
from spanway_adapters.sql.scope.constants import TRUTHS
from spanway_adapters.sql.scope.evidence import JSON, Evidence, likely, of_column, pooled, surely
from spanway_adapters.sql.scope.expressions import cut, folded, is_query, join_conditions, without_alias
from spanway_adapters.sql.scope.signatures import CASTS, CHOOSERS, CLOCKS, SEARCHERS, SIGNATURES
from spanway_adapters.sql.scope.terms import INEQUALITIES, OPERATORS, lone_name

Row = Sequence[Evidence]

_PATTERNS = words("like ilike glob regexp rlike similar")
_COMPARES = OPERATORS | _PATTERNS | words("<=> is in between escape && @> <@")
_MATCHES = words("= == in member")
_FILLERS = words("not distinct from symmetric to of binary")
_ARITHMETIC = words("+ - * / % div mod & | << >>")


@dataclass(frozen=True)
class Place:
    """Where a claim stands."""

    evidence: Evidence
    operator: str = ""
    """Empty where it is not compared, as in a function's arguments."""
    is_safe: bool = True
    """A value of another type could only match fewer rows, or is a function's to judge."""


@dataclass
class Inference:
    outline: Outline
    literals: Mapping[int, str]
    columns: Callable[[Tokens], Sequence[Column]]
    """What a dotted name may stand for."""
    dialect: str
    places: dict[Token, Place] = field(default_factory=dict)
    """It lacks the claims whose place was not understood."""
    converts: bool = False
    """A column may have to be converted to meet what it is compared with."""

    def condition(self, tokens: Tokens, affirmed: bool = False) -> Evidence:
        """`affirmed` says that a row gains nothing by its being false."""
        value = pooled(self._row(tokens, affirmed))
        self.converts |= not value.stored <= {"boolean"} or value == Evidence()
        self._settle(value.taken_as("boolean"))
        return surely("boolean")

    def _settle(self, evidence: Evidence, operator: str = "", is_safe: bool = True) -> Evidence:
        self.converts |= bool(operator and evidence.firm and not evidence.is_uniform)
        self.places |= dict.fromkeys(evidence.claims, Place(evidence, operator, is_safe))
        return replace(evidence, claims=())

    def _expect(self, tokens: Tokens, kind: Kind | None) -> Evidence:
        value = self._value(tokens)
        return self._settle(value.taken_as(kind) if kind else value)

    def _value(self, tokens: Tokens) -> Evidence:
        return pooled(self._row(tokens))

    def _row(self, tokens: Tokens, affirmed: bool = False) -> Row:
        tokens = folded(tokens)
        parts, connectives = cut(tokens, words("and or xor || &&" if self.dialect == "mysql" else "and or"))
        if connectives:
            return [pooled(self.condition(part, affirmed and "xor" not in connectives) for part in parts)]
        if at(tokens, 0).keyword == "not" or (at(tokens, 0).keyword == "!" and len(tokens) == 2):
            return [self.condition(tokens[1:])]
        compares = _COMPARES | ({"member"} if any(token.keyword == "of" for token in tokens) else set())
        if (comparison := cut(tokens, compares))[1]:
            return [self._compare(*comparison, affirmed and not any(each.keyword == "not" for each in tokens))]
        if [token.keyword for token in tokens] in (["("], ["exists", "("], ["any", "("], ["all", "("], ["some", "("]):
            row = self._brackets(tokens[-1], affirmed)
            return [self._settle(pooled(row)).taken_as("boolean")] if tokens[0].keyword == "exists" else row
        return [self._calculation(tokens)]

    def _compare(self, operands: Sequence[Tokens], operators: Sequence[str], affirmed: bool) -> Evidence:
        operands = [[token for token in each if token.keyword not in _FILLERS] for each in operands]
        affirmed = affirmed and len(operators) == 1 and operators[0] in _MATCHES
        *others, last = operands
        is_list = operators[-1] == "in" and len(last) == 1 and last[0].keyword == "(" and not is_query(last[0])
        rows = [self._row(each) for each in (operands[:-1] + split(last[0].inside) if is_list else others)]
        rows += [] if is_list else [self._row(last, affirmed and operators[0] == "in")]
        operator = next((each for each in operators if each in INEQUALITIES), operators[0])
        for values in zip_longest(*rows, fillvalue=Evidence()):
            evidence = pooled(values).taken_as("text") if operator in _PATTERNS else pooled(values)
            self.converts |= operator != "is" and (evidence.kind is None or Evidence() in values)
            self._settle(evidence, operator, affirmed or (operator, at(last, 0).keyword) == ("is", "null"))
        return surely("boolean")

    def _brackets(self, group: Token, affirmed: bool = False) -> Row:
        if is_query(group):
            return self._query(group, affirmed)
        items = split(group.inside)
        return self._row(items[0], affirmed) if len(items) == 1 else [self._value(item) for item in items]

    def _query(self, group: Token, affirmed: bool) -> Row:
        blocks = [each for each in self.outline.blocks if at(each.clauses.get("select", ()), 0) in group.inside]
        affirmed = affirmed and all(token.keyword not in ("except", "having", "limit") for token in group.inside)
        rows = []
        for block in blocks:
            results = [without_alias(item) for item in split(block.clauses["select"])]
            is_plain = affirmed and all(len(item) == 1 or lone_name(item) for item in results)
            rows.append([self._value(item) for item in results])
            for condition in filter(None, map(block.clauses.get, ("where", "having", "qualify"))):
                self.condition(condition, is_plain)
            self._from(block.clauses.get("from", ()))
            for name in ("limit", "offset"):
                self._expect(block.clauses.get(name, ()), "integer")
        known = {token for block in blocks for clause in block.clauses.values() for token in clause}
        self._search([token for token in group.inside if token not in known])
        return [pooled(values) for values in zip_longest(*rows, fillvalue=Evidence())]

    def _from(self, clause: Tokens) -> None:
        conditions = list(join_conditions(clause))
        for condition in conditions:
            self.condition(condition)
        for position, token in enumerate(clause):
            if token.keyword == "(" and not any(token in each for each in conditions):
                is_call = at(clause, position - 1).name and clause[position - 1].keyword not in ("join", "lateral")
                if is_call or is_query(token):
                    self._search([token])
                else:
                    self._from(token.inside)

    def _search(self, tokens: Tokens) -> None:
        """For syntax that says nothing of types, but may hold some that does."""
        for token in tokens:
            if token.keyword == "case":
                self._case(token)
            elif token.inside and is_query(token):
                self._query(token, affirmed=False)
            elif token.inside:
                self._settle(pooled(self._brackets(token)))

    def _calculation(self, tokens: Tokens) -> Evidence:
        tokens = split(tokens, "collate")[0]
        if (joined := cut(tokens, {"||"}))[1]:
            values = [self._expect(part, "text") for part in joined[0]]
            return replace(surely("text"), holds_lists=any(each.holds_lists for each in values))
        operands, operators = cut(tokens, _ARITHMETIC)
        if not operators and at(tokens, 0).keyword != "interval":
            return self._operand(tokens)
        spans = [each for each in operands if at(each, 0).keyword == "interval"]
        for span in spans:
            self._expect(span[1:2], "number")
        beside = [{*operators[max(n - 1, 0) : n + 1]} for n in range(len(operands))]
        factors = [each for each, signs in zip(operands, beside, strict=True) if spans and signs & {"*", "/"}]
        for factor in (each for each in factors if each not in spans):
            self._expect(factor, "number")
        value = pooled(self._value(each) for each in operands if each not in spans + factors)
        if spans:
            return pooled([value, likely("moment")])
        if self.dialect in ("sqlite", "mysql") or value.is_numeric:
            return self._settle(value.taken_as("number"))
        return replace(self._settle(value), firm=frozenset(), loose=frozenset())

    def _operand(self, tokens: Tokens) -> Evidence:
        first, last = at(tokens, 0), at(tokens, len(tokens) - 1)
        if len(cast := split(tokens, "::")) > 1:
            return self._cast(cast[0], cast[1], cast[-1])
        if first.keyword == "binary" and len(tokens) > 1:
            return self._expect(tokens[1:], "text")
        if first.kind == "placeholder" and len(tokens) == 1:
            return Evidence(claims=(first,))
        if first.kind in ("string", "number") and len(tokens) == 1:
            return likely(self._literal(first))
        if len(tokens) == 1 and first.keyword in TRUTHS:
            return likely("boolean")
        if len(tokens) == 1 and first.keyword in CLOCKS:
            return likely("moment")
        if len(tokens) == 1 and first.keyword == "case":
            return self._case(first)
        if name := lone_name(tokens):
            return pooled(map(of_column, self.columns(name)))
        if last.keyword == "(" and (name := lone_name(tokens[:-1])):
            return self._call(name[-1].name, last)
        if (first.keyword, last.keyword, len(tokens)) == ("array", "[", 2):
            return replace(pooled(self._brackets(last)), holds_lists=True)
        self._search(tokens)
        if self.dialect == "postgres" and at(tokens, len(tokens) - 2).keyword in ("->", "#>"):
            return JSON
        gives_text = self.dialect != "sqlite" and at(tokens, len(tokens) - 2).keyword == "->>"
        return likely("text") if gives_text else Evidence()

    def _literal(self, token: Token) -> Kind:
        text = self.literals.get(token.index, token.text)
        if token.kind == "string":
            return "truth" if text[1:-1] in TRUTHS else "text"
        return "flag" if text in ("0", "1") and self.dialect in ("sqlite", "mysql") else "number"

    def _cast(self, value: Tokens, first_type: Tokens, last_type: Tokens) -> Evidence:
        is_json = at(first_type, 0).name in ("json", "jsonb")
        lists, stored = (
            is_json or any(token.keyword == "[" for token in first_type),
            JSON.stored if is_json else frozenset(),
        )
        kind, inner = CASTS.get(at(first_type, 0).name), self._value(value)
        if self.dialect == "mysql" and at(first_type, 0).name == "decimal" and not _has_a_scale(first_type):
            kind = "integer"  # It would round a fraction.
        self._settle(Evidence(frozenset({kind or "any"}), claims=inner.claims, holds_lists=lists, stored=stored))
        return Evidence(frozenset(filter(None, [CASTS.get(at(last_type, 0).name)])), holds_lists=lists, stored=stored)

    def _case(self, case: Token) -> Evidence:
        (subject, *parts), keywords = cut(case.inside, words("when then else"))
        tests = [part for part, keyword in zip(parts, keywords, strict=True) if keyword == "when"]
        if subject:
            self._settle(pooled(map(self._value, [subject, *tests])), "=", is_safe=False)
        for test in () if subject else tests:
            self.condition(test)
        return pooled(self._value(part) for part in parts if part not in tests)

    def _call(self, name: str, group: Token) -> Evidence:
        if name in ("cast", "try_cast") and len(halves := split(group.inside, "as")) == 2:
            return self._cast(halves[0], halves[1], halves[1])
        arguments = [[group]] if is_query(group) else [without_alias(each) for each in split(group.inside)]
        if name in ("if", "iif"):
            self.condition(arguments[0])
            return pooled(map(self._value, arguments[1:]))
        if name in CHOOSERS:
            return pooled(map(self._value, arguments))
        if name in SEARCHERS:
            self._settle(pooled(map(self._value, arguments)), "=")
            return surely("boolean")
        kinds = SIGNATURES[name].arguments if name in SIGNATURES else ()
        values = [self._expect(each, [None, *kinds[: n + 1]][-1]) for n, each in enumerate(arguments)]
        if name in SIGNATURES:
            return likely("moment") if SIGNATURES[name].result == "moment" else surely(SIGNATURES[name].result)
        # MySQL takes a word for 0 where it meets a number, which a function of numbers may well give.
        return likely("number") if self.dialect == "mysql" and Evidence(pooled(values).firm).is_numeric else Evidence()


def _has_a_scale(decimal: Tokens) -> bool:
    return len(split(at(decimal, 1).inside)) > 1
