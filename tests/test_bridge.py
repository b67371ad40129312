import asyncio
import subprocess
import sys

import httpx
import pytest
import uvicorn
from mcp.client.stdio import StdioServerParameters
from starlette.applications import Starlette
from starlette.routing import Mount

from spanway import Bridge
from tests.harness import connected, until
from tests.servers.notes import NOTE
from tests.servers.programs import free_port


@pytest.mark.parametrize("prefix", ["", "/tools"])
async def test_the_app_runs_by_itself_or_mounted(notes, prefix):
    app, port = Bridge.from_dict(notes.config()).asgi_app(), free_port()
    outer = Starlette(routes=[Mount(prefix, app)], lifespan=app.lifespan) if prefix else app
    server = uvicorn.Server(uvicorn.Config(outer, port=port, log_config=None))
    serving = asyncio.create_task(server.serve())
    try:
        await until(lambda: server.started)
        async with connected(f"http://127.0.0.1:{port}{prefix}/mcp") as client:
            assert await client.data("notes_getNote", id=1) == NOTE
    finally:
        server.should_exit = True
        await serving


@pytest.mark.parametrize(("no_auth", "status"), [(False, 403), (True, 200)])
async def test_without_auth_the_app_answers_loopback_only(notes, no_auth, status):
    app = Bridge.from_dict(notes.config()).asgi_app(no_auth=no_auth)
    in_memory = httpx.ASGITransport(app, client=("192.0.2.1", 1))
    async with app.lifespan(), httpx.AsyncClient(transport=in_memory) as client:
        assert (await client.get("http://localhost/metrics")).status_code == status


async def test_stdio_from_a_program(notes):
    file = notes.config_file(notes.config() | {"audit": False, "roles": {"desk": {"sources": {"notes": {}}}}})
    program = f"import spanway; spanway.Bridge.from_file({str(file)!r}).run_stdio(role='desk')"
    async with connected(StdioServerParameters(command=sys.executable, args=["-c", program])) as client:
        assert await client.data("notes_getNote", id=1) == NOTE


def test_serving_an_api_imports_nothing_for_databases(notes):
    command = [sys.executable, "-X", "importtime", "-m", "spanway", "serve", notes.document]
    imported = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    assert "mcp.server" in imported
    assert [name for name in ("sqlalchemy", "sqlglot", "psycopg") if name in imported] == []
