"""`spanway install`"""

import json
from typing import Annotated

import typer

from spanway.cli import options as shared
from spanway.cli import output
from spanway.cli.options import SourceOptions, with_source_options
from spanway.onboarding import launch
from spanway.onboarding.clients import CLIENTS, Client, ClientName
from spanway.onboarding.install import Installed
from spanway.onboarding.install import install as add_entry
from spanway.onboarding.sources import name_for, with_full_references


@with_source_options
def install(
    options: SourceOptions,
    client: Annotated[ClientName, typer.Argument(metavar="CLIENT", help=f"One of {', '.join(CLIENTS)}.")],
    source: shared.Source = None,
    name: Annotated[str | None, typer.Option(help="What the client calls the server.", show_default=False)] = None,
    print_only: Annotated[bool, typer.Option("--print", help="Print the entry and change nothing.")] = False,
    role: shared.Role = None,
    claim: shared.Claims = None,
) -> None:
    """Add the server to an assistant's settings."""
    shared.caller(options.load(source), role, claim)  # A client would hide the mistake in a log.
    name, chosen = name or name_for(str(source or options.config), "spanway"), CLIENTS[client]
    given = [("mode", options.mode), ("role", role), *(("claim", with_full_references(one)) for one in claim or ())]
    flags = [f"--{flag}={value}" for flag, value in given if value]
    if options.config:
        made = launch.of_config(options.config, flags)
    else:
        made = launch.of_source(name, str(source), options.settings(), flags)
    if print_only:
        print(json.dumps({chosen.member: {name: chosen.entry(made)}}, indent=2))
        output.note(f"This goes into {chosen.file()}.")
    else:
        _report(chosen, name, add_entry(chosen, name, chosen.entry(made)))
    if made.withheld:
        output.note(f"No secret was copied: the entry has {', '.join(made.withheld)} in its place.")
    if made.variables:
        where = f"where {chosen.title} starts" if chosen.reference else 'under "env" in that entry'
        output.note(f"Set {', '.join(made.variables)} {where}, or keep each in a file and use ${{file:PATH}}.")


def _report(client: Client, name: str, done: Installed) -> None:
    if not done.changed:
        output.say(f'{done.file} has "{name}" already.')
        return
    output.say(f'{"Updated" if done.replaced else "Added"} "{name}" in {done.file}. {client.afterwards}')
    if done.backup:
        output.say(f"The file as it was is at {done.backup}.")
