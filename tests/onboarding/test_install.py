import json
import stat
import sys

import pytest
from mcp.client.stdio import StdioServerParameters

from spanway.errors import ConfigError
from spanway.onboarding import jsonc
from spanway.onboarding.clients import CLIENTS
from spanway.onboarding.install import install
from spanway.onboarding.launch import Launch
from tests.harness import cli, connected

CURSOR = CLIENTS["cursor"]
ENTRY = {"command": "/bin/spanway", "args": ["serve", "a.db"]}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def settings(home):
    (home / ".cursor").mkdir()
    return home / ".cursor/mcp.json"


@pytest.mark.parametrize(
    ("client", "platform", "file", "member"),
    [
        ("claude-code", "linux", ".claude.json", "mcpServers"),
        ("claude-desktop", "darwin", "Library/Application Support/Claude/claude_desktop_config.json", "mcpServers"),
        ("claude-desktop", "win32", "AppData/Roaming/Claude/claude_desktop_config.json", "mcpServers"),
        ("cursor", "darwin", ".cursor/mcp.json", "mcpServers"),
        ("vscode", "linux", ".config/Code/User/mcp.json", "servers"),
        ("vscode", "darwin", "Library/Application Support/Code/User/mcp.json", "servers"),
        ("zed", "linux", ".config/zed/settings.json", "context_servers"),
        ("zed", "darwin", ".config/zed/settings.json", "context_servers"),
        ("zed", "win32", "AppData/Roaming/Zed/settings.json", "context_servers"),
    ],
)
def test_each_client_gets_its_own_file(home, monkeypatch, client, platform, file, member):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        install(CLIENTS[client], "shop", ENTRY)
    assert json.loads((home / file).read_text()) == {member: {"shop": ENTRY}}
    assert stat.S_IMODE((home / file).stat().st_mode) == 0o600


async def test_the_entry_starts_from_anywhere(shop, settings):
    done = cli("install", "cursor", "shop.db", "--exclude", "customer", cwd=shop)
    assert done.returncode == 0, done.stderr
    entry = json.loads(settings.read_text())["mcpServers"]["shop"]
    command = StdioServerParameters(command=entry["command"], args=entry["args"], cwd="/", env={"PATH": "/nowhere"})
    async with connected(command) as client:
        assert {"read_product", "read_customer"} & (await client.tools()).keys() == {"read_product"}


def test_the_rest_of_a_linked_file_stays_and_is_backed_up(home, settings):
    before = '{\n\t// mine\n\t"mcpServers": {\n\t\t"other": {"command": "other"},\n\t},\n}\n'
    (real := home / "dotfiles.json").write_text(before)
    real.chmod(0o640)
    settings.symlink_to(real)
    done = install(CURSOR, "shop", ENTRY)
    assert settings.is_symlink()
    assert real.read_text().startswith(before.removesuffix("\t},\n}\n"))
    assert jsonc.get(real.read_text(), ["mcpServers", "shop"]) == ENTRY
    assert (done.backup.read_text(), stat.S_IMODE(real.stat().st_mode)) == (before, 0o640)
    assert not install(CURSOR, "shop", ENTRY).changed
    assert done.backup.read_text() == before


def test_an_update_keeps_what_the_user_added(settings):
    settings.write_text(json.dumps({"mcpServers": {"shop": ENTRY | {"envFile": ".env", "env": {"A": "mine"}}}}))
    assert install(CURSOR, "shop", CURSOR.entry(Launch(["/bin/spanway", "serve", "b.db"], ["A", "B"]))).replaced
    entry = json.loads(settings.read_text())["mcpServers"]["shop"]
    assert (entry["args"], entry["envFile"], entry["env"]) == (
        ["serve", "b.db"],
        ".env",
        {"A": "mine", "B": "${env:B}"},
    )


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (b'{"mcpServers": {"shop": {"command": "npx", "args": []}}}', "--name"),
        (b'{\n"mcpServers": {\n"a" 1}}', "mcp.json:3"),
        (b'{"mcpServers": []}', "Expecting an object"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_take_the_entry_is_left_alone(settings, text, says):
    settings.write_bytes(text)
    with pytest.raises(ConfigError, match=says):
        install(CURSOR, "shop", ENTRY)
    assert [file.read_bytes() for file in settings.parent.iterdir()] == [text]


@pytest.mark.parametrize(
    ("arguments", "variable"),
    [
        (["postgresql://me:hunter2@localhost/shop"], "SHOP_PASSWORD"),
        (["openapi.yaml", "--name", "shop", "--header", "Authorization: Bearer hunter2"], "SHOP_TOKEN"),
        (["openapi.yaml", "--name", "shop", "--header", "X-Key: ${SET_HERE}"], "SET_HERE"),
        (["--config", "shop.yaml"], "SET_HERE"),
    ],
)
def test_no_secret_is_copied(shop, settings, arguments, variable):
    (shop / "shop.yaml").write_text("# ${UNUSED}\nsources:\n  db:\n    database: mysql://me:${SET_HERE}@localhost/a\n")
    done = cli("install", "cursor", *arguments, cwd=shop, env={"SET_HERE": "hunter2"})
    assert variable in done.stderr
    assert "hunter2" not in settings.read_text() + done.stdout + done.stderr
    assert json.loads(settings.read_text())["mcpServers"]["shop"]["env"] == {variable: f"${{env:{variable}}}"}


def test_print_changes_nothing(shop, home):
    done = cli("install", "zed", "--config", "spanway.yaml", "--mode", "search", "--print", cwd=shop)
    arguments = json.loads(done.stdout)["context_servers"]["spanway"]["args"]
    assert arguments == ["serve", "--config", str(shop.resolve() / "spanway.yaml"), "--mode=search"]
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["missing.db"], "missing.db"),
        ([], "SOURCE"),
        (["openapi.yaml", "--header", "X-Key: ${file:token}"], "--config"),
    ],
)
def test_an_entry_that_could_not_start_is_refused(shop, home, arguments, says):
    done = cli("install", "vscode", *arguments, cwd=shop)
    assert (done.returncode, list(home.iterdir())) == (2, [])
    assert says in done.stderr
