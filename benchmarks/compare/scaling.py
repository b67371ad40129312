"""Spanway against itself, with ten times the work."""

from collections.abc import Callable
from functools import partial

from msgspec import json

from benchmarks.compare.contestants import SPANWAY, spanway, spanway_for_api, spanway_with
from benchmarks.compare.figures import Measure, Target, attempt
from benchmarks.compare.stage import Stage
from benchmarks.compare.startup import direct, start
from benchmarks.rig import api, customers
from benchmarks.rig.process import BenchmarkError, Command
from benchmarks.rig.protocol import Message
from benchmarks.rig.stdio import connected

Trial = Callable[[], tuple[float, float]]
"""Starts a server and returns its CPU seconds and peak megabytes."""

_MOST_ROUNDS = 3
_ROOMY = {"rows": customers.ROWS, "result_bytes": 50_000_000}


def operations(stage: Stage) -> list[Measure]:
    """Ten times the operations."""

    def trial(count: int) -> Trial:
        document = stage.saved(json.encode(api.document(stage.api_url, count)))
        return partial(_listing, direct(spanway_for_api(document, stage.api_url)), "putKind", count)

    return _tenfold(stage, "operations listed", 1_000, trial)


def tables(stage: Stage) -> list[Measure]:
    """Ten times the tables."""

    def trial(count: int) -> Trial:
        database = stage.database.engine.create(*(f"create table t{n} {customers.COLUMNS}" for n in range(count)))
        return partial(_listing, direct(spanway(database.url)), "read_t", count)

    return _tenfold(stage, "tables listed", 300, trial)


def rows(stage: Stage) -> list[Measure]:
    """Ten times the rows in one result."""
    command = spanway_with(stage.new_folder(), "db", {"database": stage.database.url, "limits": _ROOMY})

    def first(count: int) -> Message:
        return {"sql": f"select name from customer where id < {count} order by id"}

    def trial(count: int) -> Trial:
        expected = {"columns": ["name"], "rows": [[customers.name_of(id)] for id in range(count)]}
        return partial(_calling, command, "db_query", first(1), first(count), expected)

    return _tenfold(stage, "rows returned", customers.ROWS // 10, trial)


def reply(stage: Stage) -> list[Measure]:
    """Ten times the size of an API's reply."""
    command = spanway_with(stage.new_folder(), "api", {"openapi": str(stage.api_document), "limits": _ROOMY})

    def trial(count: int) -> Trial:
        expected = [api.item(id) for id in range(count)]
        return partial(_calling, command, "api_listItems", {"count": 1}, {"count": count}, expected)

    return _tenfold(stage, "items in a reply", 14_000, trial)


def _tenfold(stage: Stage, what: str, size: int, trial: Callable[[int], Trial]) -> list[Measure]:
    trials = {f"{SPANWAY}, {count:,}": trial(count) for count in (size, size * 10)}
    small, large = trials
    seconds = Measure(f"10 times the {what}: server CPU", "s", (Target(large, small, 12),), charted=False)
    memory = Measure(f"10 times the {what}: peak memory", "MB", (Target(large, small, 12),), charted=False)
    for name in list(trials) * min(stage.rounds, _MOST_ROUNDS):
        with attempt(name, seconds, memory):
            for measure, sample in zip((seconds, memory), trials[name](), strict=True):
                measure.add(name, sample)
    return [seconds, memory]


def _listing(command: Command, prefix: str, count: int) -> tuple[float, float]:
    started = start(command)
    if (listed := sum(name.startswith(prefix) for name in started.tools)) != count:
        raise BenchmarkError(f"it listed {listed} of {count} tools")
    return started.cpu_seconds, started.peak_mb


def _calling(
    command: Command, tool: str, warm_up: Message, arguments: Message, expected: object
) -> tuple[float, float]:
    with connected(command) as client:
        client.call(tool, warm_up)
        client.process.settle()
        before = client.process.cpu_seconds()
        text = client.call(tool, arguments)
        seconds = client.process.cpu_seconds() - before
        if json.decode(text) != expected:
            raise BenchmarkError(f"its result of {len(text):,} characters is not the data")
        return seconds, client.process.peak_mb()
