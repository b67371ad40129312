"""Checks a policy against the schema, for the operator."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from spanway.adapter import Finding
from spanway.errors import CallError, ConfigError, KeyPath, did_you_mean
from spanway.policy.grants import matches
from spanway_adapters.sql.guard import Admitted
from spanway_adapters.sql.guard.template import Part, Slot, Template, joined
from spanway_adapters.sql.guard.tokens import at
from spanway_adapters.sql.schema import Relation, mentions
from spanway_adapters.sql.scope.bindings import Bindings
from spanway_adapters.sql.scope.hazards import casts_or_divides
from spanway_adapters.sql.scope.names import loosely
from spanway_adapters.sql.scope.restrictions import Restrictions
from spanway_adapters.sql.scope.rules import Rule, compile_rule
from spanway_adapters.sql.scope.terms import INEQUALITIES


def check_names(masks: Sequence[str], rules: Mapping[str, str], restrictions: Restrictions) -> None:
    """Raises ConfigError for a mask or a rule that names nothing."""
    if (masks or rules) and not restrictions.fence.clause:
        message = "Column masks and row rules need PostgreSQL, MySQL, MariaDB, SQLite or DuckDB."
        key: KeyPath = ("row_rules",) if rules else ("mask", "columns")
        raise ConfigError(message, "Give the account a view that shows only what it may see.", at=key)
    relations = restrictions.schema.relations.values()
    for position, glob in enumerate(masks):
        if not any(matches([glob], _columns(relation, relation.labels)) for relation in relations):
            names = [name for relation in relations for name in _columns(relation, [relation.label])]
            hint = did_you_mean(glob, names, "Write table.column; either part may be a glob.")
            raise ConfigError(f'The mask "{glob}" matches no column.', hint, at=("mask", "columns", position))
    for table in rules:
        if not restrictions.stated.labelled(table):
            hint = did_you_mean(table, (relation.label for relation in restrictions.schema.listed))
            raise ConfigError(f'A row rule names "{table}", and there is no such table.', hint, at=("row_rules", table))


def _columns(relation: Relation, labels: Iterable[str]) -> list[str]:
    return [f"{label}.{column.name}" for label in labels for column in relation.columns]


def compiled(rules: Mapping[str, str], restrictions: Restrictions) -> Iterator[tuple[str, Relation, Rule]]:
    for table, text in rules.items():
        for relation in restrictions.stated.labelled(table):
            try:
                yield table, relation, compile_rule(text, relation, restrictions)
            except CallError as error:
                raise unusable(table, error.message, error.hint) from None


def unusable(table: str, reason: str, hint: str) -> ConfigError:
    return ConfigError(f"The row rule of {table} cannot be used. {reason}", hint, at=("row_rules", table))


def trial(relation: Relation, rule: Rule, restrictions: Restrictions) -> Admitted:
    """A query for no rows that fails unless the rule stands on its own.

    Inside a caller's statement, a column that the table lacks would be looked for in the caller's tables.
    """
    condition = [_blank(rule.parts[n + 1 :]) if isinstance(part, Slot) else part for n, part in enumerate(rule.parts)]
    parts = [f"SELECT 1 FROM {restrictions.names.qualified(relation)} WHERE ", *condition, " LIMIT 0"]
    return Template(joined(parts)).fill({}, {}, {})


def _blank(following: Sequence[Part]) -> str:
    """Stands for a claim. MySQL takes no null before COLLATE."""
    return "''" if "".join(map(str, following)).lstrip().lower().startswith("collate") else "NULL"


def gaps(restrictions: Restrictions) -> Iterator[Finding]:
    """What a policy leaves open or shuts out that its author may not expect."""
    yield from _schemas_without_a_dot(restrictions)
    for relation in restrictions.relations:
        yield from _through_foreign_keys(relation, restrictions)
        yield from _through_formulas(relation, restrictions)
        yield from _through_unique_keys(relation, restrictions) if _may_write(restrictions) else ()
        for text in restrictions.on(relation).rules:
            doubts = _doubts(compile_rule(text, relation, restrictions), relation, restrictions)
            yield from (Finding("warning", relation.label, doubt, ("row_rules",)) for doubt in doubts)
    for view in restrictions.stated.ruled:
        for table in filter(restrictions.shows, restrictions.lineage.sources(view)):
            if table.kind != "view" and restrictions.outrules(view, table) and not restrictions.trusts(table):
                message = f"It lacks a row rule of the view {view.label}, so it shows what that hides of it."
                yield Finding("warning", table.label, f"{message} If that matters, give it one.", ("row_rules",))
    for relation in restrictions.schema.relations.values():
        if restrictions.trusts(relation) and not restrictions.hidden(relation):
            yield from _through_trust(relation, restrictions)
    for relation in restrictions.schema.listed if restrictions.apply else ():
        if not restrictions.hidden(relation) and not restrictions.shows(relation):
            message = "It could show data that the policy withholds. To offer it all the same, list it under trusted."
            yield Finding("skipped", relation.label, message)


def _schemas_without_a_dot(restrictions: Restrictions) -> Iterator[Finding]:
    listed = restrictions.schema.listed
    for glob in (glob for globs in restrictions.grant.include for glob in globs):
        near = next((each for each in listed if matches([glob], each.labels)), None)
        if near and not any(each.is_opened_by([glob]) for each in listed):
            message = f'include "{glob}" matches no table. For a whole schema, write "{near.schema}.*".'
            yield Finding("warning", "include", message, ("include",))


def _doubts(rule: Rule, relation: Relation, restrictions: Restrictions) -> Iterator[str]:
    # The other engines answer such faults with null or zero.
    if restrictions.guard.grammar.dialect in ("postgres", "duckdb") and casts_or_divides(rule.outline):
        yield (
            "Its row rule casts or divides. Where that fails on a hidden row, so does the statement. "
            "Compare a column as it is."
        )
    if _may_write(restrictions) and (opened := next(_trusted_sources(rule, restrictions), None)):
        yield f"Its row rule reads {opened.label}, which is trusted. A caller who can write to that can widen the rule."
    if _may_write(restrictions) and _is_bounded_by_withheld(rule, relation, restrictions):
        yield "Its row rule has a bound and reads withheld data. A caller can find that bound by trying writes."
    if stray := next(Bindings(rule.outline, relation, rule.reads, restrictions.names).strays(), None):
        yield (
            f'In a sub-select of its row rule, "{stray.name}" is the column of {stray.table.label}. '
            "Put the table's name before it, or a change of schema could turn it into another."
        )
    if rule.own_function:
        yield f"Its row rule calls {rule.own_function}, which may read any table. Only trusted ones can be written."
    if restrictions.guard.grammar.dialect != "postgres" and (enum := _bounded_enum(rule, relation)):
        yield f"Its row rule has a bound and reads the enum {enum}, which a text meets in alphabetical order. Use IN."


def _may_write(restrictions: Restrictions) -> bool:
    return restrictions.grant.writes in ("confirm", "allow")


def _trusted_sources(rule: Rule, restrictions: Restrictions) -> Iterator[Relation]:
    lineage = restrictions.lineage
    tables = (each for read in rule.reads.values() for each in (read, *lineage.sources(read)))
    kin = (each for table in tables for each in lineage.kin(table) if each.kind in ("table", "partition"))
    return (each for each in kin if restrictions.trusts(each) and not restrictions.hidden(each))


def _bounded_enum(rule: Rule, relation: Relation) -> str | None:
    tokens = rule.outline.tokens
    beside = {
        at(tokens, n + step).name
        for n, each in enumerate(tokens)
        if each.keyword in INEQUALITIES
        for step in (-1, 1, 3)
    }
    columns = (column for table in (relation, *rule.reads.values()) for column in table.columns)
    return next((each.name for each in columns if each.kind == "enum" and each.name.lower() in beside), None)


def _is_bounded_by_withheld(rule: Rule, relation: Relation, restrictions: Restrictions) -> bool:
    tokens, tables = rule.outline.tokens, [relation, *rule.reads.values()]
    masked = {loosely(name) for table in tables for name in restrictions.masked(table)}
    withheld = any(map(restrictions.hidden, tables)) or any(loosely(token.name) in masked for token in tokens)
    return withheld and any(token.keyword in INEQUALITIES for token in tokens)


def _through_trust(relation: Relation, restrictions: Restrictions) -> Iterator[Finding]:
    is_meant_to_be_ruled = relation.kind in ("table", "partition") or restrictions.stated.on(relation).rules
    if is_meant_to_be_ruled and (ruled := restrictions.rule_passed_by(relation)):
        message = f"It is trusted and lacks a row rule of {ruled.label}, so it shows rows which that hides."
        yield Finding("warning", relation.label, f"{message} Give it that rule too.", ("row_rules",))
    for name in sorted({column.name for column in relation.columns} - restrictions.masked(relation)):
        roots = restrictions.lineage.roots(relation, name)
        for source in restrictions.lineage.sources(relation):
            for own in sorted(restrictions.masked(source)):
                if own == name or (source.key, own) in roots:
                    message = f"It is trusted, and may show {source.label}.{own}, which is masked. Mask it too."
                    yield Finding("warning", f"{relation.label}.{name}", message, ("mask", "columns"))


def _through_foreign_keys(relation: Relation, restrictions: Restrictions) -> Iterator[Finding]:
    for key in relation.foreign_keys:
        if not (target := restrictions.schema.relations.get(key.target)):
            continue
        if restrictions.outrules(target, relation) and not restrictions.outrules(relation, target):
            lack = "no row rule to match that table's" if restrictions.on(relation).rules else "no row rule"
            message = f"It has a foreign key to {target.label} and {lack}, so it shows what belongs to hidden rows."
            yield Finding("warning", relation.label, f"{message} Give it a rule, or exclude it.", ("row_rules",))
        for own, other in zip(key.columns, key.target_columns, strict=False):
            if other in restrictions.masked(target) and own not in restrictions.masked(relation):
                message = f"It holds the values of {target.label}.{other}, which is masked. Mask it too."
                yield Finding("warning", f"{relation.label}.{own}", message, ("mask", "columns"))


def _through_formulas(relation: Relation, restrictions: Restrictions) -> Iterator[Finding]:
    masked = restrictions.masked(relation)
    for column in (each for each in relation.columns if each.generated and each.name in masked):
        read = [
            each.name for each in relation.columns if each is not column and mentions(column.default or "", each.name)
        ]
        if read and masked.isdisjoint(read):
            message = f"It is masked, but computed from {', '.join(read)}, which can be read. Mask that too."
            yield Finding("warning", f"{relation.label}.{column.name}", message, ("mask", "columns"))


def _through_unique_keys(relation: Relation, restrictions: Restrictions) -> Iterator[Finding]:
    for name in sorted(restrictions.masked(relation)):
        if relation.is_in_unique_key(name):
            message = "It is masked, but in a unique key. A caller who can insert rows can find its values by clashes."
            yield Finding("warning", f"{relation.label}.{name}", message, ("mask", "columns"))
