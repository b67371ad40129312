"""Tokens from a real OpenID provider, presented to a real server."""

import asyncio
import re
import time

import httpx
import jwt
import pytest

from tests.deployment.team import configure, key_entry, key_of, outcome, post, records
from tests.harness import listen, until
from tests.servers.oidc import CLIENT_SECRET, running_provider

AUDIENCE = "https://127.0.0.1/mcp"
BACKEND = "urn:example:notes"
STAFF = [f"clerk-{number}" for number in range(8)]
ACCOUNTS = {
    "ada": {"groups": ["everyone", "helpdesk"]},
    "root": {"groups": ["it"]},
    "visitor": {"groups": ["everyone"]},
    "mayfly": {"groups": ["it"], "lifetime": 1},
    "spanway": {},
    **{name: {"groups": ["helpdesk"]} for name in STAFF},
}


@pytest.fixture(scope="module")
def provider():
    with running_provider(ACCOUNTS) as running:
        yield running


@pytest.fixture(scope="module")
def config(folder, api, provider):
    exchange = {"token_url": provider.token_url, "client_id": "spanway", "client_secret": CLIENT_SECRET}
    as_the_user = {"exclude": ["admin*"], "credential": {"token_exchange": exchange | {"audience": BACKEND}}}
    tokens = {"issuer": provider.issuer, "audience": AUDIENCE, "scopes": ["mcp"], "role_claim": "groups"}
    return configure(
        folder,
        sources={"notes": api.source(folder, credential={"bearer": "the-shared-account"})},
        roles={"admin": {"sources": {"notes": {}}}, "support": {"sources": {"notes": as_the_user}}},
        auth={"jwt": tokens | {"roles": {"it": "admin", "helpdesk": "support"}}, "keys": [key_entry("ada", "support")]},
    )


@pytest.fixture(scope="module")
def server(config):
    with listen(*config, "--log-level", "debug", "--log-wire") as listening:
        yield listening


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


def read_note(server, token):
    return post(server.url, token, "notes_getNote", {"id": "1"})


def test_a_client_without_a_token_is_led_to_the_provider(server, provider):
    refused = read_note(server, None)
    assert refused.status_code == 401
    metadata = httpx.get(re.search('resource_metadata="(.*?)"', refused.headers["WWW-Authenticate"])[1]).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (f"{server.url}/mcp", [provider.issuer])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_tokens_groups_decide_its_tools(server, provider, mode):
    expected = {"root": {"notes_getNote", "notes_adminReport"}, "ada": {"notes_getNote"}, "visitor": set()}
    for account, tools in expected.items():
        async with server.client(provider.token(account, AUDIENCE), mode=mode) as client:
            assert set(await client.tools()) == tools


def expired(provider):
    token = provider.token("mayfly", AUDIENCE)
    time.sleep(max(claims_of(token)["exp"] - time.time() + 0.05, 0))
    return token


def unsigned(provider):
    return jwt.encode(claims_of(provider.token("root", AUDIENCE)), None, "none")


def of_another_issuer(_):
    with running_provider(ACCOUNTS) as other:
        return other.token("root", AUDIENCE)


def for_another_audience(provider):
    return provider.token("root", BACKEND)


def with_anothers_claims(provider):
    header, _, signature = provider.token("ada", AUDIENCE).split(".")
    return f"{header}.{provider.token('root', AUDIENCE).split('.')[1]}.{signature}"


def without_the_scope(provider):
    return provider.token("root", AUDIENCE, scope="")


async def test_the_provider_may_rotate_its_key(server, provider):
    before = provider.token("root", AUDIENCE)
    assert outcome(read_note(server, provider.token("root", AUDIENCE))) == "ok"
    provider.rotate()
    after = provider.token("root", AUDIENCE)
    assert jwt.get_unverified_header(after)["kid"] != jwt.get_unverified_header(before)["kid"]
    await until(lambda: read_note(server, after).status_code == 200)
    assert outcome(read_note(server, before)) == "ok"


@pytest.mark.parametrize(
    ("make", "status", "reason"),
    [
        (expired, 401, "has expired"),
        (unsigned, 401, "not signed with a public-key algorithm"),
        (of_another_issuer, 401, "not signed by a key of the issuer"),
        (for_another_audience, 401, "another audience"),
        (with_anothers_claims, 401, "not signed by a key of the issuer"),
        (without_the_scope, 403, "lacks a scope"),
    ],
)
def test_a_bad_token_is_refused(server, provider, api, make, status, reason):
    api.seen.clear()
    refused = read_note(server, token := make(provider))
    assert refused.status_code == status
    assert reason in refused.headers["WWW-Authenticate"]
    assert not api.seen
    assert token not in refused.text + server.log()


def test_the_providers_keys_do_not_vouch_for_another_issuer(tmp_path, api, provider):
    """As with two tenants of one provider."""
    tokens = {"issuer": f"{provider.issuer}/tenant", "audience": AUDIENCE, "jwks_url": f"{provider.issuer}/jwks"}
    with listen(*configure(tmp_path, sources={"notes": api.source(tmp_path)}, auth={"jwt": tokens})) as server:
        refused = read_note(server, provider.token("root", AUDIENCE))
    assert refused.status_code == 401
    assert "another issuer" in refused.text


async def test_the_backend_sees_each_user_and_never_their_token(server, provider, api):
    async def work(account, token):
        async with server.client(token) as client:
            await asyncio.gather(*(client.data("notes_getNote", id=account) for _ in range(4)))

    api.seen.clear()
    tokens = {account: provider.token(account, AUDIENCE) for account in STAFF}
    await asyncio.gather(*(work(account, token) for account, token in tokens.items()))
    assert len(api.seen) == 4 * len(STAFF)
    for seen in api.seen:
        claims = claims_of(seen.bearer)
        assert (f"/notes/{claims['sub']}", claims["aud"]) == (seen.path, BACKEND)
        assert not [token for token in tokens.values() if token in str(seen.headers)]
    assert len({seen.bearer for seen in api.seen}) == len(STAFF), "one exchange for each user"


def test_a_key_has_no_token_to_exchange_though_its_name_is_a_users(server, provider, api):
    assert outcome(read_note(server, provider.token("ada", AUDIENCE))) == "ok"
    api.seen.clear()
    assert outcome(read_note(server, key_of("ada"))) == "denied"
    assert not api.seen


async def test_logins_are_on_record_and_no_token_is(server, provider, api, config, folder):
    token, bad = provider.token("ada", AUDIENCE), for_another_audience(provider)
    read_note(server, bad)
    echoed = post(server.url, token, "notes_getNote", {"id": "echo"})
    assert outcome(echoed) == "upstream_error"
    await until(lambda: records(config, caller=["jwt:ada"], verdict=["failed"]))
    assert any(r["method"] == "login" and "another audience" in r["reason"] for r in records(config))

    kept = b"".join(file.read_bytes() for file in folder.glob("audit.db*")).decode("latin-1")
    everything = kept + server.log() + echoed.text
    assert not [secret for secret in (token, bad, api.seen[-1].bearer, CLIENT_SECRET) if secret in everything]
