"""The caller on stdio and at the command line, who is whoever started the process."""

import getpass
import logging

from spanway.config.models import Config
from spanway.errors import ConfigError, did_you_mean
from spanway.policy.grants import Caller, Claims

logger = logging.getLogger(__name__)


def local_caller(config: Config, role: str | None, claims: Claims) -> Caller:
    roles = config.roles or {}
    if role is not None and role not in roles:
        known = f"The roles are {', '.join(roles)}." if roles else "Add it under `roles` in a config."
        raise ConfigError(f'There is no role "{role}".', did_you_mean(role, roles, known))
    if role is None and config.roles is not None:
        logger.warning("A caller without a role gets nothing. Pass --role with one of: %s.", ", ".join(roles))
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        user = "unknown"
    return Caller(f"local:{user}", role, claims)
