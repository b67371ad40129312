"""Finds adapters through the entry point group `spanway.adapters`."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from spanway.adapter import Plugin, SourceSettings
from spanway.errors import ConfigError, did_you_mean


@cache
def installed() -> Mapping[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="spanway.adapters")}


def plugin_named(key: str) -> Plugin:
    point = installed()[key]
    try:
        plugin: Plugin = point.load()
    except (ImportError, AttributeError) as error:
        raise ConfigError(f'The adapter "{key}" cannot be loaded: {error}.', "Install its package again.") from None
    return plugin


def plugin_for(entry: Any) -> Plugin:
    """The adapter that an entry of `sources` asks for, by having its key."""
    given = [str(key) for key in entry] if isinstance(entry, dict) else []
    keys = [key for key in given if key in installed()]
    if len(keys) != 1:
        nearest = "" if keys else next(filter(None, (did_you_mean(key, installed()) for key in given)), "")
        raise ValueError(f"A source needs exactly one of the keys {', '.join(sorted(installed()))}. {nearest}".strip())
    return plugin_named(keys[0])


def key_for(source: str) -> str:
    """The key of the adapter that is surest of a SOURCE from the command line."""
    sureness, key = max((plugin_named(key).recognises(source), key) for key in installed())
    if sureness <= 0:
        raise ConfigError(
            f"{source} is nothing that Spanway can serve.",
            "Give an OpenAPI document (a path or URL), a database URL, or a SQLite or DuckDB file.",
        )
    return key


def plugin_of(settings: SourceSettings) -> Plugin:
    return plugin_for(dict.fromkeys(settings.model_fields_set))
