import hashlib

import pytest

from spanway.config.auth import AuthSettings
from spanway.policy.grants import Caller
from spanway.protocol.auth import Authenticator, Refusal

URL = "https://127.0.0.1:8443/team/mcp"
PLAIN, HASHED = "plain-key-0123456789abcdef", "hashed.key.0123456789abcdef"
SETTINGS = {
    "keys": [
        {"name": "desk", "key": PLAIN, "role": "support", "claims": {"employee": 3}},
        {"name": "batch", "key_sha256": hashlib.sha256(HASHED.encode()).hexdigest()},
    ],
    "certificates": [{"name": "agent", "subject": "agent.internal", "role": "admin"}],
}


def authenticator(**more):
    return Authenticator(AuthSettings.model_validate(SETTINGS | more), URL)


async def authenticate(*authorization, peer=None, **more):
    headers = [(b"authorization", value.encode()) for value in authorization]
    return await authenticator(**more).authenticate({"headers": headers, "extensions": {"spanway.peer": peer}})


async def refusal(*authorization, **options):
    with pytest.raises(Refusal) as raised:
        await authenticate(*authorization, **options)
    return raised.value


def certificate(common_name, *names):
    return {"subject": ((("commonName", common_name),),), "subjectAltName": tuple(("DNS", name) for name in names)}


async def test_a_key_names_its_caller_and_is_not_kept_as_a_token():
    assert await authenticate(f"Bearer {PLAIN}") == Caller("desk", "support", {"employee": 3}, token=None)
    assert await authenticate(f"bearer  {HASHED} ") == Caller("batch")


@pytest.mark.parametrize("key", [PLAIN[:-1], PLAIN.upper(), SETTINGS["keys"][1]["key_sha256"], 'é"\\', "a.b.c"])
async def test_a_wrong_key_is_refused_and_not_repeated(key):
    refused = await refusal(f"Bearer {key}")
    assert refused.status == 401
    assert 'error="invalid_token"' in refused.headers["WWW-Authenticate"]
    assert key not in refused.challenge + refused.reason


@pytest.mark.parametrize("headers", [[], [""], ["Bearer"], ["Bearer "], [f"Basic {PLAIN}"], [PLAIN]])
async def test_without_a_credential_the_challenge_names_no_error(headers):
    refused = await refusal(*headers)
    assert (refused.status, refused.challenge) == (401, 'Bearer realm="spanway"')


async def test_two_credentials_are_ambiguous():
    assert (await refusal(f"Bearer {PLAIN}", f"Bearer {HASHED}")).status == 400


async def test_a_certificate_is_known_by_an_alternative_name_or_else_its_common_name():
    assert (await authenticate(peer=certificate("x", "y", "agent.internal"))).name == "agent"
    assert (await authenticate(peer=certificate("agent.internal"))).name == "agent"
    assert (await refusal(peer=certificate("agent.internal", "other"))).caller == "certificate:other"


async def test_a_key_counts_before_a_certificate_even_when_it_is_wrong():
    peer = certificate("agent.internal")
    assert (await authenticate(f"Bearer {PLAIN}", peer=peer)).name == "desk"
    assert (await refusal("Bearer wrong", peer=peer)).status == 401


async def test_oauth_clients_are_pointed_at_the_metadata():
    jwt = {"issuer": "https://127.0.0.1:9443", "audience": URL, "scopes": ["mcp", "read"]}
    path = "/.well-known/oauth-protected-resource"
    assert authenticator(jwt=jwt).metadata_paths == (f"{path}/team/mcp", path)
    assert authenticator(jwt=jwt).metadata == {
        "resource": URL,
        "authorization_servers": [jwt["issuer"]],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["mcp", "read"],
    }
    directions = f'resource_metadata="https://127.0.0.1:8443{path}/team/mcp", scope="mcp read"'
    assert (await refusal(jwt=jwt)).challenge.endswith(directions)
    assert authenticator().metadata is None


def test_a_short_key_draws_a_warning(caplog):
    authenticator(keys=[{"name": "hasty", "key": "tiny-key"}])
    assert '"hasty" is short enough to guess' in caplog.text
