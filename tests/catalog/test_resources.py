import json

import pytest
from mcp import MCPError
from mcp_types import PromptReference, ResourceTemplateReference

from tests.harness import bridge
from tests.servers.notes import NOTE


async def completions(client, reference, name, value=""):
    return (await client.mcp.complete(reference, {"name": name, "value": value})).completion.values


async def test_a_read_is_a_resource_under_the_same_mask(notes):
    async with bridge(notes.config(mask={"fields": ["email"]})) as client:
        templates = (await client.mcp.list_resource_templates()).resource_templates
        assert "spanway://notes/get/notes/{id}" in [template.uri_template for template in templates]
        assert json.loads(await client.read("spanway://notes/get/notes/1")) == NOTE | {"author": {"email": "***"}}


async def test_the_overview_and_operations_show_what_the_caller_may_use(notes):
    async with bridge(notes.config(exclude=["admin*"], description="Team notes.")) as client:
        overview = await client.read("spanway://notes/overview")
        assert "Team notes." in overview
        assert "notes_getNote" in overview
        assert "admin" not in overview
        assert json.loads(await client.read("spanway://notes/operations/getNote"))["operation"] == "GET /notes/{id}"
        reference = ResourceTemplateReference(uri="spanway://notes/operations/{name}")
        assert await completions(client, reference, "name", "notes_") == [
            "notes_listNotes",
            "notes_getNote",
            "notes_heldRead",
        ]


@pytest.mark.parametrize(("mode", "code"), [("auto", -32602), ("legacy", -32002)])
@pytest.mark.parametrize(
    "path",
    [
        "notes/get/notes/secrets",
        "notes/operations/adminSecrets",
        "notes/operations/deleteNote",
        "notes/x",
        "x/overview",
    ],
)
async def test_what_is_hidden_is_not_a_resource(notes, path, mode, code):
    async with bridge(notes.config(exclude=["admin*"]), mode=mode) as client:
        with pytest.raises(MCPError, match="Unknown resource") as raised:
            await client.read(f"spanway://{path}")
    assert raised.value.error.code == code
    assert notes.requests == []


async def test_a_resource_cannot_change_a_fixed_argument(notes):
    async with bridge(notes.config(tools={"getNote": {"arguments": {"id": 1}}})) as client:
        await client.read("spanway://notes/get/notes/1")
        with pytest.raises(MCPError):
            await client.read("spanway://notes/get/notes/2")
    assert notes.sent("GET") == ["/notes/1"]


async def test_a_failed_read_keeps_its_code_and_status(notes):
    async with bridge(notes.config()) as client:
        with pytest.raises(MCPError) as raised:
            await client.read("spanway://notes/get/notes/404")
    assert (raised.value.error.data["code"], raised.value.error.data["status"]) == ("upstream_error", 404)


async def test_prompts_are_generated_configured_and_kept_to_their_roles(notes):
    prompts = {
        "triage": {
            "text": 'Triage {team} as {"json": 1}',
            "arguments": {"team": {"choices": ["blue", "black", "red"]}},
        },
        "purge": {"text": "Purge", "roles": ["admin"]},
    }
    roles = {"desk": {"sources": {"notes": {}}}, "admin": {}}
    async with bridge(notes.config() | {"prompts": prompts, "roles": roles}, "desk") as client:
        assert [prompt.name for prompt in (await client.mcp.list_prompts()).prompts] == ["notes_explore", "triage"]
        [message] = (await client.mcp.get_prompt("triage", {"team": "{team}"})).messages
        assert message.content.text == 'Triage {team} as {"json": 1}'
        assert (
            "Who wrote?"
            in (await client.mcp.get_prompt("notes_explore", {"goal": "Who wrote?"})).messages[0].content.text
        )
        assert await completions(client, PromptReference(name="triage"), "team", "BL") == ["blue", "black"]
        for name in ("triage", "purge"):
            with pytest.raises(MCPError) as raised:
                await client.mcp.get_prompt(name)
            assert raised.value.error.code == -32602
