"""`spanway serve`"""

import gc
from typing import Annotated

import typer

from spanway.cli import options as shared
from spanway.cli.options import SourceOptions, with_source_options
from spanway.config.loading import Loaded
from spanway.deployment import Deployment
from spanway.errors import ConfigError
from spanway.observing import logs, traces
from spanway.policy.grants import Caller
from spanway.signals import on_signals


@with_source_options
def serve(
    options: SourceOptions,
    source: shared.Source = None,
    http: Annotated[str | None, typer.Option(metavar="[HOST:]PORT", help="Serve HTTP at /mcp, not stdio.")] = None,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Listen beyond loopback without `auth`.")] = False,
    role: shared.Role = None,
    claim: shared.Claims = None,
    log_format: Annotated[logs.Format, typer.Option(help="json logs every call.", rich_help_panel="Logs")] = "text",
    log_level: Annotated[logs.Level | None, typer.Option(help="info logs every call.", rich_help_panel="Logs")] = None,
    log_wire: Annotated[
        bool,
        typer.Option("--log-wire", help="Log each message, less secrets and masked values.", rich_help_panel="Logs"),
    ] = False,
) -> None:
    """Serve MCP on stdio, or over HTTP."""
    gc.disable()  # Start-up makes a great many objects that last, and no garbage worth looking for.
    logs.configure(log_format, log_level, wire=log_wire)
    traces.configure()
    loaded = options.load(source)
    if http is None:
        shared.run(_on_stdio(loaded, shared.caller(loaded, role, claim)))
    elif role is not None or claim:
        raise ConfigError("--role and --claim are for stdio.", "Over HTTP, `auth` in the config says who is calling.")
    else:
        shared.run(_on_http(loaded, http, no_auth))


async def _on_stdio(loaded: Loaded, caller: Caller) -> None:
    deployment = Deployment(loaded)
    with on_signals(deployment.reload_wanted.set, "SIGHUP"):
        async with deployment.serving():
            from spanway.protocol.stdio import serve_stdio  # After the sources, so that a mistake is told at once.

            _start_collecting()
            await serve_stdio(deployment, caller)


async def _on_http(loaded: Loaded, address: str, no_auth: bool) -> None:
    from spanway.protocol.http.listener import Address, serve_http

    _start_collecting()
    deployment = Deployment(loaded)
    with on_signals(deployment.reload_wanted.set, "SIGHUP"):
        await serve_http(deployment, Address.parse(address), no_auth=no_auth)


def _start_collecting() -> None:
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()
