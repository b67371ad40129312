"""Appends to this process's chain, and removes what has outlived the retention."""

import logging
import secrets
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, func, select

from spanway.audit import tables
from spanway.audit.chain import Mark, Sealer
from spanway.audit.databases import open_database
from spanway.audit.location import Location
from spanway.audit.record import Entry
from spanway.audit.tables import calls, chains

log = logging.getLogger(__name__)

_PRUNED_AT_ONCE = 2_000
_MOVE_HEAD = (
    chains.update()
    .where(chains.c.id == bindparam("chain"), chains.c.head == bindparam("old"))
    .values(head=bindparam("new"))
)


class Store:
    """For one thread at a time. Its methods block, and raise StoreError or ConfigError."""

    def __init__(self, location: Location, secret: bytes) -> None:
        self._database = open_database(location)
        self._sealer = Sealer(secret)
        self._head: Mark | None = None
        self._prepared = False

    def prepare(self) -> None:
        self._database.close()
        self._database.prepare()
        with self._database.writing() as connection:
            if not tables.present(connection):
                tables.create(connection)

    def append(self, entries: Sequence[Entry]) -> None:
        """Store `entries` durably. After a failure, repeat it with the same entries: they are stored once."""
        if not (self._prepared and self._database.exists()):
            self.prepare()
        self._prepared = False
        if self._head is None or not self._extend(self._head, entries):
            self._head = self._start_chain()
            self._extend(self._head, entries)
        self._prepared = True

    def prune(self, before: str) -> Iterator[None]:
        """Remove the records from before that time, in short steps after any of which the caller may stop."""
        first = select(calls.c.time).where(calls.c.chain == chains.c.id).order_by(calls.c.position).limit(1)
        due = select(chains.c.id).where(chains.c.key_id == self._sealer.key_id, first.scalar_subquery() < before)
        with self._database.reading() as connection:
            numbers = connection.scalars(due).all()
        for chain in numbers:
            while self._prune_chain(chain, before):
                yield

    def close(self) -> None:
        self._database.close()

    def _start_chain(self) -> Mark:
        with self._database.writing() as connection:
            start = Mark((connection.scalar(select(func.max(chains.c.id))) or 0) + 1, 0, secrets.token_hex(16))
            tail, head = self._sealer.write_mark("tail", start), self._sealer.write_mark("head", start)
            connection.execute(chains.insert().values(id=start.chain, key_id=self._sealer.key_id, tail=tail, head=head))
        return start

    def _extend(self, head: Mark, entries: Sequence[Entry]) -> bool:
        """False if the chain is not as this process left it, as after a restore from a backup."""
        links, new_head = self._sealer.extend(head, entries)
        old, new = self._sealer.write_mark("head", head), self._sealer.write_mark("head", new_head)
        with self._database.writing() as connection:
            if connection.execute(_MOVE_HEAD, {"chain": head.chain, "old": old, "new": new}).rowcount:
                self._database.insert(connection, links)
            # The head is already there if an earlier try was committed but its answer was lost.
            elif connection.scalar(select(chains.c.head).where(chains.c.id == head.chain)) != new:
                log.error("Audit chain %d was changed or removed after record %d.", head.chain, head.position)
                return False
        self._head = new_head
        return True

    def _prune_chain(self, chain: int, before: str) -> bool:
        with self._database.writing() as connection:
            text = connection.scalar(select(chains.c.tail).where(chains.c.id == chain))
            tail = self._sealer.read_mark("tail", chain, text or "")
            if tail is None or (new_tail := self._last_expired(connection, tail, before)) == tail:
                return False
            connection.execute(calls.delete().where(calls.c.chain == chain, calls.c.position <= new_tail.position))
            moved = chains.update().values(tail=self._sealer.write_mark("tail", new_tail))
            connection.execute(moved.where(chains.c.id == chain))
        return True

    def _last_expired(self, connection: Connection, tail: Mark, before: str) -> Mark:
        """Only links that verify may go, or backdating a record would be a way to be rid of it."""
        oldest = select(calls).where(calls.c.chain == tail.chain).order_by(calls.c.position).limit(_PRUNED_AT_ONCE)
        for link in connection.execute(oldest).all():
            if not self._sealer.follows(tail.seal, link) or link.time >= before:
                break
            tail = Mark(tail.chain, link.position, link.seal)
        return tail
