"""Keeps track of each call from start to end, and tells the audit and other observers how it went."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from time import perf_counter
from typing import Self

from spanway.adapter import Arguments, Binary, Caller, Plan, Result
from spanway.audit import Audit, Record, Verdict
from spanway.catalog.finder import UnknownToolError
from spanway.catalog.tools import Tool
from spanway.config.sources import Mask
from spanway.dispatch.channel import AskLaterError
from spanway.errors import CallError, NotFoundError
from spanway.policy.masking import mask_call

_REFUSALS: dict[str, Verdict] = {"denied": "denied", "rate_limited": "denied", "declined": "declined"}


class Ledger:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.observers: list[Callable[[Record], None]] = [audit.submit]
        self.in_flight: set[Line] = set()

    def line(self, caller: Caller, method: str, tool: str | None, arguments: Arguments, mask: Mask) -> "Line":
        """`mask` covers the arguments until the call turns out to be for a source that has its own."""
        return Line(self, caller, Record(caller.name, caller.role, method, tool=tool), arguments, mask)

    def enter(self, record: Record) -> None:
        for observe in self.observers:
            observe(record)

    async def settled(self) -> None:
        """Returns once every call that is in flight now has ended."""
        earlier = set(self.in_flight)
        while earlier := earlier & self.in_flight:
            await asyncio.sleep(0.02)


class Line:
    """One call's entry. Leaving the `with` block, in whatever way, makes its one record."""

    def __init__(self, ledger: Ledger, caller: Caller, record: Record, arguments: Arguments, mask: Mask) -> None:
        self.caller = caller
        self.in_doubt = False
        """A write has gone out, and nothing says whether it took effect."""
        self.written = False
        self._ledger = ledger
        self._record = record
        self._arguments = arguments
        self._statement: str | None = None
        self._mask = mask
        self._started = perf_counter()

    def concerns(self, tool: Tool, arguments: Arguments, mask: Mask) -> None:
        self._record.source, self._record.tool, self._arguments = tool.source or None, tool.name, arguments
        if tool.source:
            self._mask = mask

    def planned(self, plan: Plan) -> None:
        self._statement = plan.statement or None

    async def before_write(self) -> None:
        await self._ledger.audit.begin_write(self._masked())

    def sending(self, plan: Plan) -> AbstractContextManager[None]:
        """Goes around the backend's part, so that a write's fate is known even when the caller has left."""
        return self._writing(plan) if plan.writes else nullcontext()

    def succeeded(self, result: Result) -> Result:
        content = result.content
        self._record.bytes = len(content.data if isinstance(content, Binary) else content.text.encode(errors="replace"))
        return result

    def __enter__(self) -> Self:
        self._ledger.in_flight.add(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._ledger.in_flight.remove(self)
        record = self._masked()
        record.duration_ms = (perf_counter() - self._started) * 1000
        record.verdict, record.reason = _judgement(error)
        if self.written or self.in_doubt:
            record.verdict = "ok" if self.written else "unknown"
        self._ledger.enter(record)

    @contextmanager
    def _writing(self, plan: Plan) -> Iterator[None]:
        self.in_doubt = True
        try:
            yield
        except CallError as error:
            self.in_doubt = error.uncertain
            raise
        except asyncio.CancelledError:
            self.in_doubt = not plan.atomic
            raise
        self.in_doubt, self.written = False, True

    def _masked(self) -> Record:
        mask = for_arguments(self._mask) if self._mask.columns else self._mask
        self._record.arguments, self._record.statement = mask_call(self._arguments, self._statement, mask)
        return self._record


@lru_cache(maxsize=256)
def for_arguments(mask: Mask) -> Mask:
    """Among a call's arguments, a masked column is a member of that name."""
    names = (column.rpartition(".")[2] for column in mask.columns)
    return Mask(fields=(*mask.fields, *(name for name in names if name.strip("*"))), detect=mask.detect)


def _judgement(error: BaseException | None) -> tuple[Verdict, str | None]:
    match error:
        case None:
            return "ok", None
        case NotFoundError() | UnknownToolError():
            return "denied", "not_found"
        case CallError(code=code):
            return _REFUSALS.get(code, "failed"), code
        case AskLaterError():
            return "asked", None
        case asyncio.CancelledError():
            return "cancelled", None
    return "failed", "internal"
