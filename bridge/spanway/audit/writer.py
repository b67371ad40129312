"""The thread that takes entries off the call's path and stores them in batches."""

import logging
import threading
import time
from collections import deque
from concurrent.futures import Future
from datetime import timedelta
from typing import TYPE_CHECKING

from spanway.audit.location import Location
from spanway.audit.record import Entry, Record, entry_of, timestamp
from spanway.errors import SpanwayError

if TYPE_CHECKING:
    from spanway.audit.store import Store

log = logging.getLogger(__name__)

CAPACITY = 32_000_000
"""The weight of the entries that may wait for the store."""
_BATCH = 2_000
_LINGER = 0.2
_RETRY_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.5)
_RETRY_EVERY = 1.0
_PRUNE_EVERY = 600.0

Queued = tuple[Entry, Future[None] | None]


def open_store(location: Location, secret: bytes) -> "Store":
    # SQLAlchemy takes a while to import, and a bridge to an API needs it for nothing else.
    from spanway.audit.store import Store

    return Store(location, secret)


class Writer(threading.Thread):
    def __init__(self, location: Location, secret: bytes, retention: timedelta | None) -> None:
        super().__init__(name="spanway-audit", daemon=True)
        self.lost = 0
        self.waiting = 0
        self._location, self._secret, self._retention = location, secret, retention
        self._store: Store | None = None
        self._queue: deque[Queued] = deque()
        self._lock = threading.Lock()
        self._weight = 0
        self._lost_on_record = 0
        self._closing = False
        self._pending = threading.Event()
        self._urgent = threading.Event()
        self._prune_at = 0.0

    def put(self, entry: Entry, stored: Future[None] | None = None) -> bool:
        """Queue an entry unless there is no room. With `stored`, it goes at once and that future says when."""
        weight = entry.weight
        with self._lock:
            if self._closing or self._weight + weight > CAPACITY:
                return False
            self._weight += weight
            self.waiting += 1
            self._queue.append((entry, stored))
        if stored is not None or self.waiting == _BATCH:
            self._urgent.set()
        if not self._pending.is_set():
            self._pending.set()
        return True

    def count_lost(self) -> None:
        with self._lock:
            self.lost += 1
            if self.lost == self._lost_on_record + 1:
                log.error("Audit records are being lost: %s is not taking them.", self._location)

    def close(self) -> None:
        with self._lock:
            self._closing = True
        self._urgent.set()
        self._pending.set()

    def run(self) -> None:
        while not self._closing:
            self._pending.wait(max(self._prune_at - time.monotonic(), 0) if self._retention else None)
            self._urgent.wait(_LINGER)
            self._pending.clear()
            self._urgent.clear()
            if not self._drain():
                break
            self._prune()
        else:
            self._drain()
        if self._store:
            self._store.close()

    def _drain(self) -> bool:
        """Store what is queued. What comes meanwhile waits for the next round, so that batches stay large."""
        left = len(self._queue)
        while left:
            batch = [self._queue.popleft() for _ in range(min(left, _BATCH))]
            left -= len(batch)
            if not self._store_batch(batch):
                return False
        return True

    def _store_batch(self, batch: list[Queued]) -> bool:
        entries = [entry for entry, _ in batch]
        lost = self.lost
        if not self._append(entries + self._account_of(lost - self._lost_on_record)):
            return False
        with self._lock:
            self._lost_on_record = lost
            self._weight -= sum(entry.weight for entry in entries)
            self.waiting -= len(entries)
        for _, stored in batch:
            if stored is not None and stored.set_running_or_notify_cancel():
                stored.set_result(None)
        return True

    def _account_of(self, lost: int) -> list[Entry]:
        if not lost:
            return []
        log.error("%d audit records were lost.", lost)
        reason = f"{lost} records were lost while the store was not taking them"
        return [entry_of(Record("spanway:audit", None, "audit/lost", reason=reason))]

    def _append(self, entries: list[Entry]) -> bool:
        """Try until it works, or until the quick tries are used up and the process is closing."""
        pauses, reported = list(_RETRY_PAUSES), False
        while True:
            try:
                self._store = self._store or open_store(self._location, self._secret)
                self._store.append(entries)
            except Exception as error:  # Whatever it is, this thread must outlive it.
                if not pauses and not reported:
                    reported = True
                    log.error("%s Until then, writes are refused.", error, exc_info=not isinstance(error, SpanwayError))
                if not pauses and self._closing:
                    return False
                time.sleep(pauses.pop(0) if pauses else _RETRY_EVERY)
            else:
                if reported:
                    log.warning("The audit store at %s is back.", self._location)
                return True

    def _prune(self) -> None:
        if not (self._retention and self._store) or time.monotonic() < self._prune_at:
            return
        before = timestamp(time.time() - self._retention.total_seconds())
        try:
            # Stopping for a waiting write or for the end leaves the rest due in the next round.
            while self._store.prune(before):
                if self._urgent.is_set() or self._closing:
                    return
        except Exception as error:
            log.warning("Old audit records were not removed. %s", error)
        self._prune_at = time.monotonic() + _PRUNE_EVERY
