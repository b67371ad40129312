"""Where each assistant keeps the servers of its user, and how it spells one."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from spanway.errors import ConfigError
from spanway.onboarding.launch import Launch

ClientName = Literal["claude-code", "claude-desktop", "cursor", "vscode", "zed"]


@dataclass(frozen=True)
class Client:
    title: str
    file: Callable[[], Path]
    member: str
    """The top-level member that holds the servers."""
    afterwards: str
    typed: bool = False
    """Whether an entry names its transport."""
    reference: str | None = None
    """How the file refers to a variable of the client's own environment, if it can."""

    def entry(self, launch: Launch) -> dict[str, Any]:
        command, *arguments = launch.words
        if self.reference and any("${file:" in word for word in arguments):
            message = f"{self.title} would take ${{file:...}} for a variable of its own."
            raise ConfigError(message, "Put it in a config with `spanway init`, and install that with --config.")
        entry: dict[str, Any] = {"type": "stdio"} if self.typed else {}
        entry |= {"command": command, "args": arguments}
        if self.reference and launch.variables:
            entry["env"] = {name: self.reference.format(name) for name in launch.variables}
        return entry


def _from_environment(name: str, otherwise: str) -> Path:
    return Path(os.environ.get(name) or Path.home() / otherwise)


def _applications() -> Path:
    name, otherwise = {
        "win32": ("APPDATA", "AppData/Roaming"),
        "darwin": ("", "Library/Application Support"),
    }.get(sys.platform, ("XDG_CONFIG_HOME", ".config"))
    return _from_environment(name, otherwise)


def _zed() -> Path:
    folders = {"win32": _applications() / "Zed", "darwin": Path.home() / ".config/zed"}
    return folders.get(sys.platform, _applications() / "zed") / "settings.json"


CLIENTS: Mapping[ClientName, Client] = {
    "claude-code": Client(
        title="Claude Code",
        file=lambda: _from_environment("CLAUDE_CONFIG_DIR", "") / ".claude.json",
        member="mcpServers",
        afterwards="Start a new session and look under /mcp.",
        typed=True,
        reference="${{{}}}",
    ),
    "claude-desktop": Client(
        title="Claude Desktop",
        file=lambda: _applications() / "Claude/claude_desktop_config.json",
        member="mcpServers",
        afterwards="Quit Claude Desktop and start it again.",
    ),
    "cursor": Client(
        title="Cursor",
        file=lambda: Path.home() / ".cursor/mcp.json",
        member="mcpServers",
        afterwards="Restart Cursor.",
        typed=True,
        reference="${{env:{}}}",
    ),
    "vscode": Client(
        title="VS Code",
        file=lambda: _applications() / "Code/User/mcp.json",
        member="servers",
        afterwards='Start it from "MCP: List Servers".',
        typed=True,
        reference="${{env:{}}}",
    ),
    "zed": Client(title="Zed", file=_zed, member="context_servers", afterwards="Look for it in the Agent Panel."),
}
