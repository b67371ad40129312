"""Where audit records go, and for how long."""

import re
from datetime import timedelta

from pydantic import Field, field_validator

from spanway import redaction
from spanway.config.sources import Section

# A bare "m" is left out: whoever meant months by it would lose their records.
_SPAN = re.compile(r"([1-9][0-9]{0,3}) ?(min(?:utes?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)", re.IGNORECASE)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_STORE = re.compile(r"sqlite:///(?!:memory:)[^?]+|postgres(ql(\+psycopg)?)?://.*", re.DOTALL)


def parse_span(text: str) -> timedelta:
    if not (match := _SPAN.fullmatch(text.strip())):
        raise ValueError("A length of time is a number and a unit, such as 30min, 12h, 90d or 52w")
    return timedelta(**{_UNITS[match[2][0].lower()]: int(match[1])})


class AuditSettings(Section):
    url: str | None = Field(
        None, repr=False, description="sqlite:///PATH or a PostgreSQL URL; a file in the user's state folder if absent."
    )
    retention: str | None = Field(None, description="How long records are kept, such as 90d; for ever if absent.")

    @field_validator("url")
    @classmethod
    def _supported(cls, url: str | None) -> str | None:
        if url is not None:
            if not _STORE.fullmatch(url):
                raise ValueError("The audit is kept in sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE")
            redaction.remember_url(url)
        return url

    @field_validator("retention")
    @classmethod
    def _a_span(cls, retention: str | None) -> str | None:
        if retention is not None:
            parse_span(retention)
        return retention
