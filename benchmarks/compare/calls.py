"""The server's CPU time for one call on stdio."""

import itertools
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial

from benchmarks.compare.contestants import DBHUB, FASTMCP, FOR_APIS, FOR_DATABASES, SPANWAY, TOOLBOX
from benchmarks.compare.figures import Measure, Target, attempt
from benchmarks.compare.stage import Stage, expect_customer, expect_item, item_tool
from benchmarks.rig import customers
from benchmarks.rig.process import Command
from benchmarks.rig.protocol import Message
from benchmarks.rig.stdio import StdioClient, connected

WARM_UP = 3_000
"""Enough for Node.js to have compiled its hot paths."""
CALLS = 1_000
_TABLE_TOOL, _NAMED_QUERY = f"{SPANWAY} read_customer", f"{SPANWAY} named query"


@dataclass(frozen=True)
class _Runner:
    command: Callable[[], Command]
    call: Callable[[StdioClient, int], None]
    """Asks for the thing with that key, and checks the reply."""


def api_call(stage: Stage) -> list[Measure]:
    """CPU for an API call."""
    tool_of = cache(lambda client: item_tool(client.tools()))

    def call(client: StdioClient, id: int) -> None:
        expect_item(client.call(tool_of(client), {"id": id}), id)

    runners = {
        name: _Runner(partial(command, stage.api_document, stage.api_url), call) for name, command in FOR_APIS.items()
    }
    return [_race(stage, Measure("API call: server CPU", "µs", (Target(SPANWAY, FASTMCP, 0.4),)), runners)]


def free_sql(stage: Stage) -> list[Measure]:
    """CPU for a key lookup written as SQL, with a new literal each time."""
    tools = {SPANWAY: "db_query", DBHUB: "execute_sql", TOOLBOX: "execute_sql"}
    runners = {
        name: _lookup(stage, name, tool, lambda id: {"sql": f"{customers.LOOKUP}{id}"}) for name, tool in tools.items()
    }
    return [_race(stage, Measure("Key lookup as SQL: server CPU", "µs", (Target(SPANWAY, DBHUB, 2),)), runners)]


def ready_sql(stage: Stage) -> list[Measure]:
    """CPU for the same lookup through a table's tool or a named query."""
    runners = {
        _TABLE_TOOL: _lookup(stage, SPANWAY, "db_read_customer", lambda id: {"where": {"id": id}}),
        _NAMED_QUERY: _lookup(stage, SPANWAY, "db_lookup", lambda id: {"id": id}),
        **{name: _lookup(stage, name, "lookup", lambda id: {"id": id}) for name in (DBHUB, TOOLBOX)},
    }
    targets = Target(_TABLE_TOOL, DBHUB, 1.2), Target(_NAMED_QUERY, DBHUB, 1.2)
    return [_race(stage, Measure("Key lookup as a tool: server CPU", "µs", targets), runners)]


def _lookup(stage: Stage, server: str, tool: str, arguments: Callable[[int], Message]) -> _Runner:
    return _Runner(
        lambda: FOR_DATABASES[server](stage.new_folder(), stage.database.url),
        lambda client, id: expect_customer(client.call(tool, arguments(id)), id),
    )


def _race(stage: Stage, measure: Measure, runners: Mapping[str, _Runner]) -> Measure:
    """All stay up and take turns, so that a busy moment of the machine falls on each alike."""
    keys = (number % customers.ROWS for number in itertools.count(1))

    def run(name: str, calls: int) -> float:
        client = clients[name]
        before = client.process.cpu_seconds()
        for key in itertools.islice(keys, calls):
            runners[name].call(client, key)
        client.process.settle()
        return (client.process.cpu_seconds() - before) / calls * 1e6

    with ExitStack() as stack:
        clients: dict[str, StdioClient] = {}
        for name in filter(stage.enters, runners):
            with attempt(name, measure):
                clients[name] = stack.enter_context(connected(runners[name].command()))
                run(name, WARM_UP)
        for _, name in itertools.product(range(stage.rounds), clients):
            if name not in measure.failures:
                with attempt(name, measure):
                    measure.add(name, run(name, CALLS))
    return measure
