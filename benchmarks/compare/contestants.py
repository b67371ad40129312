"""How each server is started: with its defaults, but for update checks and logs of every request."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.compare import installing
from benchmarks.rig.customers import LOOKUP
from benchmarks.rig.process import SPANWAY as SPANWAY_PROGRAM
from benchmarks.rig.process import BenchmarkError, Command

SPANWAY, FASTMCP, NODE, DBHUB, TOOLBOX = "Spanway", "FastMCP", "openapi-mcp-server", "DBHub", "MCP Toolbox"


def spanway(*arguments: object) -> Command:
    return Command([SPANWAY_PROGRAM, "serve", *arguments])


def spanway_with(folder: Path, name: str, source: dict[str, Any]) -> Command:
    config = folder / "spanway.json"
    config.write_text(json.dumps({"version": 1, "sources": {name: source}}))
    return spanway("--config", config)


def spanway_for_api(document: Path, url: str, port: int | None = None) -> Command:
    return spanway(document, "--base-url", url, "--allow-writes", *(["--http", port] if port else []))


def fastmcp(document: Path, url: str, port: int | None = None) -> Command:
    script = Path(__file__).with_name("fastmcp_server.py")
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_SHOW_SERVER_BANNER": "false", "FASTMCP_TELEMETRY_MODE": "off"}
    # -P, or the modules beside the script would shadow FastMCP's imports.
    return Command([installing.from_pypi(FASTMCP), "-P", script, document, url, *([port] if port else [])], quiet)


def openapi_mcp_server(document: Path, url: str, port: int | None = None) -> Command:
    program = installing.from_npm(NODE) / ".bin" / "openapi-mcp-server"
    http = ["--transport", "http", "--host", "127.0.0.1", "--port", port] if port else []
    options = ["--openapi-spec", document, "--api-base-url", url, "--verbose", "false", *http]
    return Command([installing.node(), program, *options])


FOR_APIS = {SPANWAY: spanway_for_api, FASTMCP: fastmcp, NODE: openapi_mcp_server}


def spanway_for_database(folder: Path, url: str) -> Command:
    lookup = {"description": "A customer", "sql": f"{LOOKUP}:id", "parameters": {"id": {"type": "integer"}}}
    return spanway_with(folder, "db", {"database": url, "queries": {"lookup": lookup}})


def dbhub(folder: Path, url: str) -> Command:
    program, config = installing.from_npm(DBHUB) / ".bin" / "dbhub", folder / "dbhub.toml"
    config.write_text(f"""
        [[sources]]
        id = "db"
        dsn = "{url}?sslmode=disable"

        [[tools]]
        name = "execute_sql"
        source = "db"

        [[tools]]
        name = "lookup"
        source = "db"
        description = "A customer"
        statement = "{LOOKUP}$1"
        parameters = [{{name = "id", type = "integer", description = "The key"}}]
    """)
    return Command([installing.node(), program, "--transport", "stdio", "--config", config])


def toolbox(folder: Path, url: str) -> Command:
    # The package's own launcher would keep a Node.js process beside the one that does the work.
    if not (program := next(installing.from_npm(TOOLBOX).glob("@toolbox-sdk/server-*/bin/toolbox"), None)):
        raise BenchmarkError("its package has no build for this platform")
    program.chmod(0o755)
    at, config = urlsplit(url), folder / "toolbox.yaml"
    login = {"host": at.hostname, "port": at.port, "database": at.path[1:], "user": at.username}
    tool = {"kind": "tool", "source": "db", "description": "Customers"}
    key = {"name": "id", "type": "integer", "description": "The key"}
    entries = [
        {"kind": "source", "name": "db", "type": "postgres", **login, "password": at.password},
        {**tool, "name": "execute_sql", "type": "postgres-execute-sql"},
        {**tool, "name": "lookup", "type": "postgres-sql", "statement": f"{LOOKUP}$1", "parameters": [key]},
    ]
    config.write_text("\n---\n".join(map(json.dumps, entries)))
    return Command([program, "--stdio", "--config", config, "--disable-version-check", "--log-level", "warn"])


FOR_DATABASES = {SPANWAY: spanway_for_database, DBHUB: dbhub, TOOLBOX: toolbox}
