from datetime import timedelta
from pathlib import Path

import pytest
from pydantic import ValidationError

from spanway.audit.location import Location
from spanway.config.audit import AuditSettings, parse_span
from spanway.redaction import scrub


@pytest.mark.parametrize(("text", "hours"), [("90d", 2160), ("1 Day", 24), ("2 weeks", 336), ("30min", 0.5)])
def test_lengths_of_time(text, hours):
    assert parse_span(text) == timedelta(hours=hours)


@pytest.mark.parametrize("retention", [90, "6m", "6 months", "0d", "-1d", "99999999999d"])
def test_a_retention_that_could_be_misread_is_refused(retention):
    with pytest.raises(ValidationError, match="a number and a unit"):
        AuditSettings(retention=retention)


@pytest.mark.parametrize("url", ["audit.db", "sqlite://", "sqlite:///:memory:", "mysql://db/audit"])
def test_a_store_that_would_not_keep_records_is_refused(url):
    with pytest.raises(ValidationError, match="sqlite:///PATH or postgresql://"):
        AuditSettings(url=url)


def test_the_password_of_the_store_is_never_shown():
    settings = AuditSettings(url="postgres://me:p%2Fss-of-the-store@127.0.0.1/audit?password=another-password")
    assert str(Location.of(settings, Path())) == "postgres://127.0.0.1/audit"
    assert "ss-of-the-store" not in repr(settings)
    assert scrub("p/ss-of-the-store another-password") == "*** ***"
