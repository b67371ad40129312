"""Progress and questions on the wire, in both eras."""

from typing import Any

import anyio
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types import MISSING_REQUIRED_CLIENT_CAPABILITY, CallToolRequestParams, ElicitResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from spanway.dispatch.channel import Answer, AskLaterError, CannotAskError, Channel, Question
from spanway.protocol import tracing

_KEY = "approval"
# A required field, since some clients accept an empty form without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Make this change", "default": False}},
    "required": ["approve"],
}
_FIRST_WITH_ELICITATION = "2025-06-18"
_SLOWEST_NOTICE = 0.5


class ClientChannel(Channel):
    def __init__(self, context: ServerRequestContext[Any], call: CallToolRequestParams | None = None) -> None:
        self._context = context
        self._notices = 0
        self.trace = tracing.headers_for_backend(context)
        if call and call.request_state and call.input_responses and _KEY in call.input_responses:
            self.answer = Answer(call.request_state, _approves(call.input_responses[_KEY]))

    @property
    def asks_later(self) -> bool:
        return self._context.protocol_version in MODERN_PROTOCOL_VERSIONS

    def can_ask(self) -> bool:
        capabilities = self._context.session.client_capabilities
        kinds = capabilities.elicitation if capabilities else None
        if self._context.protocol_version < _FIRST_WITH_ELICITATION:
            return False
        return kinds is not None and (kinds.form is not None or kinds.url is None)

    async def progress(self, message: str) -> None:
        self._notices += 1
        with anyio.move_on_after(_SLOWEST_NOTICE):  # A client that does not read must not hold up a deadline.
            await self._context.session.report_progress(self._notices, message=message)

    async def ask(self, question: Question) -> bool:
        if self.asks_later:
            raise AskLaterError(question)
        try:
            return _approves(await self._context.session.elicit_form(question.text, _FORM, self._context.request_id))
        except (MCPError, ValueError):
            raise CannotAskError from None


def input_required(question: Question) -> dict[str, Any]:
    params = {"mode": "form", "message": question.text, "requestedSchema": _FORM}
    requests = {_KEY: {"method": "elicitation/create", "params": params}}
    return {"resultType": "input_required", "inputRequests": requests, "requestState": question.token}


def missing_capability(error: CannotAskError) -> MCPError:
    needed: dict[str, Any] = {"requiredCapabilities": {"elicitation": {"form": {}}}}
    return MCPError(MISSING_REQUIRED_CLIENT_CAPABILITY, str(error), needed)


def _approves(response: object) -> bool:
    if not isinstance(response, ElicitResult):
        return False
    return response.action == "accept" and (response.content or {}).get("approve") is True
