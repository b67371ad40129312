"""The secret that seals approvals, cursors and the audit chain."""

import contextlib
import logging
import os
import secrets
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_state_path
from pydantic import SecretStr

from spanway import redaction
from spanway.errors import ConfigError

log = logging.getLogger(__name__)

SHORTEST = 32


def state_folder() -> Path:
    return user_state_path("spanway", appauthor=False)


def load_secret(configured: SecretStr | None) -> bytes:
    """The configured secret, or else this user's, which is made on first use."""
    secret = _kept(state_folder() / "secret") if configured is None else configured.get_secret_value()
    redaction.remember(secret)
    return secret.encode()


def _kept(path: Path) -> str:
    try:
        if not path.exists():
            _create(path)
        secret = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        log.warning(
            "Cannot keep a secret in %s (%s), so what this process seals cannot be verified after it ends. "
            "Set `secret` in the config.",
            path.parent,
            error.strerror,
        )
        return _passing()
    if len(secret) < SHORTEST:
        raise ConfigError(f"The secret in {path} is damaged.", "Restore the file, or delete it to have a new one made.")
    return secret


def _create(path: Path) -> None:
    """A link appears whole and never replaces a file, so processes that start together agree on one secret."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_hex(SHORTEST))
        draft.flush()
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, path)


@cache
def _passing() -> str:
    return secrets.token_hex(SHORTEST)
