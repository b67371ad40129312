"""Expands `${NAME}`, `${NAME:-default}` and `${file:PATH}` in the string values of a config."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from spanway import redaction
from spanway.config.reading import read_text
from spanway.errors import ConfigError, KeyPath

REFERENCE = re.compile(r"\$\$\{|\$\{([^}]*)(\}?)")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)(?::-(.*))?", re.DOTALL)
_BEFORE_LOGIN = re.compile(r"[a-z][\w+.-]*://[^/]*", re.IGNORECASE)


class Expansion:
    def __init__(self, folder: Path, before_reading: Callable[[Path], None] = lambda _: None) -> None:
        self._folder = folder
        self._before_reading = before_reading

    def expand(self, value: Any, at: KeyPath = ()) -> Any:
        if isinstance(value, dict):
            return {key: self.expand(item, (*at, key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.expand(item, (*at, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        try:
            text = REFERENCE.sub(self._replace, value)
        except ConfigError as error:
            raise ConfigError(error.message, error.hint, at=at) from None
        redaction.remember_url(text)
        return text

    def _replace(self, reference: re.Match[str]) -> str:
        if reference[0] == "$${":
            return "${"
        value = self._look_up(reference[1] if reference[2] else "")
        return quote(value, safe="") if _is_part_of_login(reference) else value

    def _look_up(self, name: str) -> str:
        if name.startswith("file:") and not name.startswith("file:-"):
            file = self._folder / Path(name.removeprefix("file:")).expanduser()
            self._before_reading(file)
            return read_text(file).rstrip("\r\n")
        if not (variable := _VARIABLE.fullmatch(name)):
            hint = "Write ${NAME}, ${NAME:-default} or ${file:PATH}, or $${ for the characters themselves."
            raise ConfigError("A ${...} here is not well formed.", hint)
        value, default = os.environ.get(variable[1]), variable[2]
        if default is not None:
            return value or default
        if value is None:
            hint = f"Set it, or give a default as in ${{{name}:-value}}."
            raise ConfigError(f"The environment variable {name} is not set.", hint)
        return value


def _is_part_of_login(reference: re.Match[str]) -> bool:
    """Whether it is the user or password of a URL, where a raw `@`, `/` or `&` would change the URL's meaning."""
    before = REFERENCE.sub("x", reference.string[: reference.start()])
    after = REFERENCE.sub("x", reference.string[reference.end() :])
    if _BEFORE_LOGIN.fullmatch(before):
        return "@" in after.partition("/")[0]
    return "://" in before and any(found.end() == len(before) for found in redaction.SECRET_PARAMETER.finditer(before))
