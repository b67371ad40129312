"""`spanway init`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from spanway.cli import options as shared
from spanway.cli import output
from spanway.cli.options import SOURCE_HELP, SourceOptions, with_source_options
from spanway.errors import ConfigError
from spanway.observing import logs
from spanway.onboarding.drafting import draft


@with_source_options
def init(
    options: SourceOptions,
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=SOURCE_HELP, show_default=False)],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it is there.")] = False,
) -> None:
    """Write a commented config, with masks for what looks personal.

    It goes to spanway.yaml, or to the file that --config names.
    """
    logs.configure()
    file = options.config or Path("spanway.yaml")
    if file.exists() and not force:
        raise ConfigError(f"{file} is there already.", "Replace it with --force, or name another file with --config.")
    with output.working("Reading the sources"):
        drafted = shared.run(draft(sources, options.settings(), options.mode, file))
    try:
        file.write_text(drafted.text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"Cannot write {file}: {error.strerror}.", "Name another file with --config.") from None
    output.say(f"Wrote {file}. Suggested masks: {drafted.masks or 'none'}.")
    if drafted.withheld:
        output.say(f"No secret was copied: set {', '.join(drafted.withheld)} in the environment.")
    output.say(f"Read it, then run: spanway check --config {shlex.quote(str(file))}")
