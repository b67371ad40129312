"""What the rows of one run share. Each part starts when a row first needs it."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from msgspec import json

from benchmarks.compare.contestants import SPANWAY
from benchmarks.rig import api, customers
from benchmarks.rig.process import BenchmarkError
from benchmarks.rig.protocol import Message
from tests.servers.databases import Database


@dataclass
class Stage:
    stack: ExitStack
    folder: Path
    rounds: int
    documents: Path | None = None
    peers: bool = True

    def enters(self, name: str) -> bool:
        return self.peers or name.startswith(SPANWAY)

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    def saved(self, document: bytes) -> Path:
        path = self.new_folder() / "openapi.json"
        path.write_bytes(document)
        return path

    @cached_property
    def api_url(self) -> str:
        return self.stack.enter_context(api.serving())

    @cached_property
    def api_document(self) -> Path:
        return self.saved(json.encode(api.document(self.api_url)))

    @cached_property
    def database(self) -> Database:
        return self.stack.enter_context(customers.database())


def item_tool(tools: list[Message]) -> str:
    """Each server has its own name for the operation."""
    for tool in tools:
        if tool["name"].startswith("get"):
            return str(tool["name"])
    raise BenchmarkError("it lists no tool for getItem")


def expect_item(text: str, id: int) -> None:
    if not text.startswith("{") or json.decode(text) != api.item(id):
        raise BenchmarkError(f"it answered {text[:200]!r} for item {id}")


def expect_customer(text: str, id: int) -> None:
    """Each server has its own shape for rows."""
    if customers.name_of(id) not in text or f"customer{id}@example.com" not in text:
        raise BenchmarkError(f"it answered {text[:200]!r} for customer {id}")
