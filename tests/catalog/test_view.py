import json

import pytest
from mcp import MCPError

from spanway.errors import ConfigError
from tests.harness import bridge
from tests.servers.notes import NOTE, people_database

READS = {"notes_listNotes", "notes_getNote", "notes_adminSecrets", "notes_heldRead"}


async def refusal(client, name):
    with pytest.raises(MCPError) as raised:
        await client.call(name)
    return raised.value.error.code, raised.value.error.message.replace(name, "NAME")


async def test_a_write_is_neither_listed_nor_callable_by_default(notes):
    async with bridge(notes.config()) as client:
        assert set(await client.tools()) == READS
        assert await refusal(client, "notes_deleteNote") == await refusal(client, "notes_nothing")
        assert (await refusal(client, "notes_deleteNote"))[0] == -32602
    assert notes.requests == []


async def test_a_role_narrows_and_never_widens(notes, tmp_path):
    narrowing = {"writes": "allow", "include": ["*note*"], "exclude": ["list*"], "limits": {"timeout": 99, "rows": 1}}
    config = notes.config(exclude=["tag:admin"]) | {"roles": {"desk": {"sources": {"notes": narrowing}}}}
    config["sources"]["people"] = {"database": str(people_database(tmp_path))}
    async with bridge(config, "desk") as client:
        assert set(await client.tools()) == {"notes_getNote"}
        assert "people" not in client.mcp.instructions
        limits = client.deployment.catalog._view_for("desk").offers["notes"].access.grant.limits
        assert (limits.timeout, limits.rows) == (30, 1)


@pytest.mark.parametrize("role", [None, "stranger"])
@pytest.mark.parametrize("mode", ["direct", "search"])
async def test_once_roles_exist_a_caller_without_one_gets_nothing(notes, role, mode):
    extra = {"mode": mode, "roles": {"desk": {"sources": {"notes": {}}}}, "prompts": {"hello": {"text": "Hi"}}}
    async with bridge(notes.config() | extra, role) as client:
        assert await client.tools() == {}
        assert (await client.mcp.list_resources()).resources == []
        assert (await client.mcp.list_prompts()).prompts == []
        assert (await refusal(client, "notes_listNotes"))[0] == -32602


@pytest.mark.parametrize(
    ("role", "reads", "writes"),
    [
        ({}, "source-read", "source-write"),
        ({"credential": {"bearer": "role-read"}}, "role-read", "role-read"),
        ({"write_credential": {"bearer": "role-write"}}, "source-read", "role-write"),
    ],
)
async def test_credentials_go_by_role_and_by_effect(notes, role, reads, writes):
    config = notes.config(
        writes="allow", credential={"bearer": "source-read"}, write_credential={"bearer": "source-write"}
    )
    async with bridge(config | {"roles": {"desk": {"sources": {"notes": role}}}}, "desk") as client:
        await client.data("notes_getNote", id=1)
        await client.data("notes_deleteNote", id=1)
    assert [request.headers["Authorization"] for request in notes.requests] == [f"Bearer {reads}", f"Bearer {writes}"]


async def test_search_mode_finds_describes_and_calls(notes):
    async with bridge(notes.config(exclude=["admin*"]) | {"mode": "search", "pin": ["notes_get*"]}) as client:
        assert list(await client.tools()) == ["search_tools", "describe_tool", "call_read_tool", "notes_getNote"]
        assert "search_tools" in client.mcp.instructions
        first = (await client.data("search_tools", query="list the open notes"))["tools"][0]
        assert (first["name"], first["operation"]) == ("notes_listNotes", "GET /notes")
        assert first["arguments"] == "state?: open|done, team?, page?: integer"
        assert "author" in json.dumps((await client.data("describe_tool", name="notes_getNote"))["reply"])
        assert await client.data("call_read_tool", name="notes_getNote", arguments='{"id": 1, "_select": "id"}') == 1
        assert await client.data("call_read_tool", name="notes_getNote", id=1, _select="title") == "Milk"
        assert "notes_getNote" in (await client.error("describe_tool", name="GET /notes/{id}"))["hint"]
        assert await client.data("notes_listNotes", _select="[0].title") == "Milk"


