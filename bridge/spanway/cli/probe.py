"""`spanway probe`"""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from spanway.cli import options as shared
from spanway.cli import output
from spanway.errors import ConfigError
from spanway.probe.history import History, ToolChange
from spanway.probe.sample import Sample, take_sample, take_samples
from spanway.probe.target import target_of
from spanway.protocol.client import Command, Endpoint

_HOURS_SHOWN, _DAYS_SHOWN, _CHANGES_SHOWN = 24, 30, 10


def probe(
    target: Annotated[list[str], typer.Argument(metavar="TARGET", help="A URL, or -- and a command.")],
    header: Annotated[list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="Sent with a URL.")] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, help="For one whole probe.")] = 30,
    every: Annotated[float | None, typer.Option(metavar="SECONDS", min=0.1, help="Repeat until Ctrl-C.")] = None,
    count: Annotated[int | None, typer.Option(metavar="N", min=1, help="With --every, stop after N probes.")] = None,
    history: Annotated[Path | None, typer.Option(metavar="FILE", help="Add to this history and sum it up.")] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Check the health of any MCP server. It lists what is there and never calls a tool."""
    logging.disable()  # The SDK logs a traceback for each fault that the report puts in a sentence.
    if count and not every:
        raise ConfigError("--count needs --every.", "Say how many seconds lie between the probes.")
    server = target_of(target, shared.pairs(header or [], ":", "--header 'Name: value'"))
    if every:
        ok = _watch(server, History(server, history), timeout, every, count, as_json)
    else:
        ok = _once(server, History(server, history) if history else None, timeout, as_json)
    raise typer.Exit(0 if ok else 1)


def _once(server: Endpoint | Command, history: History | None, timeout: float, as_json: bool) -> bool:
    with output.working("Probing"):
        sample = shared.run(take_sample(server, timeout))
    if history:
        history.add(sample)
    if as_json:
        output.json(sample.as_json() | ({"history": history.as_json()} if history else {}))
        return sample.ok
    _print_sample(sample)
    if history:
        _print_history(history)
    return sample.ok


def _watch(
    server: Endpoint | Command, history: History, timeout: float, every: float, count: int | None, as_json: bool
) -> bool:
    """Whether the last probe found the server up."""
    ok = False

    async def watch() -> None:
        nonlocal ok
        async for sample in take_samples(server, timeout, every=every, count=count):
            ok, change = sample.ok, history.add(sample)
            output.json(sample.as_json()) if as_json else output.say(_line(sample, change))
            print(end="", flush=True)

    output.note(f"The history is in {history.path}.")
    with suppress(KeyboardInterrupt):
        shared.run(watch())
    output.json({"history": history.as_json()}) if as_json else _print_history(history)
    return ok


def _print_sample(sample: Sample) -> None:
    if sample.error:
        output.complain(sample.error)
        return
    facts = {
        "server": sample.server or "(no name)",
        "protocol": sample.protocol_version,
        "capabilities": ", ".join(sample.capabilities) or "none",
        "tools": sample.tools,
        "resources": f"{sample.resources}, and {sample.resource_templates} templates",
        "prompts": sample.prompts,
        "latency": f"{sample.connect_ms} ms to connect, {sample.list_ms} ms to list the tools",
    }
    for name, fact in facts.items():
        output.say(f"{name:<14}{output.safe(fact, keep='')}")


def _line(sample: Sample, change: ToolChange | None) -> str:
    state = f"down  {sample.error}" if sample.error else f"up    {sample.list_ms} ms, {sample.tools} tools"
    return output.safe(f"{sample.time:%Y-%m-%d %H:%M:%S}Z  {state}{f'; {_told(change)}' if change else ''}", keep="")


def _print_history(history: History) -> None:
    shown = {"hour": history.periods("hour")[-_HOURS_SHOWN:], "day": history.periods("day")[-_DAYS_SHOWN:]}
    for by, periods in shown.items():
        output.say()
        rows = [(one.start, one.probes, one.up, f"{one.up / one.probes:.2%}", one.median_list_ms) for one in periods]
        output.table((f"{by} (UTC)", "probes", "up", "availability", "median ms"), rows)
    if history.changes:
        output.say()
        output.table(("tools changed", "how"), [(one.time, _told(one)) for one in history.changes[-_CHANGES_SHOWN:]])


def _told(change: ToolChange) -> str:
    parts = {"added": change.added, "removed": change.removed, "changed": change.changed}
    return "; ".join(f"{how} {', '.join(names)}" for how, names in parts.items() if names)
