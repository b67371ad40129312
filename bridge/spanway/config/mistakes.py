"""Turns pydantic's account of a bad config into a sentence."""

import re
from types import NoneType
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from spanway.config.models import Config
from spanway.config.plugins import plugin_for
from spanway.errors import ConfigError, KeyPath, did_you_mean

_KINDS = {
    "tuple_type": "a list, such as [a, b]",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "string_type": "text; put it in quotes",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_parsing": "a number, without a unit",
}


def explain(error: ValidationError, data: Any) -> ConfigError:
    """The mistake to mend first. A misspelt key comes before the missing one that it causes."""
    first = min(error.errors(include_url=False), key=lambda found: found["type"] != "extra_forbidden")
    at = _as_written(first["loc"], data)
    where, kind = ".".join(map(str, at)) or "The config", first["type"]
    if kind == "extra_forbidden":
        known = _keys_at(at[:-1], data)
        nearest = did_you_mean(str(at[-1]), known)
        if first["input"] is None and not nearest:  # It may be the rest of a password.
            return ConfigError("There is a stray word here.", "Put a value that holds a comma in quotes.", at=at)
        return ConfigError(f'Unknown key "{at[-1]}".', nearest or f"The keys here are {', '.join(known)}.", at=at)
    if kind == "missing":
        return ConfigError(f'{where} lacks the key "{first["loc"][-1]}".', "Add it.", at=at)
    if kind == "literal_error":
        expected = first["ctx"]["expected"]
        hint = did_you_mean(str(first["input"]), re.findall("'(.*?)'", expected))
        return ConfigError(f"{where} must be {expected}.", hint, at=at)
    if kind in ("too_short", "string_too_short") or (kind in _KINDS and first["input"] is None):
        return ConfigError(f"{where} is empty.", "Fill it in, or remove it.", at=at)
    if kind in _KINDS:
        return ConfigError(f"{where} must be {_KINDS[kind]}.", at=at)
    message = first["msg"].removeprefix("Value error, ")
    return ConfigError(f"{where}: {message}{'' if message.endswith(('.', '?')) else '.'}", at=at)


def _as_written(location: KeyPath, data: Any) -> KeyPath:
    """Drops the steps that pydantic adds for unions and keys."""
    path = []
    for step in location:
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int)):
            path.append(step)
            data = data[step]  # type: ignore[index]
    return tuple(path)


def _keys_at(path: KeyPath, data: Any) -> list[str]:
    model: Any = Config
    if path[:1] == ("sources",):
        model, path = plugin_for(data["sources"][path[1]]).settings, path[2:]
    for step in path:
        model = _bare(_fields(model)[str(step)] if _fields(model) else get_args(model)[get_origin(model) is dict])
    return list(_fields(model))


def _fields(model: Any) -> dict[str, Any]:
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        return {}
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _bare(annotation: Any) -> Any:
    """The model or container inside `X | None` and `Annotated[X, ...]`."""
    if _fields(annotation) or get_origin(annotation) in (dict, tuple, list):
        return annotation
    return next(filter(None, (_bare(part) for part in get_args(annotation) if part is not NoneType)), None)
