"""The command line with which an assistant starts Spanway: good from any folder, and free of secrets."""

import json
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanway.config import reading
from spanway.errors import ConfigError
from spanway.onboarding.sources import Secrets, local_path, variables_in, with_full_paths, with_full_references


@dataclass(frozen=True)
class Launch:
    words: Sequence[str]
    variables: Sequence[str]
    """Those that the server will need in its environment."""
    withheld: Sequence[str] = ()
    """Those of them that stand in for a secret that was typed."""


def own_command() -> list[str]:
    """Starts this Spanway whatever the PATH and the folder."""
    script = shutil.which("spanway", path=sysconfig.get_path("scripts"))
    # -P keeps the client's folder, which may be a stranger's project, out of the places to import from.
    return [script] if script else [sys.executable, "-P", "-m", "spanway"]


def of_config(file: Path, flags: Sequence[str]) -> Launch:
    words = [*own_command(), "serve", "--config", str(file.absolute()), *flags]
    return Launch(words, variables_in(json.dumps([reading.read(file)[0], flags])))


def of_source(name: str, source: str, settings: Mapping[str, Any], flags: Sequence[str]) -> Launch:
    """`settings` are the source's keys, which become flags again."""
    if (path := local_path(source)) and not path.is_file():
        raise ConfigError(f"There is no file {path}.", "Check the path.")
    secrets = Secrets(name)
    words = [*own_command(), "serve", secrets.out_of_url(with_full_paths(source))]
    if base_url := settings.get("base_url"):
        words += ["--base-url", with_full_references(base_url)]
    for header, value in secrets.out_of_headers(settings.get("credential", {}).get("headers", {})).items():
        words += ["--header", f"{header}: {with_full_references(value)}"]
    words += ["--allow-writes"] if settings.get("writes") else []
    words += (f"--{key}={glob}" for key in ("include", "exclude") for glob in settings.get(key, ()))
    return Launch([*words, *flags], variables_in(json.dumps([words, flags])), secrets.withheld)
