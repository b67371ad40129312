import asyncio
from contextlib import asynccontextmanager

import mcp_types as types
import pytest
from mcp.server import Server

from spanway.protocol.conversation import Conversation

HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"elicitation": {"form": {}}},
    "clientInfo": {"name": "test", "version": "1"},
}
ENVELOPE = {types.PROTOCOL_VERSION_META_KEY: "2026-07-28", types.CLIENT_CAPABILITIES_META_KEY: {}}


class Talk:
    """A conversation with a server whose tools hang, ask, crash or report progress."""

    def __init__(self):
        self.said, self.events = asyncio.Queue(), []
        server = Server("test")
        server.add_request_handler("tools/call", types.CallToolRequestParams, self._call)
        self.conversation = Conversation(server, self.said.put_nowait)

    def send(self, id, method, **params):
        self.conversation.request(
            {"jsonrpc": "2.0", "id": id, "method": method, "params": params}, self.said.put_nowait
        )

    def cancel(self, id):
        self.conversation.note({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})

    async def next(self):
        return await asyncio.wait_for(self.said.get(), 30)

    async def _call(self, request, params):
        text = params.name
        if params.name == "hang":
            await self._hang()
        elif params.name == "ask":
            form = {"type": "object", "properties": {}}
            text = (await request.session.elicit_form("Sure?", form, request.request_id)).action
        elif params.name == "crash":
            raise RuntimeError("a secret")
        await request.session.report_progress(1, message="halfway")
        return {"resultType": "complete", "content": [{"type": "text", "text": text}]}

    async def _hang(self):
        self.events.append("started")
        try:
            await asyncio.Future()
        finally:
            await asyncio.sleep(0.05)
            self.events.append("cleaned up")


@asynccontextmanager
async def greeted():
    talk = Talk()
    async with talk.conversation.running():
        talk.send(0, "initialize", **HELLO)
        await talk.next()
        yield talk


async def test_a_request_right_behind_the_handshake_is_served():
    talk = Talk()
    talk.send(0, "initialize", **HELLO)
    talk.send(1, "tools/call", name="quick")
    assert [(reply["id"], "result" in reply) for reply in (await talk.next(), await talk.next())] == [
        (0, True),
        (1, True),
    ]


async def test_a_connection_stays_in_the_era_it_began_in():
    async with greeted() as talk:
        talk.send(1, "tools/call", name="quick", _meta=ENVELOPE)
        assert (await talk.next())["error"]["code"] == types.INVALID_REQUEST
    talk = Talk()
    talk.send(1, "tools/call", name="quick", _meta=ENVELOPE)
    assert (await talk.next())["result"]["resultType"] == "complete"
    talk.send(2, "initialize", **HELLO)
    assert (await talk.next())["error"]["data"] == {"supported": ["2026-07-28"], "requested": "2025-11-25"}
    talk.send(3, "tools/call", name="quick")
    assert (await talk.next())["error"]["code"] == types.INVALID_PARAMS


@pytest.mark.parametrize("id", [7, "7"])
async def test_a_request_cancelled_at_once_still_starts_and_gets_no_reply(id):
    async with greeted() as talk:
        talk.send(7, "tools/call", name="hang")
        talk.cancel(id)
        await asyncio.sleep(0.01)
        talk.cancel(id)
        assert await talk.next() is None
        assert talk.events == ["started", "cleaned up"]


async def test_closing_waits_for_the_clean_up_and_tells_the_client():
    async with greeted() as talk:
        talk.send(1, "tools/call", name="hang")
    assert talk.events == ["started", "cleaned up"]
    assert (await talk.next())["error"]["code"] == types.CONNECTION_CLOSED


async def test_progress_goes_only_to_a_request_that_asked_for_it():
    async with greeted() as talk:
        talk.send(1, "tools/call", name="quick")
        assert (await talk.next())["id"] == 1
        talk.send(2, "tools/call", name="quick", _meta={"progressToken": "p"})
        assert (await talk.next())["params"] == {"progressToken": "p", "progress": 1, "message": "halfway"}


async def test_an_answer_finds_its_question_and_a_stray_one_is_ignored():
    async with greeted() as talk:
        talk.send(1, "tools/call", name="ask")
        question = await talk.next()
        for id, action in ((99, "accept"), (question["id"], "decline"), (question["id"], "accept")):
            talk.conversation.note({"jsonrpc": "2.0", "id": id, "result": {"action": action}})
        assert (await talk.next())["result"]["content"][0]["text"] == "decline"


async def test_cancelling_a_call_withdraws_its_question():
    async with greeted() as talk:
        talk.send(1, "tools/call", name="ask")
        question = await talk.next()
        talk.cancel(1)
        notice = await talk.next()
        assert (notice["method"], notice["params"]) == ("notifications/cancelled", {"requestId": question["id"]})


async def test_a_crash_is_an_internal_error_that_says_nothing_more():
    async with greeted() as talk:
        talk.send(1, "tools/call", name="crash")
        assert (await talk.next())["error"] == {"code": types.INTERNAL_ERROR, "message": "Internal server error"}
