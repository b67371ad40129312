"""The three ways to a config: a file, a mapping, and a lone SOURCE with its flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from spanway.config import mistakes, reading
from spanway.config.expansion import Expansion
from spanway.config.models import VERSION, Config, Mode, Records
from spanway.config.plugins import key_for, plugin_named
from spanway.config.watching import Watch
from spanway.errors import ConfigError, KeyPath

M = TypeVar("M", bound=Records)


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
    watch: Watch = field(default_factory=Watch)
    """Knows every file that went into it."""

    def place(self, at: KeyPath) -> str:
        """`FILE:LINE: ` for a setting, or for the nearest one above it that was written down."""
        if self.file is None:
            return ""
        line = next((self.lines[at[:end]] for end in range(len(at), -1, -1) if at[:end] in self.lines), 1)
        return f"{self.file}:{line}: "

    def locate(self, error: ConfigError, *above: str | int) -> ConfigError:
        return ConfigError(self.place((*above, *error.at)) + error.message, error.hint, remote=error.remote)


@dataclass(frozen=True)
class Loaded:
    config: Config
    origin: Origin


def from_file(file: Path, mode: Mode | None = None, watch: Watch | None = None) -> Loaded:
    return _load(*_read(file, mode, watch or Watch()))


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


def records_from_file(file: Path) -> tuple[Records, Origin]:
    data, origin = _read(file, None, Watch())
    return _checked(
        Records, {key: data[key] for key in data if key in ("version", *Records.model_fields)}, origin
    ), origin


def _read(file: Path, mode: Mode | None, watch: Watch) -> tuple[dict[str, Any], Origin]:
    watch.add(file)
    data, lines = reading.read(file)
    if not isinstance(data, dict) or not data:
        raise ConfigError(f"{file} holds no config.", "It needs `sources`; `spanway init SOURCE` writes one.")
    if "paths" in data and ("openapi" in data or "swagger" in data):
        raise ConfigError(f"{file} is an OpenAPI document, not a config.", "Give it without --config.")
    return data, Origin(file.absolute().parent, file, lines, mode=mode, watch=watch)


def _load(data: dict[str, Any], origin: Origin) -> Loaded:
    # Keys that start with x- hold YAML anchors.
    kept = {key: value for key, value in data.items() if not key.startswith("x-") and key != "$schema"}
    return Loaded(_checked(Config, kept | ({"mode": origin.mode} if origin.mode else {}), origin), origin)


def _checked(model: type[M], data: dict[str, Any], origin: Origin) -> M:
    expansion = Expansion(origin.folder, origin.watch.add) if origin.file else Expansion(origin.folder)
    try:
        data = expansion.expand(data)
        _require_version(str(data.pop("version", VERSION)))
        return model.model_validate(data)
    except ValidationError as error:
        raise origin.locate(mistakes.explain(error, data)) from None
    except ConfigError as error:
        raise origin.locate(error) from None


def _require_version(version: str) -> None:
    if version not in (str(VERSION), f"{VERSION}.0"):
        hint = f"This Spanway reads version {VERSION}; upgrade it, or correct the number."
        raise ConfigError(f"The config says version {version[:20]}.", hint, at=("version",))
