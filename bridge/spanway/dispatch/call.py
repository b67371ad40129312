"""One call on its way to a backend and back: validated and planned, then executed and shaped."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from spanway.adapter import Arguments, CallError, Context, Json, Plan, Result
from spanway.catalog.tools import Tool
from spanway.dispatch.channel import Channel
from spanway.dispatch.ledger import Line
from spanway.dispatch.supervision import StoppedError, Supervisor
from spanway.policy.access import Access
from spanway.policy.masking import mask_error
from spanway.policy.sealing import Sealer
from spanway.shaping.cursors import Cursors
from spanway.shaping.extras import Shape
from spanway.shaping.paging import gather
from spanway.shaping.results import shape

T = TypeVar("T")
_BETWEEN_REPORTS = 0.1


class Call:
    _shape: Shape

    def __init__(
        self,
        line: Line,
        tool: Tool,
        access: Access,
        arguments: Arguments,
        channel: Channel,
        sealer: Sealer,
        supervisor: Supervisor,
    ) -> None:
        self.caller = line.caller
        self.tool = tool
        self.grant = access.grant
        self.arguments = arguments
        self.channel = channel
        self._line = line
        self.access = access
        self._cursors = Cursors(sealer, f"{line.caller.name} {line.caller.role} {tool.name}")
        self._supervisor = supervisor
        self._loop = asyncio.get_running_loop()
        self._reported = -_BETWEEN_REPORTS
        line.concerns(tool, arguments, access.grant.mask)

    async def plan(self) -> Plan:
        tool, settings = self.tool, self.tool.settings
        asked = self._shape = Shape.split(
            self.arguments, tool.operation, settings.select, self._cursors, settings.arguments
        )
        arguments = tool.validator.validate(asked.arguments)
        try:
            async with asyncio.timeout(self.grant.limits.timeout):
                plan = await self._plan(arguments if asked.cursor is None else {**arguments, "_cursor": asked.cursor})
        except TimeoutError:
            raise CallError("timeout", "The source was too slow to describe itself.", "Try again.") from None
        self._line.planned(plan)
        return plan

    async def preview(self, plan: Plan) -> str:
        return await self._supervised(self.tool.operation.preview(plan, self._context(plan)))

    async def execute(self, plan: Plan) -> Result:
        try:
            return await self._supervised(self._execute(plan, self._context(plan)))
        except StoppedError as stop:
            if self._line.written:  # An error would have the model write again.
                return Result(Json(None), {"truncated": "The write succeeded. There was no time left for its reply."})
            if not self._line.in_doubt:
                raise
            message, hint = f"{stop.message} The write may have taken effect.", "Check before you repeat it."
            raise CallError(stop.code, message, hint, uncertain=True) from None

    async def _plan(self, arguments: Arguments) -> Plan:
        plan: Plan = await self.tool.operation.plan(arguments, self.grant, self.caller.claims)
        if plan.writes and not self.tool.operation.writes:
            raise CallError("denied", f"{self.tool.name} only reads, and this call would write.")
        return plan

    async def _execute(self, plan: Plan, context: Context) -> Result:
        operation, limits = self.tool.operation, self.grant.limits

        async def next_page(arguments: Arguments) -> Result:
            return await operation.execute(await self._plan(arguments), context)

        with self._line.sending(plan):
            result = await operation.execute(plan, context)
        result = await gather(result, self._shape, next_page, limits, self._report, context.deadline)
        return await shape(result, self._shape, limits, self.grant.mask, self._cursors)

    async def _supervised(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await self._supervisor.run(work, self.grant.limits.timeout, self._still_working)
        except StoppedError:
            raise
        except CallError as error:
            raise mask_error(error, self.grant.mask) from None

    def _context(self, plan: Plan) -> Context:
        credential = self.access.credential_for(writes=plan.writes)
        deadline = self._loop.time() + self.grant.limits.timeout
        return Context(self.caller, self.grant, credential, deadline, self._report, self.channel.trace)

    async def _still_working(self, seconds: float) -> None:
        await self._report(f"Still working after {seconds:.0f} s")

    async def _report(self, message: str) -> None:
        if self._loop.time() - self._reported >= _BETWEEN_REPORTS:
            self._reported = self._loop.time()
            await self.channel.progress(message)
