"""Against a real Gitea, with nothing but the tools that its own document gives."""

import base64
import random

import pytest
from mcp import MCPError
from mcp.types import ResourceTemplateReference

from tests.harness import bridge, cli, spawn
from tests.servers import gitea as server
from tests.servers.gitea import PASSWORD, USER


@pytest.fixture(scope="module")
def gitea():
    with server.gitea() as running:
        yield running


@pytest.fixture
def repository(gitea, request):
    name = request.node.name[:60]
    gitea.http.post("/user/repos", json={"name": name, "auto_init": True}).raise_for_status()
    return {"owner": USER, "repo": name}


def git(gitea, **keys):
    return bridge({"sources": {"git": gitea.source(**keys)}})


async def test_a_repository_and_an_issue_are_created_and_read_back(gitea):
    command = (gitea.document, "--header", f"Authorization: token {gitea.token}", "--allow-writes")
    async with spawn(*command) as client:
        created = await client.call("createCurrentUserRepo", body={"name": "garden", "private": True})
        here = {"owner": USER, "repo": "garden"}
        issue = await client.data("issueCreateIssue", **here, body={"title": "Water the fern ☂"})

        assert created.notices["status"] == 201
        assert (await client.data("repoGet", **here))["private"] is True
        assert await client.data("issueGetIssue", **here, index=issue["number"], _select="title") == "Water the fern ☂"
    assert gitea.http.get(f"/repos/{USER}/garden/issues/1").json()["title"] == "Water the fern ☂"


async def test_without_allow_writes_it_can_only_read(gitea, repository):
    async with spawn(gitea.document, "--header", f"Authorization: token {gitea.token}", "--mode", "direct") as client:
        tools = await client.tools()
        with pytest.raises(MCPError):
            await client.call("repoDelete", **repository)

        assert len(tools) > 200 and all(tool.annotations.read_only_hint for tool in tools.values())
        assert (await client.data("repoGet", **repository))["name"] == repository["repo"]


async def test_a_binary_upload_comes_back_byte_for_byte(gitea, repository):
    data = bytes(range(256)) + b"\r\n--\r\n" + random.Random(1).randbytes(20_000)
    encoded = base64.b64encode(data).decode()
    async with git(gitea, writes="allow") as client:
        await client.data("git_issueCreateIssue", **repository, body={"title": "A crash"})
        body = {"attachment": {"base64": encoded, "filename": "core dump.bin"}}
        attached = await client.data("git_issueCreateIssueAttachment", **repository, index=1, body=body)
        await client.data("git_repoCreateFile", **repository, filepath="core.bin", body={"content": encoded})
        raw = await client.call("git_repoGetRawFile", **repository, filepath="core.bin")

    assert attached["name"] == "core dump.bin"
    assert gitea.http.get(attached["browser_download_url"]).content == data
    assert base64.b64decode(raw.blocks[0].resource.blob) == data


async def test_a_file_whose_path_has_a_slash_and_a_space_is_written_and_read(gitea, repository):
    path, content = "notes/to do.txt", base64.b64encode("Füße waschen\n".encode()).decode()
    async with git(gitea, writes="allow") as client:
        written = await client.data("git_repoCreateFile", **repository, filepath=path, body={"content": content})

        assert written["content"]["path"] == path
        assert (await client.call("git_repoGetRawFile", **repository, filepath=path)).text == "Füße waschen\n"


async def test_one_call_returns_the_titles_of_120_issues(gitea, repository):
    titles = [f"Issue {number}" for number in range(120)]
    for title in titles:
        gitea.http.post(f"/repos/{USER}/{repository['repo']}/issues", json={"title": title}).raise_for_status()
    async with git(gitea) as client:
        reply = await client.call("git_issueListIssues", **repository, _pages=10, _select="[].title")

    assert sorted(reply.data) == sorted(titles)
    assert reply.notices == {"total": 120}


@pytest.mark.parametrize("kind", ["basic", "api_key"])
async def test_it_takes_each_kind_of_credential(gitea, kind):
    credential = {"username": USER, "password": PASSWORD} if kind == "basic" else {"api_key": f"token {gitea.token}"}
    async with git(gitea, credential=credential) as client:
        assert await client.data("git_userGetCurrent", _select="login") == USER


async def test_a_resource_is_completed_and_read(gitea, repository):
    gitea.http.post(f"/repos/{USER}/{repository['repo']}/issues", json={"title": "First"}).raise_for_status()
    template = ResourceTemplateReference(uri="spanway://git/get/repos/{owner}/{repo}/branches/{branch}")
    async with git(gitea) as client:
        found = await client.mcp.complete(template, {"name": "branch", "value": "ma"}, repository)

        assert found.completion.values == ["main"]
        assert "First" in await client.read(f"spanway://git/get/repos/{USER}/{repository['repo']}/issues/1")


def test_check_tells_a_wrong_token(gitea):
    done = cli("check", gitea.document, "--header", "Authorization: token 0123456789abcdef")

    assert done.returncode == 1
    assert "401" in done.stdout + done.stderr


def test_the_swagger_page_leads_to_its_document(gitea):
    done = cli("tools", f"{gitea.url}/api/swagger")

    assert done.returncode == 2
    assert gitea.document in done.stderr
