"""The thread that takes entries off the call's path and stores them in batches."""

import contextlib
import logging
import threading
import time
from collections import deque
from concurrent.futures import Future, InvalidStateError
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
_RETRY_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_RETRY_EVERY = 1.0
_PRUNE_EVERY = 600.0

Queued = tuple[Entry, Future[bool] | None]


def open_store(location: Location, secret: bytes) -> "Store":
    # SQLAlchemy takes a while to import, and a bridge to an API needs it for nothing else.
    from spanway.audit.store import Store

    return Store(location, secret)


class Writer(threading.Thread):
    def __init__(self, location: Location, secret: bytes, retention: timedelta | None) -> None:
        super().__init__(name="spanway-audit", daemon=True)
        self.lost = 0
        self.waiting = 0
        self.down = False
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

    def put(self, entry: Entry, stored: Future[bool] | None = None) -> bool:
        """Queue an entry if there is room. With `stored` it goes at once, and that future says whether it did."""
        weight = entry.weight
        with self._lock:
            if self._closing or self._weight + weight > CAPACITY or (self.down and stored is not None):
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
        return self._record_losses()

    def _record_losses(self) -> bool:
        with self._lock:
            lost, self._lost_on_record = self.lost - self._lost_on_record, self.lost
        if not lost:
            return True
        log.error("%d audit records were lost.", lost)
        reason = f"{lost} records were lost while the store was not taking them"
        return self._persist([(entry_of(Record("spanway:audit", None, "audit/lost", reason=reason)), None)])

    def _store_batch(self, batch: list[Queued]) -> bool:
        if not self._persist(batch):
            return False
        with self._lock:
            self._weight -= sum(entry.weight for entry, _ in batch)
            self.waiting -= len(batch)
        _tell(batch, stored=True)
        return True

    def _persist(self, batch: list[Queued]) -> bool:
        """Try until it works, or until the store is down and the process is closing."""
        entries = [entry for entry, _ in batch]
        pauses = iter(_RETRY_PAUSES)
        while error := self._append(entries):
            if (pause := next(pauses, None)) is None:
                self._refuse_writes(batch, error)
                if self._closing:
                    return False
            time.sleep(pause or _RETRY_EVERY)
        if self.down:
            self.down = False
            log.warning("The audit store at %s is back.", self._location)
        return True

    def _append(self, entries: list[Entry]) -> Exception | None:
        try:
            self._store = self._store or open_store(self._location, self._secret)
            self._store.append(entries)
        except Exception as error:  # Whatever it is, this thread must outlive it.
            return error
        return None

    def _refuse_writes(self, batch: list[Queued], error: Exception) -> None:
        if self.down:
            return
        with self._lock:
            self.down = True
            queued = list(self._queue)
        unexpected = None if isinstance(error, SpanwayError) else error
        log.error("%s Until that is mended, writes are refused.", error, exc_info=unexpected)
        _tell(batch + queued, stored=False)

    def _prune(self) -> None:
        if not (self._retention and self._store) or time.monotonic() < self._prune_at:
            return
        before = timestamp(time.time() - self._retention.total_seconds())
        try:
            for _ in self._store.prune(before):
                if self._pending.is_set() or self._closing:
                    return  # New records come first. The rest is still due in the next round.
        except Exception as error:
            log.warning("Old audit records were not removed. %s", error)
        self._prune_at = time.monotonic() + _PRUNE_EVERY


def _tell(batch: list[Queued], *, stored: bool) -> None:
    for _, answer in batch:
        if answer is not None:
            with contextlib.suppress(InvalidStateError):  # It was refused before, or its caller has gone.
                answer.set_result(stored)
