"""A secret is struck from text however it is spelt."""

import html
import json
from urllib.parse import quote, quote_plus

import pytest

from spanway import redaction

SECRET = 'p@ss w/"ö"\n<9>'


@pytest.mark.parametrize(
    "spelt",
    [
        SECRET,
        quote(SECRET),
        quote(quote(SECRET, safe="")),
        quote_plus(SECRET).lower(),
        json.dumps(SECRET)[1:-1].replace("/", "\\/"),
        html.escape(SECRET),
    ],
)
def test_each_spelling_is_struck(spelt):
    redaction.remember(SECRET)
    assert redaction.scrub(f"a{spelt}z") == "a***z"


def test_a_short_word_is_struck_inside_another():
    redaction.remember("hunter2")
    assert redaction.scrub("xhunter2x") == "x***x"


@pytest.mark.parametrize(
    "url", ["redis://:a+b%20c-1@cache", "postgresql://db/audit?password=a%2Bb+c-1", "mysql://u:a+b c-1@db/x?ssl=1"]
)
def test_the_password_of_a_url_is_remembered_as_a_driver_reads_it(url):
    redaction.remember_url(url)
    assert redaction.scrub("refused a+b c-1") == "refused ***"


def test_a_near_miss_is_not_tried_in_every_way():
    redaction.remember("a" + "\\" * 60 + "!")
    assert redaction.scrub(text := "a" + "\\" * 90) == text
