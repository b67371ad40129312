"""Tries a policy's masks and row rules on the database before any caller depends on them."""

import asyncio
from collections.abc import Iterator, Sequence

from spanway.adapter import Finding, Grant, Policy
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.failures import explained
from spanway_adapters.sql.scope import verify
from spanway_adapters.sql.statement import Statement
from spanway_adapters.sql.tools.named import NamedQueryTool

_OPEN = Grant()


async def verify_restrictions(policy: Policy, database: Database, named: Sequence[NamedQueryTool]) -> Sequence[Finding]:
    """`policy` is the source's or a role's. Raises ConfigError."""
    if not (policy.mask.columns or policy.row_rules or policy.exclude or policy.include is not None):
        return ()
    source = database.settings
    restrictions = (await database.gate(Grant.of(source, None if policy is source else policy))).sight.restrictions
    await asyncio.to_thread(verify.check_names, policy.mask.columns, policy.row_rules, restrictions)
    for table, relation, rule in verify.compiled(policy.row_rules, restrictions):
        trial = Statement(verify.trial(relation, rule, restrictions).pieces)
        if fault := await database.fault_in(trial):
            error = explained(fault, database.dialect, (await database.gate(_OPEN)).sight, trial.text)
            raise verify.unusable(table, error.message, error.hint)
    return [*verify.gaps(restrictions), *_refused(named, restrictions.grant)]


def _refused(named: Sequence[NamedQueryTool], grant: Grant) -> Iterator[Finding]:
    """A query of a hidden table is left out as meant. Any other refusal may surprise its author."""
    for tool in named:
        is_wanted = not grant.excludes([tool.name]) and not (tool.writes and grant.writes == "deny")
        if is_wanted and (error := tool.obstacle(grant)) and error.code == "denied":
            message = f"The query {tool.name} is not offered. {error.message} Rewrite it, or give it trusted: true."
            yield Finding("warning", tool.name, message)
