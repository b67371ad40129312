"""One look at a server: connect, list, leave. It never calls a tool, reads a resource or gets a prompt."""

import hashlib
import itertools
import json
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import anyio

from spanway import redaction
from spanway.protocol.client import Command, Connection, Endpoint, PeerError, connect


@dataclass(frozen=True, kw_only=True)
class Sample:
    time: datetime
    error: str | None = None
    server: str | None = None
    protocol_version: str | None = None
    capabilities: Sequence[str] = ()
    tools: int | None = None
    resources: int | None = None
    resource_templates: int | None = None
    prompts: int | None = None
    connect_ms: float | None = None
    """For a command, this includes starting it."""
    list_ms: float | None = None
    """How long it took to list every tool."""
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    """A digest of each tool's definition, by name."""

    @property
    def ok(self) -> bool:
        return self.error is None

    def as_json(self) -> dict[str, Any]:
        """Without the fingerprints, which only a history needs."""
        members = asdict(self) | {"time": self.time.isoformat(timespec="seconds")}
        del members["fingerprints"]
        return {"ok": self.ok, **members}


async def take_sample(target: Endpoint | Command, timeout: float) -> Sample:
    now, started = datetime.now(UTC), time.perf_counter()
    sample = Sample(time=now, error=f"No answer within {timeout:g} seconds.")
    with anyio.move_on_after(timeout):
        try:
            async with connect(target) as connection:
                sample = await _survey(connection, now, connect_ms=_milliseconds_since(started))
        except PeerError as error:
            if not sample.ok:  # A server that has answered is up, however it takes leave.
                sample = Sample(time=now, error=redaction.scrub(str(error)))
    return sample


async def take_samples(
    target: Endpoint | Command, timeout: float, *, every: float, count: int | None
) -> AsyncIterator[Sample]:
    """A sample at the start of each period, for ever unless there is a `count`."""
    due = anyio.current_time()
    for _ in itertools.islice(itertools.count(), count):
        await anyio.sleep_until(due)
        due = anyio.current_time() + every
        yield await take_sample(target, timeout)


async def _survey(connection: Connection, now: datetime, connect_ms: float) -> Sample:
    started = time.perf_counter()
    tools = await connection.listing("tools")
    list_ms = _milliseconds_since(started)
    return Sample(
        time=now,
        server=connection.server,
        protocol_version=connection.protocol_version,
        capabilities=connection.capabilities,
        tools=len(tools),
        resources=len(await connection.listing("resources")),
        resource_templates=len(await connection.listing("resource_templates")),
        prompts=len(await connection.listing("prompts")),
        connect_ms=connect_ms,
        list_ms=list_ms,
        fingerprints={tool["name"]: digest(tool) for tool in tools},
    )


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _milliseconds_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 1)
