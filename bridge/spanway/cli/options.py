"""The options that several commands share, and what they come to."""

import inspect
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from spanway import exactjson
from spanway.config import loading
from spanway.config.expansion import Expansion
from spanway.config.loading import Loaded
from spanway.config.models import Mode
from spanway.errors import ConfigError
from spanway.policy.callers import local_caller
from spanway.policy.grants import Caller

T = TypeVar("T")


def _option(name: str, help: str, metavar: str | None = None, panel: str = "With SOURCE") -> Any:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


SOURCE_HELP = "An OpenAPI document (path or URL), a database URL, or a SQLite or DuckDB file."
Source = Annotated[str | None, typer.Argument(metavar="SOURCE", help=SOURCE_HELP, show_default=False)]
Role = Annotated[str | None, _option("--role", "The caller's role.", "NAME", "Caller")]
Claims = Annotated[list[str] | None, _option("--claim", "A claim of the caller.", "NAME=VALUE", "Caller")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class SourceOptions:
    config: Annotated[Path | None, _option("--config", "A config file, in place of SOURCE.", "FILE", "Options")] = None
    mode: Annotated[Mode | None, _option("--mode", "How tools are listed.", None, "Options")] = None
    base_url: Annotated[str | None, _option("--base-url", "Where the API is.", "URL")] = None
    header: Annotated[list[str] | None, _option("--header", "Sent with every request.", "'NAME: VALUE'")] = None
    allow_writes: Annotated[bool, _option("--allow-writes", "Offer the tools that change data.")] = False
    include: Annotated[list[str] | None, _option("--include", "Offer only these tools or tables.", "GLOB")] = None
    exclude: Annotated[list[str] | None, _option("--exclude", "Hide these tools or tables.", "GLOB")] = None

    def load(self, source: str | None) -> Loaded:
        settings = self.settings()
        if self.config is None:
            if source is None:
                raise ConfigError("Nothing to work on.", "Give a SOURCE (a document or a database) or --config FILE.")
            return loading.from_source(source, settings, self.mode)
        if source is not None or settings:
            raise ConfigError("--config takes the place of SOURCE and its flags.", f"Put them in {self.config}.")
        return loading.from_file(self.config, self.mode)

    def settings(self) -> dict[str, Any]:
        """The flags as keys of a source."""
        keys = {
            "base_url": self.base_url,
            "credential": self.header and {"headers": pairs(self.header, ":", "--header 'Name: value'")},
            "writes": self.allow_writes and "allow",
            "include": self.include,
            "exclude": self.exclude,
        }
        return {key: value for key, value in keys.items() if value}


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the flags of SourceOptions, gathered into its parameter `options`."""
    shared = inspect.signature(SourceOptions).parameters.values()
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "options"]

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(options=SourceOptions(**{one.name: given.pop(one.name) for one in fields(SourceOptions)}), **given)

    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in (*own, *shared)]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def caller(loaded: Loaded, role: str | None, claims: list[str] | None) -> Caller:
    given = Expansion(Path.cwd()).expand(pairs(claims or [], "=", "--claim NAME=VALUE"))
    return local_caller(loaded.config, role, {name: _claim(value) for name, value in given.items()})


def pairs(given: list[str], separator: str, usage: str) -> dict[str, str]:
    split = [text.partition(separator) for text in given]
    if not all(name.strip() and found for name, found, _ in split):
        raise ConfigError(f"A {usage.split()[0]} lacks its name or its '{separator}'.", f"Write {usage}.")
    # Space round a header's value means nothing, but a claim is compared with data.
    return {name.strip(): value.strip() if separator == ":" else value for name, _, value in split}


def run(work: Coroutine[Any, Any, T]) -> T:
    """On uvloop, where there is one."""
    try:
        from uvloop import run as run_loop
    except ImportError:
        from asyncio import run as run_loop  # type: ignore[assignment]
    return run_loop(work)


def _claim(text: str) -> Any:
    """JSON where it is JSON, so that 3 is a number and [1, 2] a list. 007 and anything else are text."""
    try:
        value = exactjson.loads(text)
    except ValueError:
        return text
    return text if value is None or isinstance(value, float) else value
