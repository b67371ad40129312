"""The `_cursor` argument: where a call left off, sealed so that a caller can neither read nor forge it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from spanway.errors import CallError
from spanway.policy.sealing import Sealer
from spanway.results import Arguments

Members = tuple[str, ...]
_START_AGAIN = "Pass the `next` of the last reply unchanged, or leave _cursor out to start again."


@dataclass(frozen=True, slots=True)
class Position:
    state: Any = None
    """The adapter's own cursor."""
    arguments: Arguments = field(default_factory=dict)
    """Arguments that came out of a masked reply, and so may not be shown."""
    seen: Mapping[Members, int] = field(default_factory=dict)
    """How much of each list, object or string of the result the caller already has."""


@dataclass(frozen=True, slots=True)
class Cursors:
    sealer: Sealer
    scope: str
    """Names the caller and the tool. A cursor opens in no other scope."""

    def seal(self, position: Position, beside: Arguments) -> str:
        """`beside` is the rest of the call. Counts of what was seen mean nothing for any other call."""
        parts = {
            "c": position.state,
            "a": dict(position.arguments) or None,
            "s": [_digest(beside), *position.seen.items()] if position.seen else None,
        }
        return self.sealer.seal(f"cursor {self.scope}", {key: part for key, part in parts.items() if part is not None})

    def open(self, token: Any, beside: Arguments) -> Position:
        try:
            parts = self.sealer.open(f"cursor {self.scope}", token)
        except ValueError:
            raise CallError("invalid_arguments", "This _cursor did not come from this tool.", _START_AGAIN) from None
        digest, *seen = parts.get("s", [None])
        if seen and digest != _digest(beside):
            raise CallError("invalid_arguments", "This _cursor belongs to a call with other arguments.", _START_AGAIN)
        return Position(parts.get("c"), parts.get("a", {}), {tuple(path): count for path, count in seen})


def _digest(arguments: Arguments) -> str:
    return hashlib.sha256(json.dumps(_canonical(arguments), sort_keys=True).encode()).hexdigest()[:8]


def _canonical(value: Any) -> Any:
    """On its way through a client 1.0 may become 1, and a null may be dropped."""
    if isinstance(value, Mapping):
        return {name: _canonical(item) for name, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    return str(value).removesuffix(".0")
