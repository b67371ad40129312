"""`spanway audit`, with `stats` and `verify`."""

import contextlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import SecretStr

from spanway import exactjson
from spanway.audit import reading, verification
from spanway.audit.location import Location
from spanway.audit.record import VERDICTS, timestamp
from spanway.cli import output
from spanway.config import loading
from spanway.config.audit import parse_span
from spanway.config.loading import Origin
from spanway.config.models import Records
from spanway.errors import ConfigError, did_you_mean
from spanway.policy.secret import load_secret
from spanway.printable import printable

_TABLE_ROWS = 100
_WIDEST_CELL = 120
_MOST_PROBLEMS = 50

app = typer.Typer()


def _filter(name: str, help: str, metavar: str = "NAME") -> Any:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Filters", show_default=False)


Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The config whose audit to read.")]
AsLines = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Callers = Annotated[list[str] | None, _filter("--caller", "Only this caller.")]
Roles = Annotated[list[str] | None, _filter("--role", "Only this role.")]
Sources = Annotated[list[str] | None, _filter("--source", "Only this source.")]
Tools = Annotated[list[str] | None, _filter("--tool", "Only this tool.")]
Verdicts = Annotated[list[str] | None, _filter("--verdict", f"Only one of {', '.join(VERDICTS)}.")]
Since = Annotated[str | None, _filter("--since", "From then: 12h, 7d, or an ISO 8601 date or time.", "WHEN")]
Until = Annotated[str | None, _filter("--until", "Before then.", "WHEN")]
Last = Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the newest N records.")]


@app.callback(invoke_without_command=True)
def audit(
    context: typer.Context,
    config: Config = None,
    caller: Callers = None,
    role: Roles = None,
    source: Sources = None,
    tool: Tools = None,
    verdict: Verdicts = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    as_lines: AsLines = False,
) -> None:
    """List the calls on record, oldest first."""
    if context.invoked_subcommand:
        # Flags mean the same before the subcommand as after it.
        context.default_map = {context.invoked_subcommand: {name: it for name, it in context.params.items() if it}}
        return
    (location, _), wanted = _store(config), _wanted(context.params)
    if as_lines:
        for record in reading.records(location, wanted, last):
            _print_line(record)
        return
    records = list(reading.records(location, wanted, last or _TABLE_ROWS))
    if not records:
        output.note(f"No such records in {location}.")
        return
    output.table(("time", "caller", "tool", "verdict", "ms", "detail"), map(_row, records))
    if last is None and len(records) == _TABLE_ROWS:
        output.note(f"These are the newest {_TABLE_ROWS}. For more, pass --last N or --json.")


@app.command()
def stats(
    context: typer.Context,
    config: Config = None,
    by: Annotated[reading.Period, typer.Option(help="The period, in UTC.")] = "day",
    caller: Callers = None,
    role: Roles = None,
    source: Sources = None,
    tool: Tools = None,
    verdict: Verdicts = None,
    since: Since = None,
    until: Until = None,
    as_lines: AsLines = False,
) -> None:
    """Sum the calls by hour or by day."""
    location, _ = _store(config)
    totals = reading.totals(location, _wanted(context.params), by)
    if as_lines:
        for total in totals:
            _print_line(total)
    elif totals:
        columns = [name for name in totals[0] if name not in VERDICTS or any(total[name] for total in totals)]
        output.table(columns, ([total[name] for name in columns] for total in totals))
    else:
        output.note(f"No such records in {location}.")


@app.command()
def verify(config: Config = None) -> None:
    """Check that no record was edited or removed. Exits with 1 if one was."""
    location, secret = _store(config)
    with output.working(f"Verifying {location}"):
        report = verification.verify(location, load_secret(secret))
    for problem in report.problems[:_MOST_PROBLEMS]:
        output.say(problem)
    if report.problems:
        output.complain(f"The audit does not verify. Problems found: {len(report.problems)}.")
        raise typer.Exit(1)
    output.say(f"{location} is intact. Chains: {report.chains}, records: {report.links}, expired: {report.expired}.")


def _store(config: Path | None) -> tuple[Location, SecretStr | None]:
    records, origin = loading.records_from_file(config) if config else (Records(), Origin(Path.cwd()))
    if records.audit is None:
        raise origin.locate(ConfigError("The audit is off.", "Remove `audit: false` to keep one."), "audit")
    return Location.of(records.audit, origin.folder), records.secret


def _wanted(flags: dict[str, Any]) -> reading.Filter:
    for verdict in flags["verdict"] or ():
        if verdict not in VERDICTS:
            known = f"The verdicts are {', '.join(VERDICTS)}."
            raise ConfigError(f'There is no verdict "{verdict}".', did_you_mean(verdict, VERDICTS, known))
    among = {name: flags[name] for name in reading.MATCHED if flags[name]}
    return reading.Filter(among, _moment(flags["since"]), _moment(flags["until"]))


def _moment(text: str | None) -> str | None:
    if text is None:
        return None
    with contextlib.suppress(ValueError):
        return timestamp((datetime.now(UTC) - parse_span(text)).timestamp())
    with contextlib.suppress(ValueError, OverflowError):
        given = datetime.fromisoformat(text)
        return timestamp(given.replace(tzinfo=given.tzinfo or UTC).timestamp())
    raise ConfigError(f'"{text}" is not a time.', "Write 30min, 12h, 7d, 2026-03-01 or 2026-03-01T09:00+01:00.")


def _row(record: dict[str, Any]) -> list[object]:
    arguments = exactjson.dumps(record["arguments"]) if record["arguments"] else None
    reason = None if record["reason"] == record["verdict"] else record["reason"]
    detail = " ".join(filter(None, (reason, record["statement"] or arguments)))
    milliseconds = record["duration_ms"]
    return [
        record["time"],
        _brief(record["caller"]),
        _brief(record["tool"] or record["method"]),
        record["verdict"],
        f"{milliseconds:.0f}" if isinstance(milliseconds, float) else milliseconds,
        _brief(detail),
    ]


def _brief(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."


def _print_line(value: Any) -> None:
    print(printable(exactjson.dumps(value)))
