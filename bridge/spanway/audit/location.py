"""Where the store is, worked out without loading a driver."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from spanway.config.audit import AuditSettings
from spanway.policy.secret import state_folder


@dataclass(frozen=True, slots=True)
class Location:
    """A SQLite file, or else a PostgreSQL URL."""

    path: Path | None = None
    url: str = field(default="", repr=False)

    @classmethod
    def of(cls, settings: AuditSettings, folder: Path) -> Self:
        if settings.url is None:
            return cls(state_folder() / "audit.db")
        if settings.url.startswith("sqlite:///"):
            return cls((folder / Path(settings.url.removeprefix("sqlite:///")).expanduser()).absolute())
        return cls(url=settings.url)

    def __str__(self) -> str:
        return str(self.path) if self.path else re.sub("//.*@", "//", self.url).partition("?")[0]
