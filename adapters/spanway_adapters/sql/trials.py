"""Tries a policy's masks and row rules on the database before any caller depends on them."""

import asyncio
from collections.abc import Sequence

from spanway.adapter import Finding, Grant, Policy
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.failures import explained
from spanway_adapters.sql.scope import verify
from spanway_adapters.sql.statement import Statement

_OPEN = Grant()


async def verify_restrictions(policy: Policy, database: Database) -> Sequence[Finding]:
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
    return list(verify.gaps(restrictions))
