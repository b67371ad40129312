"""Which members `mask.fields` names, in a parsed document and in the fragments of one that a string may hold."""

import re
from collections.abc import Sequence
from functools import lru_cache

from spanway.echoes import HIDDEN

Trail = tuple[str, ...]
_STEP = re.compile(r"[^.\[\]]+")


class Fields:
    """Letter case is ignored, `*` stands for any part of one name, and lists are not steps of a path."""

    def __init__(self, entries: Sequence[str]) -> None:
        paths = {entry: _steps(entry) for entry in entries if entry}
        self._paths = {
            entry: [re.compile(_pattern(step, ".{0,500}")) for step in steps] for entry, steps in paths.items()
        }
        self._depth = max(map(len, paths.values()), default=1)
        leaves = [steps[-1] for steps in paths.values()]
        self._clues = [max(leaf.split("*"), key=len) for leaf in leaves]
        name = "(?P<name>" + "|".join(_pattern(leaf, r"[\w-]{0,64}") for leaf in leaves) + ")"
        self._fragments = [re.compile(form.replace("NAME", name), re.I | re.S) for form in _FRAGMENTS]
        self._remembered = lru_cache(maxsize=4096)(self._enter)

    def enter(self, trail: Trail, name: str) -> tuple[Trail, str | None]:
        """The trail inside the member `name`, and the entry that masks it. `a.b` and `a[b]` are two steps."""
        return (self._remembered if len(name) < 200 else self._enter)(trail, name)

    def leaf(self, name: str) -> bool:
        """Whether some entry ends in `name`."""
        return any(path[-1].fullmatch(step) for path in self._paths.values() for step in _steps(name)[-1:])

    def mentioned(self, text: str) -> bool:
        """False only if no masked name is spelt out in `text`."""
        folded = text.casefold()
        return any(clue in folded for clue in self._clues)

    def strike(self, text: str, found: set[str]) -> str:
        """`text` without the values that follow a masked name in a query string, or in scraps of JSON or XML."""

        def struck(match: re.Match[str]) -> str:
            found.update(entry for entry, path in self._paths.items() if path[-1].fullmatch(match["name"].casefold()))
            quote = match.groupdict().get("quote") or ""
            return f"{match['head']}{quote}{HIDDEN}{quote}"

        if self.mentioned(text):
            for fragment in self._fragments:
                text = fragment.sub(struck, text)
        return text

    def _enter(self, trail: Trail, name: str) -> tuple[Trail, str | None]:
        for step in _steps(name):
            trail = (*trail, step)[-self._depth :]
            for entry, path in self._paths.items():
                if len(path) <= len(trail) and all(map(re.Pattern.fullmatch, reversed(path), reversed(trail))):
                    return trail, entry
        return trail, None


# In a scrap the parents are unknown, so the last name decides. A value with no clear end takes the rest of the text.
_FRAGMENTS = (
    r"""(?P<head>(?<!\\)(?P<quote>\\{0,7}["'])NAME(?P=quote)\s*+:\s*+)"""
    r"""(?:(?P=quote)(?:(?!(?P=quote))(?:\\.|.))*+(?:(?P=quote)|$)|[\w.+-]++|.++)""",
    r"""(?P<head>(?:^|[?&.\[]|%5B)NAME(?:\]|%5D)?(?:\[\w*+\]|%5B\w*+%5D)?=)[^&\s"<>]++""",
    r"""(?P<head><(?:[\w.-]++:)?NAME(?:\s[^<>]*+)?(?<!/)>)(?:(?!</(?:[\w.-]++:)?(?P=name)\s*+>).)++""",
)


def _steps(name: str) -> list[str]:
    return [step for step in _STEP.findall(name.casefold().removeprefix("$.")) if not step.isdigit()] or [name]


def _pattern(step: str, wild: str) -> str:
    return wild.join(map(re.escape, step.split("*")))
