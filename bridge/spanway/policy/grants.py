"""Who is calling, and what a role may do with a source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Self, get_args

from spanway.config.sources import Limits, Mask, Policy, Writes

Claims = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: str | None = None
    claims: Claims = field(default_factory=dict)
    token: str | None = field(default=None, repr=False)
    """The caller's own OAuth token. It may go to a token exchange, and never to a backend."""


@dataclass(frozen=True, eq=False)
class Grant:
    """A source's policy narrowed by a role's, as plain data without secrets or claims.

    There is one instance for each source and role, hashed by identity, so it can key a cache.
    """

    writes: Writes = "deny"
    limits: Limits = field(default_factory=Limits)
    mask: Mask = field(default_factory=Mask)
    row_rules: tuple[tuple[str, str], ...] = ()
    """Pairs of table and condition. A table may have several, and all of them hold."""
    include: tuple[tuple[str, ...], ...] = ()
    """Lists of globs, each of which must match."""
    exclude: tuple[str, ...] = ()
    narrows: "Grant | None" = None
    """For a role, the grant of the source alone."""

    @classmethod
    def of(cls, source: Policy, role: Policy | None = None) -> Self:
        layers = [source, role] if role else [source]
        writes: list[Writes] = [source.writes or "deny", *(layer.writes for layer in layers if layer.writes)]
        tighter: dict[str, Any] = role.limits.model_dump(exclude_unset=True) if role else {}
        return cls(
            writes=min(writes, key=get_args(Writes).index),
            limits=Limits(
                **dict(source.limits) | {name: min(tighter[name], getattr(source.limits, name)) for name in tighter}
            ),
            mask=united(layer.mask for layer in layers),
            row_rules=tuple(rule for layer in layers for rule in layer.row_rules.items()),
            include=tuple(layer.include for layer in layers if layer.include is not None),
            exclude=tuple(glob for layer in layers for glob in layer.exclude),
            narrows=cls.of(source) if role else None,
        )

    def includes(self, labels: Sequence[str]) -> bool:
        return all(matches(globs, labels) for globs in self.include)

    def excludes(self, labels: Sequence[str]) -> bool:
        return matches(self.exclude, labels)

    def admits(self, labels: Sequence[str]) -> bool:
        """Whether the thing that goes by any of `labels` passes both `include` and `exclude`."""
        return self.includes(labels) and not self.excludes(labels)


def matches(globs: Iterable[str], labels: Sequence[str]) -> bool:
    """Letter case is ignored, and a name that holds brackets matches itself."""
    return any(
        fnmatchcase(label.casefold(), glob) or label.casefold() == glob
        for glob in map(str.casefold, globs)
        for label in labels
    )


def united(masks: Iterable[Mask]) -> Mask:
    parts = [dict(mask) for mask in masks]
    return Mask(
        **{kind: tuple(dict.fromkeys(one for part in parts for one in part[kind])) for kind in Mask.model_fields}
    )
