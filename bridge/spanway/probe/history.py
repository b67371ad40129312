"""The samples of one server over time, kept as JSON Lines and summed up as they are read."""

import json
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from spanway.errors import ConfigError
from spanway.policy.secret import state_folder
from spanway.probe.sample import Sample, digest
from spanway.protocol.client import Command, Endpoint

FORMAT_VERSION = 1
_LINE_START = b'{"version": '
_PERIODS = {"hour": "%Y-%m-%d %H:00", "day": "%Y-%m-%d"}


class _Line(BaseModel):
    """What is read back of a line."""

    target: str
    time: AwareDatetime
    ok: bool
    list_ms: float | None
    fingerprints: dict[str, str] | None = None
    """Present only where the tools differ from the line before, which keeps the file small."""


@dataclass(frozen=True)
class Period:
    start: str
    """In UTC."""
    probes: int
    up: int
    median_list_ms: float | None


@dataclass(frozen=True)
class ToolChange:
    time: str
    added: Sequence[str]
    removed: Sequence[str]
    changed: Sequence[str]


class History:
    """One file may hold several targets. A target is known by a digest, since its address may hold a secret."""

    def __init__(self, target: Endpoint | Command, path: Path | None = None) -> None:
        self._target = digest(target.url if isinstance(target, Endpoint) else list(target.words))
        self.path = path or state_folder() / "probes" / f"{self._target}.jsonl"
        self.changes: list[ToolChange] = []
        self._tools: Mapping[str, str] | None = None
        self._hours: dict[datetime, list[float | None]] = defaultdict(list)
        self._torn = False
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(0)
                for number, text in enumerate(file, 1):
                    self._read(text, number)
        except OSError as error:
            raise self._unwritable(error) from error

    def add(self, sample: Sample) -> ToolChange | None:
        """Store a sample, and return how the tools have changed with it."""
        line = {"version": FORMAT_VERSION, "target": self._target, **sample.as_json()}
        if sample.ok and sample.fingerprints != self._tools:
            line["fingerprints"] = sample.fingerprints
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" * self._torn + json.dumps(line) + "\n")
        except OSError as error:
            raise self._unwritable(error) from error
        self._torn = False
        return self._count(_Line.model_validate(line))

    def periods(self, by: Literal["hour", "day"]) -> list[Period]:
        groups: dict[str, list[float | None]] = defaultdict(list)
        for hour in sorted(self._hours):
            groups[hour.strftime(_PERIODS[by])] += self._hours[hour]
        return [_period(start, latencies) for start, latencies in groups.items()]

    def as_json(self) -> dict[str, Any]:
        parts: dict[str, Sequence[Any]] = {
            "hours": self.periods("hour"),
            "days": self.periods("day"),
            "tool_changes": self.changes,
        }
        return {name: [asdict(item) for item in items] for name, items in parts.items()}

    def _read(self, text: bytes, number: int) -> None:
        self._torn = not text.endswith(b"\n")
        text = text.removeprefix(b"\xef\xbb\xbf").strip()
        try:
            members = json.loads(text)
            if members["version"] != FORMAT_VERSION:
                message = f"{self.path}, line {number}: history format {members['version']} is not known."
                raise ConfigError(message, "Upgrade Spanway, or choose another file with --history.")
            line = _Line.model_validate(members)
        except (ValueError, TypeError, KeyError) as error:
            cut_off = _LINE_START.startswith(text[: len(_LINE_START)]) and not isinstance(error, ValidationError)
            if cut_off:  # A probe was stopped in the middle of writing it.
                return
            message = f"{self.path}, line {number}: this is not a probe's history."
            raise ConfigError(message, "Choose another file with --history.") from error
        if line.target == self._target:
            self._count(line)

    def _count(self, line: _Line) -> ToolChange | None:
        hour = line.time.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
        self._hours[hour].append(line.list_ms if line.ok else None)
        before, after = self._tools, line.fingerprints
        if after is None:
            return None
        self._tools = after
        if before is None or before == after:
            return None
        change = ToolChange(
            time=line.time.isoformat(),
            added=sorted(after.keys() - before.keys()),
            removed=sorted(before.keys() - after.keys()),
            changed=sorted(name for name in after.keys() & before.keys() if after[name] != before[name]),
        )
        self.changes.append(change)
        return change

    def _unwritable(self, error: OSError) -> ConfigError:
        return ConfigError(f"Cannot write {self.path}: {error.strerror}.", "Choose another file with --history.")


def _period(start: str, latencies: Sequence[float | None]) -> Period:
    answered = [latency for latency in latencies if latency is not None]
    return Period(start, len(latencies), len(answered), round(statistics.median(answered), 1) if answered else None)
