"""One source's database: its connections, its schema and its gates, as the tools use them."""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from spanway.adapter import CallError, Context, Credential, Grant, Source
from spanway.policy.grants import matches
from spanway_adapters.sql.accounts import OtherAccount, Settings
from spanway_adapters.sql.address import locate, logged_in, tls_files
from spanway_adapters.sql.dialects import dialect_for
from spanway_adapters.sql.dialects.base import Connection, EngineError
from spanway_adapters.sql.failures import explained, unquoted, with_masks, withheld
from spanway_adapters.sql.gate import Gate
from spanway_adapters.sql.guard import Guard
from spanway_adapters.sql.pool import Pool
from spanway_adapters.sql.rows import Bounds, HugeValueError, Rows
from spanway_adapters.sql.schema import Schema
from spanway_adapters.sql.scope import Restrictions, misfit
from spanway_adapters.sql.settings import DatabaseSettings
from spanway_adapters.sql.statement import Statement
from spanway_adapters.sql.transaction import transact
from spanway_adapters.sql.turns import turn
from spanway_adapters.sql.watch import SchemaWatch

T = TypeVar("T")

_TICK_SECONDS = 5.0
_SHARE_SPENT_QUEUED = 0.8
"""Of a call's time. The rest is kept so that it hears `unavailable`, which says more than `timeout`."""
_UNNOTICED_SECONDS = 0.02
_MOST_GATES = 256
_FAULTS_OF_A_RULE = ("no table", "no column", "malformed", "mistyped", "bad value", "denied", "other")
_FAULTS_OF_A_SERVER = ("login", "unreachable", "lost", "busy")


