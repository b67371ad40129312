import base64
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanway.policy.sealing import Sealer

SEALER = Sealer(b"s" * 32)
VALUE = {"after": "ada@example.com", "id": 2**70}


def test_another_process_with_the_secret_opens_a_token():
    assert Sealer(b"s" * 32).open("cursor", SEALER.seal("cursor", VALUE)) == VALUE


def test_a_token_is_short_fits_a_url_and_shows_nothing():
    token = SEALER.seal("cursor", VALUE)
    assert re.fullmatch(r"[\w-]{,100}", token, re.ASCII)
    assert b"ada" not in base64.urlsafe_b64decode(token + "==")


@pytest.mark.parametrize(("secret", "purpose"), [(b"t" * 32, "cursor"), (b"s" * 32, "approval"), (b"s" * 32, "")])
def test_a_token_opens_under_no_other_secret_or_purpose(secret, purpose):
    with pytest.raises(ValueError, match="something else"):
        Sealer(secret).open(purpose, SEALER.seal("cursor", VALUE))


def test_a_token_has_one_spelling():
    token = SEALER.seal("p", [1])
    changed = [token[:at] + other + token[at + 1 :] for at in range(len(token)) for other in "AB_w"]
    for variant in {*changed, token + "=", token + "\n", " " + token, token[:-1]} - {token}:
        with pytest.raises(ValueError):
            SEALER.open("p", variant)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text() | st.none() | st.integers())
def test_anything_else_is_a_value_error(token):
    with pytest.raises(ValueError):
        SEALER.open("p", token)
