"""Compares path templates, and matches paths against them."""

import re

from spanway_adapters.openapi.document.model import PLACEHOLDER


def pattern(template: str, flags: int = 0) -> re.Pattern[str]:
    """Has a group for each placeholder. Two in one segment never backtrack, which a long path could make costly."""
    first, *literals = PLACEHOLDER.split(template)[::2]
    rest = (
        f"([^/]+){re.escape(literal)}"
        if "/" in literal or index == len(literals)
        else f"(?>([^/]+?){re.escape(literal)})"
        for index, literal in enumerate(literals, 1)
    )
    return re.compile(re.escape(first) + "".join(rest), flags)


def generality(template: str) -> tuple[tuple[bool, int], ...]:
    """Sorts templates as routers try them: segment by segment, the more literal first."""
    return tuple(("{" in each, -len(PLACEHOLDER.sub("", each))) for each in template.rstrip("/").split("/"))


def shadows(other: str, own: str) -> bool:
    """Whether some values in `own` would give a path that a router hands to `other`.

    That may be a longer one, since some servers decode an encoded slash before they route.
    """
    if not other.lower().startswith(own.partition("{")[0].lower()) and "{" not in other[: own.find("{")]:
        return False
    theirs, ours = other.rstrip("/").split("/"), own.rstrip("/").split("/")
    if len(theirs) > len(ours):
        return True
    agree = all(a.lower() == b.lower() or "{" in a or "{" in b for a, b in zip(theirs, ours, strict=False))
    return len(theirs) == len(ours) and agree and generality(other) < generality(own)
