"""`spanway`: finds the command, runs it, and turns an error into a sentence and an exit status."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from spanway.cli import output
from spanway.errors import ConfigError, SpanwayError

COMMANDS = ("serve", "demo", "tools", "call", "check", "init", "install", "audit", "key", "probe")
"""Each is a module of this package, with a function of the same name or a typer `app`."""


def main() -> None:
    # Only the command that runs is imported, since a client waits for `serve` to start.
    app = build(sys.argv[1:2] if sys.argv[1:2] and sys.argv[1] in COMMANDS else COMMANDS)
    try:
        app(prog_name="spanway")
    except SpanwayError as error:
        output.complain(str(error))
        sys.exit(2 if isinstance(error, ConfigError) else 1)
    except Exception as error:
        if os.environ.get("SPANWAY_TRACEBACK"):
            raise
        output.complain(f"{type(error).__name__}: {error}. This is a bug; SPANWAY_TRACEBACK=1 shows where.")
        sys.exit(1)


def build(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, callback=_spanway)
    for name in commands:
        module = import_module(f"spanway.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(getattr(module, name))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"spanway {version('spanway')}")
        raise typer.Exit


def _spanway(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Serve a REST API or a database as an MCP server."""
