"""`spanway demo`"""

import os
import stat
from typing import Annotated

import typer
from rich.console import Console

from spanway.cli import options as shared
from spanway.cli import output
from spanway.cli.main import build
from spanway.demo.shop import open_shop
from spanway.demo.stage import Stage
from spanway.demo.tour import tour
from spanway.onboarding.launch import own_command

_ADDRESS = "8000"
_PAUSE = 0.9


def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Keep the shop up: on stdio if an assistant started this, else over HTTP.")
    ] = False,
    http: Annotated[str | None, typer.Option(metavar="[HOST:]PORT", help="Keep it up over HTTP here.")] = None,
) -> None:
    """Tour a bundled shop with a real MCP client. It needs no network."""
    os.environ.update(no_proxy="*", NO_PROXY="*")  # A proxy could not reach the shop.
    with open_shop() as config:
        if http or (serve and not _has_a_client()):
            output.note("The shop stays open until Ctrl-C. Give the address below to an assistant.")
            build(["serve"])(["serve", "--config", str(config), "--http", http or _ADDRESS])
        elif serve:
            build(["serve"])(["serve", "--config", str(config)])
        else:
            console = Console(width=None if os.isatty(1) else 120)
            stage = Stage(console, pause=_PAUSE if console.is_terminal else 0)
            stage.greet()
            shared.run(tour(config, stage.show))
            stage.bow(own_command())


def _has_a_client() -> bool:
    """A client gives a pipe or a socket as stdin, where a terminal and /dev/null are devices."""
    return not stat.S_ISCHR(os.fstat(0).st_mode)
