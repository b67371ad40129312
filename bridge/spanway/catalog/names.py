"""Tool names that every client accepts, and that stay put when other operations come and go."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

LONGEST = 48
_FOREIGN = re.compile(r"[^a-zA-Z0-9_-]+")


def portable_names(wanted: Sequence[tuple[str, str]]) -> list[str]:
    """A unique name, of any length, for each pair of a wished-for name and what identifies its operation.

    Where two would clash, one that needed no respelling keeps its name and the others get a digest of their identity.
    """
    spelt = [_FOREIGN.sub("_", name) or "_" for name, _ in wanted]
    takers, owners = Counter(spelt), Counter(name for name, _ in wanted)
    return [
        name if takers[name] == 1 or (name == wish and owners[wish] == 1) else distinct(name, identity)
        for name, (wish, identity) in zip(spelt, wanted, strict=True)
    ]


def distinct(name: str, identity: str) -> str:
    return f"{name}_{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:8]}"


def fitted(name: str) -> str:
    return name if len(name) <= LONGEST else distinct(name[: LONGEST - 9], name)
