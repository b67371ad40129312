"""`spanway call`"""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any

import typer

from spanway import exactjson
from spanway.catalog import report
from spanway.catalog.view import WRITES_ARE_OFF, SourceDownError
from spanway.cli import options as shared
from spanway.cli import output
from spanway.cli.options import SourceOptions, with_source_options
from spanway.config.loading import Loaded
from spanway.deployment import Deployment
from spanway.dispatch.channel import Channel, Question
from spanway.errors import CallError, ConfigError, NotFoundError, SpanwayError, did_you_mean
from spanway.observing import logs
from spanway.policy.grants import Caller
from spanway.printable import printable
from spanway.results import Binary, Json, Result
from spanway.signals import on_signals

_USAGE = "Write `spanway call SOURCE TOOL [JSON]` or `spanway call --config FILE TOOL [JSON]`, with the JSON in quotes."


@with_source_options
def call(
    options: SourceOptions,
    words: Annotated[
        list[str], typer.Argument(metavar="SOURCE TOOL [JSON]", help="With - the JSON is read from stdin.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the request or SQL and send nothing.")] = False,
    role: shared.Role = None,
    claim: shared.Claims = None,
) -> None:
    """Call one tool and print its data."""
    logs.configure()
    source, rest = (None, words) if options.config else (words[0], words[1:])
    if len(rest) not in (1, 2):
        raise ConfigError("Which tool, and with what?", _USAGE)
    arguments, loaded = _arguments(*rest[1:]), options.load(source)
    try:
        outcome = shared.run(_call(loaded, shared.caller(loaded, role, claim), rest[0], arguments, dry_run))
    except CallError as error:
        details = f"\n{exactjson.dumps(error.details)}" if error.details else ""
        raise SpanwayError(f"{error.code}: {error}{details}") from None
    _print(outcome) if isinstance(outcome, Result) else output.say(outcome)


async def _call(loaded: Loaded, caller: Caller, name: str, arguments: Any, dry_run: bool) -> Result | str:
    with ExitStack() as spinner:
        channel = _Terminal(spinner.enter_context(output.working(f"Calling {name}")), spinner.close)
        async with Deployment(loaded).opened() as deployment:
            try:
                if dry_run:
                    return (await deployment.dispatcher.rehearse(caller, name, arguments)).describe()
                with on_signals(deployment.dispatcher.supervisor.abort, "SIGTERM"):
                    return (await deployment.dispatcher.call(caller, name, arguments, channel))[1]
            except SourceDownError as error:
                raise deployment.sources.attempts[error.source].trouble or error from None
            except NotFoundError:
                raise _no_such_tool(deployment, caller, name) from None


class _Terminal(Channel):
    def __init__(self, show: Callable[[str], None], stop_showing: Callable[[], None]) -> None:
        self._show = show
        self._stop_showing = stop_showing

    def can_ask(self) -> bool:
        return sys.stdin.isatty()

    async def progress(self, message: str) -> None:
        self._show(message)

    async def ask(self, question: Question) -> bool:
        self._stop_showing()
        output.note(question.text)
        try:
            return typer.confirm("Go ahead?", err=True)
        except typer.Abort:
            return False


def _arguments(text: str = "{}") -> dict[str, Any]:
    try:
        arguments = exactjson.loads(sys.stdin.buffer.read() if text == "-" else text)
    except ValueError as error:
        raise ConfigError(f"The arguments are not JSON: {error}.", """Write them like '{"id": 4}'.""") from None
    if not isinstance(arguments, dict):
        raise ConfigError("The arguments must be a JSON object.", """Write them like '{"id": 4}'.""")
    return arguments


def _no_such_tool(deployment: Deployment, caller: Caller, name: str) -> SpanwayError:
    view = deployment.catalog.view(caller)
    for tool in deployment.catalog.tools():
        if tool.name == name:
            reason, lone = report.reason_to_hide(view, tool), deployment.catalog.loaded.origin.lone
            hint = "--allow-writes turns them on." if lone else "The config's `writes` turns them on."
            return SpanwayError(f"{name} is hidden: {reason}.", hint if reason == WRITES_ARE_OFF else "")
    return ConfigError(f'There is no tool "{name}".', did_you_mean(name, view.tools, "`spanway tools` lists them."))


def _print(result: Result) -> None:
    content, terminal = result.content, sys.stdout.isatty()
    if isinstance(content, Json):
        output.json(content.value)
    elif not isinstance(content, Binary):
        print(printable(content.text) if terminal else content.text, end="\n" if terminal else "")
    elif terminal:
        output.note(f"{len(content.data):,} bytes of {content.media_type}; redirect the output to keep them.")
    else:
        sys.stdout.buffer.write(content.data)
    if result.notices:
        output.note(exactjson.dumps(result.notices))