async def test_search_and_its_hints_know_only_what_the_caller_may_use(notes):
    async with bridge(notes.config(exclude=["admin*"]) | {"mode": "search"}) as client:
        said = [
            (await client.call("search_tools", query="read the vault, delete a note")).text,
            (await client.error("describe_tool", name="notes_adminSecret"))["hint"],
            (await client.error("call_read_tool", name="notes_deleteNote"))["hint"],
        ]
    assert not any("admin" in text or "delete" in text for text in said)
    assert notes.requests == []


async def test_only_call_write_tool_writes(notes):
    async with bridge(notes.config(writes="allow") | {"mode": "search"}) as client:
        call = {"name": "notes_deleteNote", "arguments": {"id": 1}}
        assert (await client.error("call_read_tool", **call))["code"] == "denied"
        assert (await client.error("call_read_tool", name="call_write_tool", arguments=call))["code"]
        assert notes.requests == []
        await client.data("call_write_tool", **call)
    assert notes.sent("DELETE") == ["/notes/1"]


@pytest.mark.parametrize(("count", "listed"), [(10, 40), (11, 3)])
async def test_auto_counts_all_sources_together(notes, count, listed):
    async with bridge({"sources": {f"s{n}": notes.source() for n in range(count)}}) as client:
        assert len(await client.tools()) == listed


async def test_auto_searches_when_a_short_list_is_heavy(notes):
    async with bridge(notes.config(tools={"getNote": {"description": "word " * 9000}})) as client:
        assert "search_tools" in await client.tools()


async def test_a_long_list_is_paged(notes):
    async with bridge({"mode": "direct", "sources": {f"s{n}": notes.source() for n in range(60)}}) as client:
        assert len((await client.mcp.list_tools()).tools) == 200
        assert len(await client.tools()) == 240
        with pytest.raises(MCPError, match="cursor"):
            await client.mcp.list_tools(cursor="nonsense")


async def test_the_config_renames_describes_fixes_and_selects(notes):
    changes = {"name": "ours", "description": "Our notes.", "arguments": {"team": "blue"}, "select": "[].id"}
    async with bridge(notes.config(tools={"listNotes": changes})) as client:
        tool = (await client.tools())["notes_ours"]
        assert tool.description == "Our notes."
        assert "team" not in tool.input_schema["properties"]
        reply = await client.call("notes_ours")
        assert reply.data == [1]
        assert "blue" not in json.dumps(reply.notices)
        assert await client.data("notes_ours", **reply.notices["next"]) == [2]
        assert (await client.error("notes_ours", team="red"))["code"] == "invalid_arguments"
    assert all("team=blue" in target for target in notes.sent("GET"))


async def test_an_output_schema_comes_only_when_asked_for(notes):
    async with bridge(notes.config(tools={"getNote": {"output_schema": True}})) as client:
        assert [name for name, tool in (await client.tools()).items() if tool.output_schema] == ["notes_getNote"]
        assert (await client.mcp.call_tool("notes_getNote", {"id": 1})).structured_content == {"data": NOTE}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"exclude": ["deleteNot"]}, 'Did you mean "deleteNote"'),
        ({"tools": {"getNot": {}}}, 'Did you mean "getNote"'),
        ({"tools": {"getNote": {"name": "listNotes"}}}, "is taken"),
        ({"tools": {"getNote": {"arguments": {"idd": 1}}}}, 'Did you mean "id"'),
        ({"tools": {"getNote": {"arguments": {"id": "one"}}}}, "integer"),
        ({"tools": {"getNote": {"select": "a[["}}}, "_select"),
        ({"row_rules": {"note": "id = 1"}}, "needs a database"),
    ],
)
async def test_a_setting_that_names_nothing_stops_the_start(notes, settings, words):
    with pytest.raises(ConfigError, match=r"spanway\.yaml:\d+: ") as raised:
        async with bridge(notes.config_file(notes.config(**settings))):
            pass
    assert words in str(raised.value)
