"""`--log-wire`: the messages themselves, less secrets and masked values."""

import logging
from collections.abc import Callable
from typing import Any, Literal

from spanway import exactjson
from spanway.config.sources import Mask
from spanway.dispatch.ledger import for_arguments
from spanway.echoes import HIDDEN
from spanway.policy.masking import applies, mask_value
from spanway.redaction import scrub_value

_logger = logging.getLogger("spanway.wire")


class WireLog:
    def __init__(self, every_mask: Callable[[], Mask]) -> None:
        # Its own level, since an embedding program's debug level must not switch this on.
        self.is_on = _logger.level == logging.DEBUG
        self._every_mask = every_mask

    def note(self, direction: Literal["in", "out"], message: Any) -> None:
        if self.is_on:
            cleaned = _cleaned(scrub_value(message), for_arguments(self._every_mask()))
            _logger.debug("%s %s", "<-" if direction == "in" else "->", exactjson.dumps(cleaned))


def _cleaned(message: Any, mask: Mask) -> Any:
    """The envelope is left alone: a mask on `id` or `name` is not meant for the protocol's own members."""
    if isinstance(message, list):
        return [_cleaned(member, mask) for member in message]
    if not isinstance(message, dict):
        return mask_value(message, mask)
    return {key: _member(key, value, mask) for key, value in message.items()}


def _member(key: str, value: Any, mask: Mask) -> Any:
    # A question quotes SQL with its values, and a URI holds arguments: neither says which of them are masked.
    if key == "requestState" or (key in ("message", "uri") and applies(mask)):
        return HIDDEN
    if key in ("arguments", "structuredContent", "data", "context"):
        return mask_value(value, mask)
    return _cleaned(value, mask)
