"""`spanway`: finds the command, runs it, and turns an error into a sentence and an exit status."""

import os
import sys
from collections.abc import Container
from importlib import import_module
from typing import Annotated

import typer

from spanway.cli import output
from spanway.errors import ConfigError, SpanwayError

COMMANDS = {
    "serve": "Serve MCP on stdio, or over HTTP.",
    "demo": "Watch a bundled shop being served and used.",
    "tools": "List the tools, with what is hidden and why.",
    "call": "Call one tool and print its data.",
    "check": "Check a config, its documents and its connections.",
    "init": "Write a commented spanway.yaml.",
    "install": "Add the server to an assistant's config.",
    "audit": "List, sum up and verify the audit records.",
    "key": "Make an API key and its hash.",
    "probe": "Check the health of any MCP server.",
}
"""Each is a module of this package, with a function of the same name or a typer `app`."""


def main() -> None:
    output.prepare()
    app = build(_words()[:1])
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


def build(wanted: Container[str]) -> typer.Typer:
    """Imports only the `wanted` commands. The rest are there by name, so that help and completion stay quick."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, callback=_spanway)
    for name, summary in COMMANDS.items():
        if name not in wanted:
            app.command(name, help=summary)(lambda: None)
        elif hasattr(module := import_module(f"spanway.cli.{name}"), "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(getattr(module, name))
    return app


def _words() -> list[str]:
    """What follows `spanway`, on the command line or in a shell's request for completions."""
    if "_SPANWAY_COMPLETE" in os.environ:
        return os.environ.get("COMP_WORDS", os.environ.get("_TYPER_COMPLETE_ARGS", "")).split()[1:]
    return [word for word in sys.argv[1:] if word != "--"]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"spanway {version('spanway')}")
        raise typer.Exit


def _spanway(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Serve a REST API or a database as an MCP server."""
