"""The server of the soak with what is behind it, and the things that are done to them."""

import contextlib
import secrets
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from msgspec import json

from benchmarks.rig import api, customers
from benchmarks.rig.process import SPANWAY, Command, Process, launched
from tests.servers.databases import Database
from tests.servers.programs import free_port

TIMEOUT = 3
_RECOVERY_SECONDS = 2


@dataclass(frozen=True)
class Vitals:
    memory_mb: float
    threads: int
    descriptors: int
    database_connections: int


@dataclass
class Setting:
    folder: Path
    api_url: str
    database: Database
    port: int = field(default_factory=free_port)
    key: str = field(default_factory=lambda: secrets.token_hex(32))
    secret: str = field(default_factory=lambda: secrets.token_hex(32))
    edits: int = 0
    restarts: int = 0
    database_back: float = 0.0
    """When calls to the database can be expected to work again."""

    @property
    def config(self) -> Path:
        return self.folder / "spanway.json"

    def write_config(self) -> None:
        """Each edit changes both sources, so that they are replaced under the calls. Every fifth is broken."""
        self.edits += 1
        policy = {"writes": "allow", "limits": {"timeout": TIMEOUT, "result_bytes": 40_000 + self.edits}}
        parameters = {"id": {"type": "integer"}}
        lookup = {"description": f"Edit {self.edits}", "sql": f"{customers.LOOKUP}:id", "parameters": parameters}
        database = {
            "database": self.database.url,
            "mask": {"columns": ["customer.email"]},
            "queries": {"lookup": lookup},
        }
        credential = {"bearer": f"token-{self.edits}-{self.key[:16]}"}
        config = {
            "version": 1,
            "sources": {
                "api": {"openapi": "openapi.json", "credential": credential, **policy},
                "db": database | policy,
            },
            "roles": {"caller": {"rate": "1000000/minute", "sources": {"api": {}, "db": {}}}},
            "auth": {"keys": [{"name": "soak", "key": self.key, "role": "caller"}]},
            "audit": {"url": "sqlite:///audit.db"},
            "secret": self.secret,
        }
        self.config.write_bytes(json.encode(config) if self.edits % 5 else b"{")

    def restart_database(self) -> None:
        self.database_back, stopped = float("inf"), time.monotonic()
        self.database.engine.stop()
        time.sleep(0.5)
        self.database.engine.start()
        # A source that was down at a reload is tried at doubling intervals, so it may be out as long again.
        outage = time.monotonic() - stopped
        self.database_back = time.monotonic() + outage + _RECOVERY_SECONDS
        self.restarts += 1

    def vitals(self, server: Process) -> Vitals:
        connections = 0
        with contextlib.suppress(psycopg.OperationalError):
            connections = len(self.database.sessions())
        return Vitals(server.resident_mb(), server.threads(), server.descriptors(), connections)

    def audit(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        while self.config.read_bytes() == b"{":
            self.write_config()
        return subprocess.run([SPANWAY, "audit", *arguments, "--config", self.config], capture_output=True, timeout=300)


@contextlib.contextmanager
def prepared() -> Iterator[tuple[Setting, Process]]:
    with TemporaryDirectory(prefix="spanway-soak-") as folder, api.serving() as url, customers.database() as database:
        database.run("create table note (id integer primary key)")
        setting = Setting(Path(folder), url, database)
        (setting.folder / "openapi.json").write_bytes(json.encode(api.document(url)))
        setting.write_config()
        with launched(Command([SPANWAY, "serve", "--config", setting.config, "--http", setting.port])) as server:
            server.await_port(setting.port)
            yield setting, server
