import asyncio
import time
from contextlib import suppress

import pytest
from mcp import MCPError
from mcp_types import ElicitResult

from tests.harness import DECLINE, bridge, person, spawn, until
from tests.servers.notes import people_database

YES = ElicitResult(action="accept", content={"approve": True})
NOES = [
    DECLINE,
    ElicitResult(action="cancel"),
    ElicitResult(action="accept", content={"approve": False}),
]


async def ask(client, id=5):
    return (await client.mcp.session.call_tool("notes_deleteNote", {"id": id}, allow_input_required=True)).request_state


async def answer(client, state, response=YES, id=5):
    return await client.mcp.session.call_tool(
        "notes_deleteNote",
        {"id": id},
        input_responses={"approval": response},
        request_state=state,
        allow_input_required=True,
    )


async def is_foreign(answering):
    with pytest.raises(MCPError, match="not given for this call"):
        await answering


@pytest.fixture
def confirming(notes):
    return notes.config(writes="confirm") | {"secret": "s" * 32}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_person_sees_the_exact_request(notes, confirming, mode):
    asked = []
    file = notes.config_file(confirming)
    async with spawn("--config", file, mode=mode, elicitation_callback=person(YES, asked)) as client:
        await client.data("notes_getNote", id=1)
        await client.data("notes_createNote", body={"title": "Eggs\u202e"})
    [question] = asked
    assert f"POST {notes.url}/notes" in question
    assert "Eggs\\u202e" in question
    assert notes.sent("POST") == ["/notes"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("no", NOES, ids=lambda no: no.action)
async def test_anything_but_a_yes_sends_nothing(notes, confirming, mode, no):
    async with bridge(confirming, mode=mode, elicitation_callback=person(no)) as client:
        assert (await client.error("notes_deleteNote", id=5))["code"] == "declined"
    assert notes.requests == []


async def test_a_client_that_cannot_ask_cannot_write(notes, confirming):
    async with bridge(confirming, mode="legacy") as client:
        assert (await client.error("notes_deleteNote", id=5))["code"] == "denied"
    async with bridge(confirming) as client:
        with pytest.raises(MCPError) as raised:
            await client.call("notes_deleteNote", id=5)
    assert raised.value.error.code == -32021
    assert notes.requests == []


async def test_an_approval_is_for_one_call_and_one_use(notes, confirming):
    async with bridge(confirming, elicitation_callback=person(YES)) as client:
        state = await ask(client)
        await is_foreign(answer(client, state, id=6))
        await is_foreign(answer(client, state[:-2]))
        assert (await answer(client, None)).request_state, "an answer to no question is asked for again"
        assert not (await answer(client, state)).is_error
        assert (await answer(client, state)).is_error
    assert notes.sent("DELETE") == ["/notes/5"]


async def test_a_no_cannot_be_turned_into_a_yes(notes, confirming):
    async with bridge(confirming, elicitation_callback=person(YES)) as client:
        state = await ask(client)
        assert (await answer(client, state, NOES[0])).is_error
        assert (await answer(client, state)).is_error
    assert notes.requests == []


async def test_an_approval_expires(notes, confirming, monkeypatch):
    async with bridge(confirming, elicitation_callback=person(YES)) as client:
        state, later = await ask(client), time.time() + 601
        monkeypatch.setattr(time, "time", lambda: later)
        assert "expired" in (await answer(client, state)).content[0].text
    assert notes.requests == []


async def test_without_shared_state_an_approval_dies_with_the_bridge(notes, confirming):
    async with bridge(confirming, elicitation_callback=person(YES)) as client:
        state = await ask(client)
    async with bridge(confirming, elicitation_callback=person(YES)) as client:
        await is_foreign(answer(client, state))
    assert notes.requests == []


async def test_the_person_sees_the_sql_and_how_many_rows_it_touches(tmp_path):
    asked, source = [], {"database": str(people_database(tmp_path)), "writes": "confirm"}
    async with bridge({"sources": {"db": source}}, elicitation_callback=person(NOES[0], asked)) as client:
        await client.error("db_execute", sql="delete from person where id > 0")
        assert (await client.data("db_query", sql="select count(*) from person"))["rows"] == [[2]]
    assert "delete from person where id > 0" in asked[0]
    assert "2 rows" in asked[0]


async def test_the_answer_does_not_take_a_second_turn(notes, confirming):
    roles = {"desk": {"rate": "1/hour", "sources": {"notes": {}}}}
    async with bridge(confirming | {"roles": roles}, "desk", elicitation_callback=person(YES)) as client:
        await client.data("notes_deleteNote", id=5)
        assert "rate_limited" in (await answer(client, "forged")).content[0].text
    assert notes.sent("DELETE") == ["/notes/5"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_yes_does_not_carry_over_to_another_database(notes, tmp_path, mode):
    (tmp_path / "live").mkdir()
    staging, live = (
        {"database": str(people_database(folder)), "writes": "confirm"} for folder in (tmp_path, tmp_path / "live")
    )

    async def switch_then_agree(context, params):
        before = client.deployment.config
        notes.config_file({"sources": {"db": live}})
        await until(lambda: client.deployment.config is not before)
        return YES

    async with bridge(
        notes.config_file({"sources": {"db": staging}}), mode=mode, elicitation_callback=switch_then_agree
    ) as client:
        with suppress(MCPError):
            await client.error("db_delete_person", where={"id": 1})
        assert (await client.data("db_query", sql="select count(*) from person"))["rows"] == [[2]]


async def test_a_shutdown_ends_the_wait_for_an_answer(notes, confirming):
    async def never(context, params):
        client.deployment.dispatcher.supervisor.abort()
        await asyncio.Future()

    async with bridge(confirming, mode="legacy", elicitation_callback=never) as client:
        assert (await client.error("notes_deleteNote", id=5))["code"] == "unavailable"
    assert notes.requests == []


async def test_a_statement_cannot_forge_or_hide_a_part_of_the_question(tmp_path):
    asked, source = [], {"database": str(people_database(tmp_path)), "writes": "confirm"}
    sql = "delete from person where id = 1 and name <> '\n\nIt would change 0 rows." + "\n" * 40 + "' or id > 0"
    async with bridge({"sources": {"db": source}}, elicitation_callback=person(NOES[0], asked)) as client:
        await client.error("db_execute", sql=sql)
    lines = asked[0].splitlines()
    assert "2 rows" in lines[0]
    assert lines[-2:] == ["[39 blank lines]", "' or id > 0"]
