"""A database as a source: what it offers, and what an operator should know of it."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Literal

from spanway.adapter import Adapter, ConfigError, Credential, Finding, Grant, Inventory, Policy, Source
from spanway_adapters.sql import describing
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.inventory import GENERAL_TOOLS, inventory_of, title_of
from spanway_adapters.sql.settings import DatabaseSettings
from spanway_adapters.sql.tools.named import NamedQueryTool, prepared
from spanway_adapters.sql.trials import verify_restrictions


class SqlAdapter(Adapter[DatabaseSettings]):
    def __init__(self, source: Source[DatabaseSettings]) -> None:
        super().__init__(source)
        self._database: Database | None = None
        self._named: Sequence[NamedQueryTool] | None = None

    async def _opened(self) -> Database:
        if self._database is None:
            database = await asyncio.to_thread(Database, self.source, GENERAL_TOOLS)  # It imports a driver.
            _verify_credentials(self.source.settings, database)
            self._database = self._database or database
        return self._database

    async def discover(self) -> Inventory:
        database = await self._opened()
        schema = await database.outline()
        # Only at the start: a later change that breaks one query should not take the whole source away.
        if self._named is None:
            self._named = await prepared(database)
        return await asyncio.to_thread(inventory_of, database, schema, self._named)

    async def rediscover(self) -> Inventory:
        await (await self._opened()).recheck(at_any_cost=True)
        return await self.discover()

    async def verify(self, policy: Policy) -> Sequence[Finding]:
        database = await self._opened()
        _verify_credentials(policy, database)
        return await verify_restrictions(policy, database, self._named or ())

    async def overview(self, grant: Grant) -> str:
        database = await self._opened()
        if self.source.settings.free_sql is False and not self.source.settings.table_tools:
            return ""
        return describing.overview((await database.gate(grant)).sight)

    async def check(self, grant: Grant, credential: Credential | None) -> Sequence[Finding]:
        database = await self._opened()
        powers = await database.ask(database.dialect.catalog.powers, credential)
        user = credential.username if credential else database.dialect.url.username
        account = f"account {user}" if user else "connection"
        findings = [Finding("ok", account, f"Connected to {title_of(database, await database.outline())}.")]
        meant_to_write = grant.writes != "deny" and self.source.settings.write_credential in (None, credential)
        beyond = [words for power, words in powers.items() if power == "administer" or not meant_to_write]
        if beyond:
            advice = "Spanway holds it to the policy, but an account with fewer rights is a second line of defence."
            findings.append(Finding("warning", account, f"It can {' and '.join(beyond)}. {advice}"))
        if not database.dialect.read_only_session:
            message = (
                f"Spanway cannot make a {database.dialect.title} session read-only, or tell what the account may do."
            )
            findings.append(Finding("warning", account, f"{message} Use one that can only read."))
        return findings

    async def maskable(self) -> Mapping[Literal["fields", "columns"], Sequence[str]]:
        gate = await (await self._opened()).gate(Grant.of(self.source.settings))
        tables = [relation for relation in gate.sight.relations.values() if relation.kind != "view"]
        return {"columns": [f"{table.label}.{column.name}" for table in tables for column in table.columns]}

    async def aclose(self) -> None:
        if self._database:
            await self._database.aclose()


def _verify_credentials(policy: Policy, database: Database) -> None:
    for key in ("credential", "write_credential"):
        credential: Credential | None = getattr(policy, key)
        if credential and not database.dialect.takes_login:
            raise ConfigError(f"{database.dialect.title} has no logins.", f"Remove {key}.", at=(key,))
        if credential and credential.username is None:
            raise ConfigError("A database takes no credential of this kind.", "Give username and password.", at=(key,))
