"""The three ways to a config: a file, a mapping, and a lone SOURCE with its flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from spanway.config import mistakes, reading
from spanway.config.expansion import Expansion
from spanway.config.models import VERSION, Config, Mode
from spanway.config.plugins import key_for, plugin_named
from spanway.config.watching import Stamps, stamps_of
from spanway.errors import ConfigError, KeyPath


@dataclass(frozen=True)
class Origin:
    """Where a config came from."""

    folder: Path
    file: Path | None = None
    lines: Mapping[KeyPath, int] = field(default_factory=dict)
    lone: bool = False
    """A single SOURCE from the command line, whose tools have no prefix."""
    mode: Mode | None = None
    """`--mode`, which outranks the file at every reload."""

    def place(self, at: KeyPath) -> str:
        """`FILE:LINE: ` for a setting, or for the nearest one above it that was written down."""
        if self.file is None:
            return ""
        line = next((self.lines[at[:end]] for end in range(len(at), -1, -1) if at[:end] in self.lines), 1)
        return f"{self.file}:{line}: "

    def locate(self, error: ConfigError, *above: str | int) -> ConfigError:
        return ConfigError(self.place((*above, *error.at)) + error.message, error.hint)


@dataclass(frozen=True)
class Loaded:
    config: Config
    origin: Origin
    stamps: Stamps = field(default_factory=dict)
    """Every file that went into it, as it was then."""


def from_file(file: Path, mode: Mode | None = None) -> Loaded:
    stamp = stamps_of([file])
    data, lines = reading.read(file)
    if not isinstance(data, dict) or not data:
        raise ConfigError(f"{file} holds no config.", "It needs `sources`; `spanway init SOURCE` writes one.")
    if "paths" in data and ("openapi" in data or "swagger" in data):
        raise ConfigError(f"{file} is an OpenAPI document, not a config.", "Give it without --config.")
    loaded = _load(data, Origin(file.absolute().parent, file, lines, mode=mode))
    return replace(loaded, stamps={**stamp, **loaded.stamps})


def from_mapping(data: Mapping[str, Any], folder: Path | None = None) -> Loaded:
    return _load(dict(data), Origin(folder or Path.cwd()))


def from_source(source: str, settings: Mapping[str, Any], mode: Mode | None = None) -> Loaded:
    """`settings` are the source's other keys, as the flags gave them."""
    origin = Origin(Path.cwd(), lone=True, mode=mode)
    key = key_for(Expansion(origin.folder).expand(source))
    plugin = plugin_named(key)
    for unknown in settings.keys() - plugin.settings.model_fields.keys():
        raise ConfigError(f"--{unknown.replace('_', '-')} does not apply to a {key} source.", "Leave it out.")
    return _load({"sources": {plugin.lone_name: {key: source, **settings}}}, origin)


def _load(data: dict[str, Any], origin: Origin) -> Loaded:
    expansion = Expansion(origin.folder)
    try:
        # Keys that start with x- hold YAML anchors.
        kept = {key: value for key, value in data.items() if not key.startswith("x-") and key != "$schema"}
        config = _validate(expansion.expand(kept) | ({"mode": origin.mode} if origin.mode else {}))
    except ConfigError as error:
        raise origin.locate(error) from None
    return Loaded(config, origin, stamps_of(expansion.files) if origin.file else {})


def _validate(data: dict[str, Any]) -> Config:
    if (version := str(data.pop("version", VERSION))) not in (str(VERSION), f"{VERSION}.0"):
        hint = f"This Spanway reads version {VERSION}; upgrade it, or correct the number."
        raise ConfigError(f"The config says version {version[:20]}.", hint, at=("version",))
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        raise mistakes.explain(error, data) from None
