from datetime import date, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanway import exactjson
from spanway_adapters.sql import values


@given(st.decimals(allow_nan=False, allow_infinity=False).filter(bool))
def test_a_number_keeps_every_digit(number):
    assert exactjson.dumps(values.number(f"{number:f}")) == f"{number:f}"


def test_a_number_longer_than_python_converts_is_kept():
    assert exactjson.dumps(values.number("9" * 10_000)) == "9" * 10_000


@pytest.mark.parametrize(
    ("printed", "iso"),
    [
        ("2024-01-02", "2024-01-02"),
        ("2024-01-02 03:04:05-08", "2024-01-02T03:04:05-08:00"),
        ("1890-01-02 03:04:05.5+05:21:10", "1890-01-02T03:04:05.5+05:21:10"),
        ("0001-01-01 BC", "0000-01-01"),
        ("0044-03-15 10:00:00+00 BC", "-0043-03-15T10:00:00+00:00"),
        ("0044-03-15 (BC) 10:00:00", "-0043-03-15T10:00:00"),
        ("-infinity", "-Infinity"),
    ],
)
def test_moments_are_iso_8601(printed, iso):
    assert values.moment(printed) == iso


def test_a_drivers_objects_become_json():
    given = {1: [Decimal("1.10"), float("nan"), b"a", date(2024, 1, 2), timedelta(minutes=-90), timedelta()]}
    assert exactjson.dumps(values.native(given)) == '{"1":[1.10,"NaN","YQ==","2024-01-02","PT-1H-30M","PT0S"]}'
