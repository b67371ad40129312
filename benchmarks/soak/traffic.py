"""Makes the calls, cancels some, and sets off a disturbance at even steps of the way."""

import asyncio
import itertools
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.rig.http import HttpClient
from benchmarks.rig.process import BenchmarkError, Process
from benchmarks.rig.protocol import HANDSHAKE, STATELESS
from benchmarks.soak import mix
from benchmarks.soak.setting import Setting, Vitals

CALLERS = 32
CANCELLED = 0.05
_CALLS_A_SESSION = 200
_PATIENCE = 60
_SAMPLES = 90


@dataclass(frozen=True)
class Call:
    kind: mix.Kind
    number: int
    outcome: str


@dataclass
class Traffic:
    setting: Setting
    server: Process
    total: int
    chance: random.Random
    calls: list[Call] = field(default_factory=list)
    vitals: list[Vitals] = field(default_factory=list)
    _sent: int = 0
    _cancelled: int = 0

    async def run(self, *, edits: int, restarts: int) -> None:
        async with asyncio.TaskGroup() as group:
            for _, version in zip(range(CALLERS), itertools.cycle([STATELESS, HANDSHAKE])):
                group.create_task(self._keep_calling(version))
            group.create_task(self._at_even_steps(edits, self.setting.write_config))
            group.create_task(self._at_even_steps(restarts, self.setting.restart_database))
            group.create_task(self._at_even_steps(_SAMPLES, self._take_vitals))

    def _take_vitals(self) -> None:
        self.vitals.append(self.setting.vitals(self.server))

    async def _at_even_steps(self, times: int, act: Callable[[], None]) -> None:
        for step in range(1, times + 1):
            while self._sent < self.total * step // (times + 1):
                await asyncio.sleep(0.05)
            await asyncio.to_thread(act)

    async def _keep_calling(self, version: str) -> None:
        while self._sent < self.total:
            async with HttpClient(self.setting.port, version, self.setting.key) as client:
                usual = 0.01
                for _ in range(_CALLS_A_SESSION):
                    if self._sent < self.total:
                        usual = await self._call(client, usual)

    async def _call(self, client: HttpClient, usual: float) -> float:
        """Returns how long a call takes at present, within which a cancellation has to come."""
        self._sent += 1
        kind, number, sent = mix.pick(self.chance), self._sent, time.monotonic()
        doomed = self._cancelled < CANCELLED * self._sent and self.chance.random() < 0.3
        try:
            async with asyncio.timeout(self.chance.uniform(0, usual) if doomed else _PATIENCE):
                reply = await client.call(kind.tool, kind.arguments(number))
            outcome = kind.outcome(reply, number, database_down=sent < self.setting.database_back)
        except TimeoutError:
            outcome = "cancelled" if doomed else "wrong: no answer"
            self._cancelled += doomed
            await client.cancel()
        except BenchmarkError as error:
            outcome = f"wrong: {error}"
        self.calls.append(Call(kind, number, outcome))
        return time.monotonic() - sent if outcome == "ok" else usual
