import hashlib

import pytest
from pydantic import ValidationError

from spanway.config.auth import AuthSettings

KEY = {"name": "desk", "key": "a-key-of-a-decent-length"}
JWT = {"issuer": "https://id.example.com", "audience": "spanway"}
DIGEST = hashlib.sha256(KEY["key"].encode()).hexdigest()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Nobody could call"),
        ({"keys": [{"name": "desk"}]}, "exactly one of key and key_sha256"),
        ({"keys": [KEY | {"key_sha256": DIGEST}]}, "exactly one of key and key_sha256"),
        ({"keys": [KEY | {"key": ""}]}, "not empty"),
        ({"keys": [KEY | {"key": "two words"}]}, "without spaces"),
        ({"keys": [{"name": "desk", "key_sha256": "abc"}]}, "64 hex digits"),
        ({"keys": [KEY | {"name": "jwt:ada"}]}, "without a colon"),
        ({"keys": [KEY, {"name": "other", "key_sha256": DIGEST.upper()}]}, "the same key"),
        ({"keys": [KEY], "certificates": [{"name": "desk", "subject": "x", "role": "admin"}]}, "differ in role"),
        ({"certificates": [{"name": name, "subject": "x"} for name in "ab"]}, "the same subject"),
        ({"jwt": JWT | {"issuer": "http://id.example.com"}}, "https://"),
        ({"jwt": JWT | {"issuer": "id.example.com"}}, "https://"),
        ({"jwt": JWT | {"jwks_url": "http://127.0.0.1.example.com/keys"}}, "https://"),
        ({"jwt": JWT | {"scopes": ['a"b']}}, "pattern"),
    ],
)
def test_mistakes_are_explained_without_showing_a_key(settings, message):
    with pytest.raises(ValidationError, match=message) as mistake:
        AuthSettings.model_validate(settings)
    assert KEY["key"] not in str(mistake.value)


def test_a_caller_may_hold_an_old_and_a_new_key():
    assert len(AuthSettings.model_validate({"keys": [KEY, KEY | {"key": "the-next-key"}]}).keys) == 2


def test_every_role_that_is_named_can_be_checked():
    settings = {
        "keys": [KEY | {"role": "a"}],
        "certificates": [{"name": "batch", "subject": "x", "role": "b"}],
        "jwt": JWT | {"roles": {"Staff": "c"}},
    }
    assert dict(AuthSettings.model_validate(settings).named_roles()) == {
        ("keys", 0, "role"): "a",
        ("certificates", 0, "role"): "b",
        ("jwt", "roles", "Staff"): "c",
    }
