"""A server under measurement, as Linux accounts for it."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from tests.servers.programs import listening

CHECKOUT = Path(__file__).resolve().parents[2]
SPANWAY = Path(sys.executable).with_name("spanway")
_QUIET_SECONDS = 0.3
"""Longer than the audit waits before it stores a batch."""


class BenchmarkError(Exception):
    """A server could not be had, did not start, or gave a wrong reply."""


@dataclass(frozen=True)
class Command:
    words: Sequence[object]
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Process:
    child: subprocess.Popen[bytes]
    home: Path
    started: float

    @property
    def pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        assert self.child.stdin and self.child.stdout
        return self.child.stdin, self.child.stdout

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, from the clock that clock_getcpuclockid(3) names."""
        return time.clock_gettime((~self.child.pid << 3) | 2)

    def peak_mb(self) -> float:
        return self._status("VmHWM") / 1024

    def resident_mb(self) -> float:
        return self._status("VmRSS") / 1024

    def threads(self) -> int:
        return self._status("Threads")

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.child.pid}/fd"))

    def log(self) -> str:
        return (self.home / "log").read_text(errors="replace")

    def settle(self) -> None:
        """Wait for work that goes on after a reply, so that it is counted."""
        for _ in range(100):
            before = self.cpu_seconds()
            time.sleep(_QUIET_SECONDS)
            if self.cpu_seconds() - before < 0.005:
                return

    def await_port(self, port: int) -> None:
        while not listening(port):
            if self.child.poll() is not None or time.perf_counter() - self.started > 120:
                raise self.failure("it did not start")
            time.sleep(0.05)

    def failure(self, what: str) -> BenchmarkError:
        return BenchmarkError(f"{what}: {' '.join(self.log().split())[-400:]}")

    def stop(self) -> int:
        self.child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.child.wait(30)
        self.child.kill()
        return self.child.wait()

    def _status(self, key: str) -> int:
        lines = Path(f"/proc/{self.child.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))


@contextlib.contextmanager
def launched(command: Command, *, stdio: bool = False) -> Iterator[Process]:
    """In a home of its own and a bare environment, so that no proxy, exporter or audit of the user's is touched."""
    with TemporaryDirectory(prefix="spanway-bench-") as home, open(Path(home, "log"), "wb") as log:
        started = time.perf_counter()
        with subprocess.Popen(
            [str(word) for word in command.words],
            stdin=subprocess.PIPE if stdio else subprocess.DEVNULL,
            stdout=subprocess.PIPE if stdio else log,
            stderr=log,
            bufsize=1 << 20,
            cwd=home,
            env={"HOME": home, "PATH": os.defpath, "LANG": "C.UTF-8", **command.env},
        ) as child:
            process = Process(child, Path(home), started)
            try:
                yield process
            finally:
                process.stop()
