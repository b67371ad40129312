"""Turns the bytes of one file into a tree."""

import codecs
import json
import re
from collections.abc import Callable
from typing import Any

import msgspec

from spanway import exactjson
from spanway.adapter import ConfigError, Finding

LARGEST = 200_000_000
_YAML_SLIPS = {
    rb" *\t": "Indent with spaces, not tabs.",
    rb"\s*```": "Remove the Markdown fence around it.",
    rb" *\xc2\xa0": "Replace the no-break spaces on that line with plain ones.",
}

_decode = msgspec.json.Decoder(float_hook=float).decode
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def too_large(name: str) -> ConfigError:
    return ConfigError(f"{name} is larger than {LARGEST // 10**6} MB, the limit for a document.")


def as_utf8(data: bytes) -> bytes:
    """Re-encode what an editor saved with a byte order mark, as UTF-16 or in the Windows code page."""
    encoding = json.detect_encoding(data)
    if encoding == "utf-8":
        return data if _is_utf8(data) else data.decode("cp1252", "replace").encode()
    return data.decode(encoding, "replace").encode()


def _is_utf8(data: bytes) -> bool:
    """In slices, because one emoji would make the decoded whole four times the size of the file."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), 1 << 16):
            decoder.decode(data[start : start + (1 << 16)])
    except UnicodeDecodeError:
        return False
    return True


def parse(data: bytes, name: str, report: Callable[[Finding], None]) -> Any:
    """The whole tree of a JSON or YAML file in UTF-8. Raises ConfigError with the line at fault."""
    if not re.match(rb"\s*([{\[]|/[/*])", data):
        return _parse_yaml(data, name, report)
    try:
        return _parse_json(data)
    except json.JSONDecodeError as error:
        if error.doc.startswith(("//", "/*"), error.pos):
            raise ConfigError(f"{name}, line {error.lineno}: JSON cannot hold a comment.", "Remove it.") from None
        try:
            # YAML's flow style looks like JSON, and forgives a trailing comma.
            return _parse_yaml(data, name, report)
        except ConfigError:
            raise ConfigError(f"{name}, line {error.lineno}: this is not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise ConfigError(f"{name} is nested too deeply, or holds a number that is too long, to be read.") from None


def parse_lazily(data: bytes) -> dict[str, Any] | None:
    """The top of a JSON object, with its members left for `thaw`; None if it needs `parse`.

    Most of a large document is schemas and examples that no call ever touches.
    """
    try:
        return dict(_decode_members(data))
    except (msgspec.DecodeError, RecursionError):
        return None


def thaw(holder: Any, key: str | int, *, lazily: bool = False) -> Any:
    """The member of `holder`, parsed in place if it was left for later."""
    value = holder[key]
    if type(value) is msgspec.Raw:
        try:
            value = (lazily and parse_lazily(value)) or _parse_json(value)
        except (ValueError, RecursionError):
            value = None
        holder[key] = value
    return value


def _parse_json(data: Any) -> Any:
    try:
        return _decode(data)
    except msgspec.DecodeError:
        return _decode(exactjson.encode(exactjson.loads(bytes(data))))


def _parse_yaml(data: bytes, name: str, report: Callable[[Finding], None]) -> Any:
    from spanway_adapters.openapi.document import yaml_tree

    def repeated(key: str, line: int) -> None:
        report(Finding("warning", f"{name}, line {line}", f'The key "{key}" is repeated; the last one counts.'))

    try:
        return yaml_tree.load(data.decode(errors="replace"), repeated)
    except yaml_tree.YamlError as error:
        line = b"".join(data.splitlines()[error.line - 1 : error.line])
        hint = next((hint for sign, hint in _YAML_SLIPS.items() if re.match(sign, line)), "")
        raise ConfigError(f"{name}, line {error.line}: this YAML cannot be read: {error}.", hint) from None
