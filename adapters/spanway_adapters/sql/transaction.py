"""A write: one transaction, which is rolled back unless all of it stays within the limits."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from spanway.adapter import CallError
from spanway.config.sources import Limits
from spanway_adapters.sql.dialects.base import (
    STOP_SECONDS,
    Connection,
    EngineError,
    IncompleteRollbackError,
    RestartError,
)
from spanway_adapters.sql.failures import outside_rule
from spanway_adapters.sql.rows import Bounds, Rows
from spanway_adapters.sql.statement import Statement

Confirm = Callable[[], Awaitable[None]]


async def transact(connection: Connection, statements: Sequence[Statement], limits: Limits, confirm: Confirm) -> Rows:
    """The last statement's rows, with the count of all that were changed.

    `confirm` may refuse the write. It is called once the transaction keeps the schema of its tables from changing.
    """
    while True:
        with contextlib.suppress(RestartError):
            return await _attempt(connection, statements, limits, confirm)


async def _attempt(connection: Connection, statements: Sequence[Statement], limits: Limits, confirm: Confirm) -> Rows:
    confinement = statements[0].confinement
    try:
        census = confinement and confinement.census
        tallies = confinement.tallies if confinement else ()
        # A DELETE too, or after a wait PostgreSQL would judge a changed row by its parent as that was before.
        if confinement and (confinement.is_ruled or tallies):
            await connection.begin_snapshot(updates=bool(census) and not confinement.inserts)
        else:
            await connection.control("BEGIN")
        if connection.locks_at_begin:
            await confirm()
        before = await _count(connection, census) if census else 0
        tallied = [await _count(connection, each) for each in tallies]
        rows, affected = Rows(), 0
        for statement in statements:
            rows = await connection.run(statement, Bounds(limits.rows, limits.result_bytes))
            if statement is statements[0] and not connection.locks_at_begin:
                await confirm()
            affected += rows.affected
            # The rule comes first: to hear of the limit would be to learn that a foreign key found a hidden row.
            if confinement and census and await _count(connection, census) != before + affected * confinement.inserts:
                raise outside_rule(confinement)
            check_affected(affected if rows.affected >= 0 else None, limits)
        # This comes after the limit, or a write too large to be kept could search for such rows.
        added = affected if confinement and confinement.inserts else 0
        if confinement and tallied != [await _count(connection, each) - added for each in tallies]:
            raise outside_rule(confinement)
        if confinement and (census or tallies) and confinement.inserts and not affected:
            await _roll_back(connection)  # A trigger may have stored a row that neither count has seen.
        else:
            await _commit(connection)
    except BaseException:
        await _roll_back(connection)
        raise
    return replace(rows, affected=affected)


async def _count(connection: Connection, census: Statement) -> int:
    return int((await connection.run(census, Bounds(rows=1))).rows[0][0])


def check_affected(count: int | None, limits: Limits) -> None:
    if count is None:
        raise CallError("denied", "The driver does not say how many rows a write changes. Nothing was changed.")
    if count > limits.affected_rows:
        raise CallError(
            "denied",
            f"This would change {count} rows, and one write may change {limits.affected_rows}. Nothing was changed.",
            "Narrow it down, or ask the operator to raise limits.affected_rows.",
        )


async def _commit(connection: Connection) -> None:
    """Once it is sent, the caller is owed its outcome, so a cancellation waits for that."""
    committing = asyncio.ensure_future(connection.control("COMMIT"))
    try:
        await asyncio.wait([committing])
    except asyncio.CancelledError:
        await asyncio.wait([committing], timeout=STOP_SECONDS)
    if not committing.done():
        connection.usable = False
        committing.cancel()
        raise _unknown_outcome()
    try:
        committing.result()
    except EngineError as error:
        if error.fault == "lost":
            raise _unknown_outcome() from None
        raise


def _unknown_outcome() -> CallError:
    message = "The database did not answer the commit, so the write may or may not have taken effect."
    return CallError("unavailable", message, "Read the rows before you try again.", uncertain=True)


async def _roll_back(connection: Connection) -> None:
    """Closing a connection rolls back too, so that is what becomes of one that cannot."""
    if not connection.usable:
        return
    try:
        await connection.control("ROLLBACK")
    except IncompleteRollbackError:
        connection.close()  # Or the next rollback would be shown the same warning.
        message = "The write was stopped, but what it did to a table without transactions could not be rolled back."
        raise CallError("upstream_error", message, "Read the rows before you try again.", uncertain=True) from None
    except EngineError:
        connection.close()
    except asyncio.CancelledError:
        connection.close()
        raise
