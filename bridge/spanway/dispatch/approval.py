"""`writes: confirm`: a person sees the exact write, and their yes is good for that one write."""

import hashlib
import re
import secrets
import time

from spanway import exactjson
from spanway.adapter import CallError, Plan
from spanway.dispatch.call import Call
from spanway.dispatch.channel import Answer, CannotAskError, ForeignAnswerError, Question
from spanway.dispatch.supervision import StoppedError, Supervisor
from spanway.policy.sealing import Sealer
from spanway.policy.state import State
from spanway.printable import printable

LIFETIME = 600
"""Seconds within which the answer must come."""
_CLOCK_SKEW = 300
_GAP = re.compile(r"(?:\n[ \t]*){3,}|[ \t]{60,}")
_AGAIN = "Make the call afresh, and the user is asked again."


class Approvals:
    def __init__(self, sealer: Sealer, state: State, supervisor: Supervisor) -> None:
        self._sealer = sealer
        self._state = state
        self._supervisor = supervisor

    def were_asked(self, call: Call) -> bool:
        """Whether this call brings the answer to a question of ours, and so is the second half of another."""
        try:
            return call.channel.answer is not None and time.time() < self._open(call, call.channel.answer)[2]
        except ForeignAnswerError:
            return False

    async def require(self, call: Call, plan: Plan) -> None:
        """Returns only if the person says yes."""
        answer = call.channel.answer
        if not await (self._redeem(call, plan, answer) if answer else self._ask(call, plan)):
            raise CallError("declined", "The user declined this write.", "Do not repeat it unless they ask for it.")

    async def _ask(self, call: Call, plan: Plan) -> bool:
        if not call.channel.can_ask():
            raise CannotAskError
        # Our own words come first and the plan last, so that no text in the plan can pose as them.
        heading = f"Allow {call.tool.name} to make this change? {await call.preview(plan)}".strip()
        text = printable(f"{heading}\n\n{_GAP.sub(_spelt_out, plan.describe())}")
        sealed = [_digest(call, plan), secrets.token_hex(12), int(time.time()) + LIFETIME]
        question = Question(text, self._sealer.seal(self._purpose(call), sealed))
        try:
            asking = call.channel.ask(question)
            return await self._supervisor.run(asking, LIFETIME, lambda _: call.channel.progress("Waiting for approval"))
        except StoppedError as stop:
            if stop.code != "timeout":
                raise
            raise CallError("declined", f"Nobody answered within {LIFETIME // 60} minutes.", _AGAIN) from None

    async def _redeem(self, call: Call, plan: Plan, answer: Answer) -> bool:
        digest, nonce, expires = self._open(call, answer)
        if digest != _digest(call, plan):
            raise ForeignAnswerError
        if time.time() > expires:
            raise CallError("denied", "This approval has expired.", _AGAIN)
        # A refusal uses the question up too, so that it cannot be answered again with a yes.
        if not await self._state.use_once(nonce, LIFETIME + _CLOCK_SKEW):
            raise CallError("denied", "This approval has been used.", _AGAIN)
        return answer.approved

    def _open(self, call: Call, answer: Answer) -> tuple[str, str, int]:
        try:
            digest, nonce, expires = self._sealer.open(self._purpose(call), answer.token)
        except ValueError:
            raise ForeignAnswerError from None
        return digest, nonce, expires

    def _purpose(self, call: Call) -> str:
        """A token opens only for the purpose that it was sealed for."""
        return exactjson.dumps(["approval", self._state.epoch, call.caller.name, call.caller.role, call.tool.name])


def _spelt_out(gap: re.Match[str]) -> str:
    """A long gap could push the rest of a statement out of sight."""
    lines = gap[0].count("\n")
    return f"\n[{lines - 1} blank lines]\n" if lines else f" [{len(gap[0])} spaces] "


def _digest(call: Call, plan: Plan) -> str:
    return hashlib.sha256(exactjson.encode([call.access.backend, plan.describe()])).hexdigest()
