"""Adds a server to an assistant's settings, and changes nothing else in them."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanway.errors import ConfigError
from spanway.onboarding import jsonc
from spanway.onboarding.clients import Client


@dataclass(frozen=True)
class Installed:
    file: Path
    changed: bool
    replaced: bool
    backup: Path | None


def install(client: Client, name: str, entry: Mapping[str, Any]) -> Installed:
    file = client.file().resolve()  # Many people link their settings from a repository of dotfiles.
    try:
        before = file.read_bytes().decode() if file.exists() else ""
        existing = jsonc.get(before, [client.member, name])
        if existing is not None and not _is_spanway(existing):
            raise ConfigError(f'{file} has another server called "{name}".', "Choose a name with --name.")
        after = _merged(before, [client.member, name], existing, entry)
        backup = _save(file, after) if after != before else None
    except json.JSONDecodeError as error:
        raise ConfigError(f"{file}:{error.lineno}: {error.msg}.", "Mend the file, or use --print.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8 text.", "Save it as UTF-8, or use --print.") from None
    except OSError as error:
        raise ConfigError(f"Cannot change {file}: {error.strerror}.", "Use --print and add the entry.") from None
    return Installed(file, changed=after != before, replaced=existing is not None, backup=backup)


def _is_spanway(entry: Any) -> bool:
    arguments = entry.get("args") if isinstance(entry, dict) else None
    return isinstance(arguments, list) and any(
        Path(str(word)).stem == "spanway" for word in (entry.get("command"), *arguments[:3])
    )


def _merged(text: str, path: Sequence[str], existing: Mapping[str, Any] | None, entry: Mapping[str, Any]) -> str:
    """What the user added to an earlier entry stays, and so do their values for its variables."""
    if existing is None:
        return jsonc.put(text, path, entry)
    for key, value in entry.items():
        if key == "env" and isinstance(existing.get(key), dict):
            value = value | existing[key]
        if value != existing.get(key):
            text = jsonc.put(text, [*path, key], value)
    return text


def _save(file: Path, text: str) -> Path | None:
    """The client sees the old file or the new one, never a part. Returns the backup, if there was a file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        new, backup = Path(folder, "new"), None
        with new.open("wb") as stream:
            stream.write(text.encode())
            stream.flush()
            os.fsync(stream.fileno())
        new.chmod(0o600)  # Such files come to hold keys.
        if file.exists():
            shutil.copymode(file, new)
            backup = Path(shutil.copy2(file, Path(folder, "old"))).replace(f"{file}.spanway-backup")
        new.replace(file)
    return backup