class Database:
    """Making it reads no more than files. Its methods raise CallError."""

    def __init__(self, source: Source[DatabaseSettings], general_tools: Sequence[str] = ()) -> None:
        """`general_tools` are what an `exclude` may name apart from tables and named queries."""
        self.settings = settings = source.settings
        url, tls = locate(settings.database, source.folder), tls_files(settings.tls, source.folder)
        self.dialect = dialect_for(url, tls, settings)
        # The watch has a connection of its own, so that it never waits behind slow calls.
        self._watch = SchemaWatch(self.dialect, self._new_pool(settings.credential, False, 1), source.changed)
        self._pools: dict[tuple[Credential | None, bool], Pool] = {}
        self._guarded: tuple[Schema, Guard] | None = None
        self._gates: dict[Grant, Gate] = {}
        self._accounts: dict[Credential | None, OtherAccount] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._tool_names = [*general_tools, *settings.queries]

    async def outline(self) -> Schema:
        """The schema as far as it is known: a large one has only its names at first."""
        self._timer = self._timer or asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)
        with self._explaining():
            return await self._watch.latest()

    async def recheck(self, *, at_any_cost: bool = False) -> None:
        """Look for a change of schema now, unless that is costly and was done lately."""
        await (self._watch.recheck(math.inf) if at_any_cost else self._watch.recheck())

    async def is_outdated(self, statement: Statement) -> bool:
        """Whether a look, made now unless that would slow the calls much, finds another schema than it assumes."""
        if statement.assumes is None:
            return False
        with self._explaining():
            await self._watch.look(cheap=_UNNOTICED_SECONDS)
        return self._watch.known is not statement.assumes.schema

    async def _confirm(self, statements: Sequence[Statement], context: Context) -> None:
        """A statement that waited for a migration's lock has run on another schema than it was judged by."""
        if await self.is_outdated(statements[0]):
            gate = await self._tried(await self.gate(context.grant))
            if not all(map(gate.upholds, statements)):
                raise _overtaken()
        await self._check_account(statements[0], context)

    async def gate(self, grant: Grant) -> Gate:
        try:
            schema = await self._watch.current()
        except EngineError as error:
            raise explained(error, self.dialect) from None
        gate = self._gate(schema, grant)
        if not all(matches([glob], self._tool_names) for glob in gate.restrictions.idle_excludes):
            raise misfit()  # A renamed table would be open under its new name.
        return gate

    def known_gate(self, grant: Grant) -> Gate | None:
        """Without asking the database. None until the schema is complete, which `verify` awaits for any restriction."""
        schema = self._watch.known
        return self._gate(schema, grant) if schema and schema.complete else None

    async def through_gate(self, grant: Grant, draft: Callable[[Gate], T]) -> T:
        """What `draft` makes of the schema. A refusal counts only if the schema has not changed meanwhile."""
        gate = await self.gate(grant)
        try:
            return draft(await self._tried(gate))
        except CallError:
            await self._watch.recheck()
            if (fresh := await self.gate(grant)) is gate:
                raise
        return draft(await self._tried(fresh))

    async def _tried(self, gate: Gate) -> Gate:
        """The engine would look for a column that a rule has lost among the caller's own."""
        if not gate.is_tried:
            for trial in gate.trials():
                if await self.fault_in(trial):
                    raise misfit()
            gate.is_tried = True
        return gate

    async def fault_in(self, trial: Statement) -> EngineError | None:
        """What is wrong with the rule that `trial` holds."""

        async def run(connection: Connection) -> EngineError | None:
            try:
                await connection.run(trial)
            except EngineError as error:
                if error.fault not in _FAULTS_OF_A_RULE:
                    raise
                return error
            return None

        return await self.ask(run, self.settings.credential)

    async def read(self, statement: Statement, bounds: Bounds, context: Context) -> Rows:
        try:
            rows = await self._run(lambda connection: connection.run(statement, bounds), statement, context, False)
        except HugeValueError:
            return await self.read(statement, replace(bounds, clipped_at_source=True), context)
        await self._confirm([statement], context)
        return rows

    async def write(self, statements: Sequence[Statement], context: Context) -> Rows:
        confirm = partial(self._confirm, statements, context)
        work = partial(transact, statements=statements, limits=context.grant.limits, confirm=confirm)
        async with turn(await self.gate(context.grant), context):
            return await self._run(work, statements[0], context, True)

    async def ask(self, question: Callable[[Connection], Awaitable[T]], credential: Credential | None) -> T:
        """For the catalog only: data is read by statements that have passed a gate."""
        with self._explaining():
            return await self._pool(credential, False).use(question, self.settings.limits.timeout)

    async def _run(
        self, work: Callable[[Connection], Awaitable[Rows]], statement: Statement, context: Context, writes: bool
    ) -> Rows:
        await self._check_account(statement, context)
        patience = (context.deadline - asyncio.get_running_loop().time()) * _SHARE_SPENT_QUEUED
        try:
            return await self._pool(context.credential, writes).use(work, patience)
        except EngineError as error:
            if error.fault not in _FAULTS_OF_A_SERVER:
                await self._confirm([statement], context)
            if lacks_name := error.fault in ("no table", "no column"):
                await self._catch_up(statement, context.grant)
            was_sent = error.fault not in ("login", "unreachable")
            if statement.confinement and was_sent and (error.may_quote_a_row or not lacks_name):
                raise withheld(error, statement.confinement) from None
            if (statement.touches_hidden and error.may_quote_a_row) or (statement.exempt and was_sent):
                raise unquoted(error) from None
            sight = (await self.gate(context.grant)).sight
            raise with_masks(explained(error, self.dialect, sight, statement.text), statement.masked) from None

    async def _catch_up(self, statement: Statement, grant: Grant) -> None:
        """A governed table's stand-in lacks a column that is newer than the schema that we know."""
        before = self.known_gate(grant)
        await self._watch.recheck()
        if statement.governed and before and before.sight.relations != (await self.gate(grant)).sight.relations:
            raise _overtaken()

    async def _check_account(self, statement: Statement, context: Context) -> None:
        credential = context.credential
        if not statement.governed or credential == self.settings.credential:
            return
        if credential not in self._accounts:
            watch = SchemaWatch(self.dialect, self._new_pool(credential, False, 1), lambda: None)
            self._accounts[credential] = OtherAccount(watch, partial(self._settings_beside_own, credential))
        account = self._accounts[credential]
        with self._explaining():
            if statement.assumes:
                await account.watch.look(cheap=_UNNOTICED_SECONDS)
            await account.check((await self.gate(context.grant)).restrictions)

    async def _settings_beside_own(self, credential: Credential | None) -> Sequence[Settings]:
        return [await self.ask(self.dialect.catalog.settings, each) for each in (self.settings.credential, credential)]

    def guard(self, schema: Schema) -> Guard:
        if self._guarded is None or self._guarded[0] is not schema:
            self._guarded = schema, Guard(self.dialect.name, schema.routines, self.settings.safe_functions)
            self._gates.clear()
        return self._guarded[1]

    def _gate(self, schema: Schema, grant: Grant) -> Gate:
        if (gate := self._gates.get(grant)) and gate.sight.schema is schema:
            return gate
        gate = Gate(self.dialect, Restrictions(schema, grant, self.guard(schema), self.settings.trusted))
        if len(self._gates) >= _MOST_GATES:
            self._gates.clear()  # Each reload of the config brings new grants.
        self._gates[grant] = gate
        return gate

    def _pool(self, credential: Credential | None, writes: bool) -> Pool:
        if (pool := self._pools.get((credential, writes))) is None:
            pool = self._pools[credential, writes] = self._new_pool(credential, writes, self.settings.pool_size)
        return pool

    def _new_pool(self, credential: Credential | None, writes: bool, size: int) -> Pool:
        return Pool(partial(self.dialect.connect, logged_in(self.dialect.url, credential), writes=writes), size)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            raise explained(error, self.dialect) from None

    def _watches(self) -> list[SchemaWatch]:
        return [self._watch, *(account.watch for account in self._accounts.values())]

    def _tick(self) -> None:
        for watch in self._watches():
            watch.tick()
        for pool in self._pools.values():
            pool.trim()
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    async def aclose(self) -> None:
        if self._timer:
            self._timer.cancel()
        for watch in self._watches():
            await watch.aclose()
        for pool in self._pools.values():
            await pool.aclose()


def _overtaken() -> CallError:
    return CallError("unavailable", "The schema changed during the call, which had no effect.", "Send it again.")
