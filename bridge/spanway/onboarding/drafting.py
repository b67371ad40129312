"""Drafts a first config: the sources as they were typed, masks for what looks personal, and the next steps."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanway.config import loading
from spanway.config.expansion import Expansion
from spanway.config.models import VERSION, Mode
from spanway.config.plugins import key_for, plugin_named
from spanway.deployment import Deployment
from spanway.errors import ConfigError
from spanway.onboarding.personal import unmasked
from spanway.onboarding.sources import Secrets, name_for, with_full_paths, with_full_references
from spanway.policy.grants import Grant
from spanway.printable import printable

_FOR_AN_API = ("base_url", "credential")
_PLAIN = re.compile(r"(?!(?:null|true|false|yes|no|on|off|[yn])$)[a-z_/][\w./-]*(://[\w./@:-]*\w)?", re.IGNORECASE)
_MOST_REPEATS = 3

_HEAD = """\
# Try it with `spanway check --config {file}`, and hand it over with `spanway install CLIENT --config {file}`.
# ${{NAME}} is an environment variable, and ${{file:PATH}} is what a file holds. Paths are relative to this file.
version: {version}
mode: {mode} # direct lists every tool, search lists a few that find the rest, auto chooses
sources:"""

_TAIL = """
# For a team, give each caller a key from `spanway key` and a role. A role can only narrow what is above.
# roles:
#   reader:
#     rate: 60/minute
#     sources:
#       {source}: {{writes: deny}}
# auth:
#   keys:
#     - {{name: first-caller, key: "${{FIRST_CALLER_KEY}}", role: reader}}
"""


@dataclass(frozen=True)
class Draft:
    text: str
    masks: int
    withheld: Sequence[str]
    """Variables that stand in for the secrets that were typed."""


async def draft(sources: Sequence[str], flags: Mapping[str, Any], mode: Mode | None, file: Path) -> Draft:
    """Opens each source to see what it holds, and raises if one cannot be opened. `flags` are keys of a source."""
    entries = _entries(sources, flags)
    lines = [_HEAD.format(file=printable(file.name, keep=""), version=VERSION, mode=mode or "auto")]
    masked, withheld = 0, []
    async with Deployment(loading.from_mapping({"sources": entries})).opened() as deployment:
        for name, attempt in deployment.sources.attempts.items():
            if attempt.trouble:
                raise attempt.trouble
            grant, maskable = Grant.of(attempt.adapter.source.settings), await attempt.adapter.maskable()
            masks = {key: _folded(unmasked(key, names, grant)) for key, names in maskable.items()}
            secrets = Secrets(name)
            written = _for_the_file(entries[name], secrets, moved=file.absolute().parent != Path.cwd())
            title = printable(deployment.catalog.found[name].inventory.title[:80], keep="")
            lines += [f"  {_scalar(name)}: # {title}", *(f"    {line}" for line in _lines(name, written, masks))]
            masked += sum(map(len, masks.values()))
            withheld += secrets.withheld
    return Draft("\n".join([*lines, _TAIL.format(source=next(iter(entries)))]), masked, withheld)


def _entries(sources: Sequence[str], flags: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    keys = [key_for(Expansion(Path.cwd()).expand(source)) for source in sources]
    apis = [key for key in keys if _is_api(key)]
    if len(apis) != 1 and flags.keys() & _FOR_AN_API:
        raise ConfigError("--base-url and --header need exactly one API among the sources.", "Edit the file instead.")
    if len(sources) > 1 and flags.keys() & {"include", "exclude"}:
        raise ConfigError("--include and --exclude need a single SOURCE.", "Edit the file instead.")
    entries: dict[str, dict[str, Any]] = {}
    for source, key in zip(sources, keys, strict=True):
        name = name_for(source, plugin_named(key).lone_name)
        own = {flag: value for flag, value in flags.items() if _is_api(key) or flag not in _FOR_AN_API}
        entries[f"{name}{len(entries) + 1}" if name in entries else name] = {key: source, **own}
    return entries


def _is_api(key: str) -> bool:
    return "base_url" in plugin_named(key).settings.model_fields


def _for_the_file(entry: Mapping[str, Any], secrets: Secrets, *, moved: bool) -> dict[str, Any]:
    """`moved` says that the file goes into another folder than the one that the paths were typed in."""
    key, source = next(iter(entry.items()))
    written = {**entry, key: secrets.out_of_url(with_full_paths(source) if moved else source)}
    if "credential" in entry:
        headers = secrets.out_of_headers(entry["credential"]["headers"])
        placed = {name: with_full_references(value) if moved else value for name, value in headers.items()}
        written["credential"] = {"headers": placed}
    return written


def _lines(name: str, entry: Mapping[str, Any], masks: Mapping[Any, Sequence[str]]) -> Iterator[str]:
    for key, value in entry.items():
        if key != "writes":
            yield f"{key}: {_scalar(value)}"
    if "credential" not in entry and _is_api(next(iter(entry))):
        token = Secrets(name).variable("token")
        yield f'# credential: {{bearer: "${{{token}}}"}} # or api_key, username and password, headers, oauth2'
    yield f"writes: {entry.get('writes', 'deny')} # deny, confirm (a person approves each write) or allow"
    if not any(masks.values()):
        yield "# mask: {detect: [email, phone, card]} # No name here looked personal."
        return
    yield "mask: # Guessed from their names. Take out what the assistant needs, and add what is missing."
    for key, names in masks.items():
        if names:
            yield f"  {key}:"
            yield from (f"    - {_scalar(name.replace('${', '$${'))}" for name in names)


def _folded(names: Sequence[str]) -> list[str]:
    """A column that many tables have is written once, as `*.email`."""
    repeats = Counter(name.rpartition(".")[2] for name in names if "." in name)
    folded = (f"*.{last}" if repeats[last := name.rpartition(".")[2]] > _MOST_REPEATS else name for name in names)
    return list(dict.fromkeys(folded))


def _scalar(value: Any) -> str:
    """JSON is YAML too, and needs no thought about quoting."""
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
