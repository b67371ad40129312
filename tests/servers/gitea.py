"""A real Gitea with one administrator."""

import contextlib
import re
from dataclasses import dataclass

import httpx

from tests.servers.programs import free_port, program, running, server_folder, set_up

USER = "ann"
PASSWORD = "correct-horse-7"
_SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[attachment]
ALLOWED_TYPES = */*
[log]
LEVEL = Warn
"""


@dataclass(frozen=True)
class Gitea:
    url: str
    token: str
    http: httpx.Client
    """Logged in at /api/v1, for looking past the bridge."""

    @property
    def document(self):
        return f"{self.url}/swagger.v1.json"

    def source(self, **keys):
        return {"openapi": self.document, "credential": {"bearer": self.token}, **keys}


@contextlib.contextmanager
def gitea():
    with server_folder() as folder:
        port, settings = free_port(), folder / "app.ini"
        settings.write_text(_SETTINGS.format(folder=folder, port=port))
        settings.chmod(0o666)
        command, url = [program("gitea"), "--config", settings], f"http://127.0.0.1:{port}"
        set_up([*command, "migrate"], folder)
        account = ["--username", USER, "--password", PASSWORD, "--email", "ann@example.com", "--admin"]
        said = set_up([*command, "admin", "user", "create", *account, "--access-token"], folder)
        token = re.search(r"\b[0-9a-f]{40}\b", said)[0]
        headers = {"Authorization": f"token {token}"}
        with (
            running([*command, "web"], folder, ready=port),
            httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=60, trust_env=False) as http,
        ):
            yield Gitea(url, token, http)
