"""`writes: confirm`: a person sees the exact write, and their yes is good for that one write."""

import asyncio
import hashlib
import secrets
import time

from spanway import exactjson
from spanway.adapter import CallError, Plan
from spanway.dispatch.call import Call
from spanway.dispatch.channel import Answer, CannotAskError, ForeignAnswerError, Question
from spanway.policy.sealing import Sealer
from spanway.policy.state import State
from spanway.printable import printable

LIFETIME = 600
"""Seconds within which the answer must come."""
_CLOCK_SKEW = 300
_AGAIN = "Make the call afresh, and the user is asked again."


class Approvals:
    def __init__(self, sealer: Sealer, state: State) -> None:
        self._sealer = sealer
        self._state = state

    async def require(self, call: Call, plan: Plan) -> None:
        """Returns only if the write may go ahead."""
        if call.grant.writes == "allow":
            return
        approved = await (
            self._redeem(call, plan, answer) if (answer := call.channel.answer) else self._ask(call, plan)
        )
        if not approved:
            raise CallError("declined", "The user declined this write.", "Do not repeat it unless they ask for it.")

    async def _ask(self, call: Call, plan: Plan) -> bool:
        if not call.channel.can_ask():
            raise CannotAskError
        parts = [f"Allow {call.tool.name} to make this change?", plan.describe(), await call.preview(plan)]
        token = self._sealer.seal(self._purpose(call, plan), [secrets.token_hex(12), int(time.time()) + LIFETIME])
        try:
            async with asyncio.timeout(LIFETIME):
                return await call.channel.ask(Question(printable("\n\n".join(filter(None, parts))), token))
        except TimeoutError:
            raise CallError("declined", f"Nobody answered within {LIFETIME // 60} minutes.", _AGAIN) from None

    async def _redeem(self, call: Call, plan: Plan, answer: Answer) -> bool:
        try:
            nonce, expires = self._sealer.open(self._purpose(call, plan), answer.token)
        except ValueError:
            raise ForeignAnswerError from None
        if time.time() > expires:
            raise CallError("denied", "This approval has expired.", _AGAIN)
        # A refusal uses the question up too, so that it cannot be answered again with a yes.
        if not await self._state.use_once(nonce, LIFETIME + _CLOCK_SKEW):
            raise CallError("denied", "This approval has been used.", _AGAIN)
        return answer.approved

    def _purpose(self, call: Call, plan: Plan) -> str:
        """A token opens only for the same purpose, which is how it binds the caller and the plan."""
        bound = [self._state.epoch, call.caller.name, call.caller.role, call.tool.name, plan.describe()]
        return f"approval {hashlib.sha256(exactjson.encode(bound)).hexdigest()}"
