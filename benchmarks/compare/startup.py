"""From launch to the end of the first list of tools, on two real documents."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from msgspec import json

from benchmarks.compare import installing
from benchmarks.compare.contestants import FASTMCP, FOR_APIS, NODE, SPANWAY, spanway_for_api
from benchmarks.compare.figures import Measure, Target, attempt
from benchmarks.compare.stage import Stage
from benchmarks.rig.process import BenchmarkError, Command
from benchmarks.rig.stdio import connected

_DIRECT = f"{SPANWAY} direct"
_METHODS = {"get", "put", "post", "delete", "patch", "head", "options"}
_ENOUGH_SECONDS = 15
"""A contestant is not started again once it has had this much."""


@dataclass(frozen=True)
class Start:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    tools: list[str]


def start(command: Command) -> Start:
    with connected(command) as client:
        tools = client.tools()
        seconds = time.perf_counter() - client.process.started
        client.process.settle()  # The memory includes what a server prepares after it has answered.
        return Start(seconds, client.process.cpu_seconds(), client.process.peak_mb(), [tool["name"] for tool in tools])


def direct(command: Command) -> Command:
    return Command([*command.words, "--mode", "direct"])


def github(stage: Stage) -> list[Measure]:
    """Time and memory to list GitHub's API."""
    seconds = Measure("GitHub's document: launch to first list", "s", (Target(SPANWAY, FASTMCP, 0.2),))
    memory = Measure("GitHub's document: peak memory", "MB", (Target(SPANWAY, NODE, 1),))
    return _race(stage, "github", [SPANWAY, _DIRECT, FASTMCP, NODE], seconds, memory)


def stripe(stage: Stage) -> list[Measure]:
    """Time and memory to list every tool of Stripe's API."""
    tenth = (Target(_DIRECT, FASTMCP, 0.1),)
    seconds = Measure("Stripe's document: launch to full list", "s", tenth)
    memory = Measure("Stripe's document: peak memory", "MB", tenth)
    return _race(stage, "stripe", [_DIRECT, FASTMCP, NODE], seconds, memory)


def _race(stage: Stage, api: str, names: list[str], seconds: Measure, memory: Measure) -> list[Measure]:
    text = installing.document(api, stage.documents)
    operations = sum(len(_METHODS & item.keys()) for item in json.decode(text)["paths"].values())
    place = stage.saved(text), stage.api_url
    commands: Mapping[str, Callable[[], Command]] = {
        _DIRECT: lambda: direct(spanway_for_api(*place)),
        **{name: partial(command, *place) for name, command in FOR_APIS.items()},
    }
    for name in list(filter(stage.enters, names)) * stage.rounds:
        if name in seconds.failures or sum(seconds.samples.get(name, ())) > _ENOUGH_SECONDS:
            continue
        with attempt(name, seconds, memory):
            started = start(commands[name]())
            if not ("search_tools" in started.tools if name == SPANWAY else len(started.tools) >= operations * 0.99):
                raise BenchmarkError(f"it listed {len(started.tools)} tools for {operations} operations")
            seconds.add(name, started.seconds)
            memory.add(name, started.peak_mb)
    return [seconds, memory]
