"""Tokens that no honest provider would issue. Those of a real one are in tests/deployment."""

import asyncio
import base64
import json
import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from spanway.config.auth import JwtSettings
from spanway.protocol.auth import Refusal, issuer
from spanway.protocol.auth.tokens import Tokens

ISSUER, AUDIENCE = "https://127.0.0.1:9443/realm", "https://127.0.0.1:8443/mcp"
DISCOVERY, JWKS = f"{ISSUER}/.well-known/openid-configuration", f"{ISSUER}/keys"
KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}

pytestmark = pytest.mark.httpx_mock(assert_all_responses_were_requested=False)


def published(algorithm, key=None):
    public = (key or KEYS[algorithm]).public_key()
    return jwt.get_algorithm_by_name(algorithm).to_jwk(public, as_dict=True) | {"kid": algorithm}


def token(algorithm="RS256", key=None, kid=None, **claims):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": "ada", "exp": int(time.time()) + 7200} | claims
    payload = json.dumps({name: value for name, value in claims.items() if value is not None}).encode()
    headers = {} if kid is False else {"kid": kid or algorithm}
    return jwt.PyJWS().encode(payload, None if algorithm == "none" else key or KEYS[algorithm], algorithm, headers)


def with_header(header):
    return base64.urlsafe_b64encode(header.encode()).decode().rstrip("=") + "." + token().partition(".")[2]


class Site:
    """What the issuer publishes, and the clock by which its keys age."""

    def __init__(self):
        self.pages = {DISCOVERY: {"issuer": ISSUER, "jwks_uri": JWKS}, JWKS: {"keys": [*map(published, KEYS)]}}
        self.fetched = []
        self.now = 0

    def __call__(self, request):
        self.fetched.append(url := str(request.url))
        return httpx.Response(200, json=self.pages[url]) if url in self.pages else httpx.Response(404)


@pytest.fixture(autouse=True)
def site(httpx_mock, monkeypatch):
    site = Site()
    httpx_mock.add_callback(site, is_reusable=True)
    monkeypatch.setattr(issuer, "monotonic", lambda: site.now)
    return site


def verifier(known=("admin", "support"), **settings):
    return Tokens(JwtSettings(issuer=ISSUER, audience=AUDIENCE, **settings), known)


async def refusal(tokens, text):
    with pytest.raises(Refusal) as raised:
        await tokens.verify(text)
    return raised.value


@pytest.mark.parametrize("algorithm", KEYS)
@pytest.mark.parametrize("kid", [None, False])
async def test_a_signed_token_names_its_caller(algorithm, kid):
    text = token(algorithm, kid=kid, role="support", employee=3, aud=["other", AUDIENCE])
    caller = await verifier().verify(text)
    assert (caller.name, caller.role, caller.claims["employee"], caller.token) == ("jwt:ada", "support", 3, text)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: token(exp=int(time.time()) - 1), "expired"),
        (lambda: token(exp=1), "expired"),
        (lambda: token(exp=None), "lacks"),
        (lambda: token(aud=None), "lacks"),
        (lambda: token(iss=None), "lacks"),
        (lambda: token(exp="never"), "malformed"),
        (lambda: token(exp=float("inf")), "malformed"),
        (lambda: token(nbf=int(time.time()) + 3600), "not valid yet"),
        (lambda: token(iss=ISSUER[:-1]), "another issuer"),
        (lambda: token(aud=f"{AUDIENCE}/other"), "another audience"),
        (lambda: token(sub=None), "no subject"),
        (lambda: token(sub=["ada"]), "malformed"),
        (lambda: token(cnf={"jkt": "thumbprint"}), "bound to a key"),
        (lambda: token("none"), "public-key algorithm"),
        (lambda: token("HS256", key=published("RS256")["n"], kid="RS256"), "public-key algorithm"),
        (lambda: token("ES256", key=ec.generate_private_key(ec.SECP256R1())), "not signed by a key"),
        (lambda: token("ES256", kid="RS256"), "not signed by a key"),
        (lambda: token(padding="x" * 20_000), "longer than"),
        (lambda: with_header('{"alg": ["RS256"]}'), "public-key algorithm"),
        (lambda: with_header('{"alg": "RS256", "kid": []}'), "malformed"),
        (lambda: with_header("[" * 5000), "malformed"),
        (lambda: "é.ÿ.\0", "malformed"),
    ],
)
async def test_a_bad_token_is_refused_with_the_reason(make, reason):
    refused = await refusal(verifier(), make())
    assert refused.status == 401
    assert reason in refused.reason


async def test_having_been_verified_does_not_extend_a_tokens_life(monkeypatch):
    tokens, text = verifier(), token(exp=(expiry := int(time.time()) + 30))
    assert await tokens.verify(text) is await tokens.verify(text)
    monkeypatch.setattr(time, "time", lambda: expiry)
    assert "expired" in (await refusal(tokens, text)).reason


async def test_required_scopes():
    tokens = verifier(scopes=["mcp"])
    assert await tokens.verify(token(scope="openid mcp"))
    assert await tokens.verify(token(scp=["mcp"]))
    refused = await refusal(tokens, token(scope="mcp:other"))
    assert (refused.status, refused.problem, refused.caller) == (403, "insufficient_scope", "jwt:ada")


@pytest.mark.parametrize(
    ("settings", "claims", "role"),
    [
        ({}, {}, None),
        ({}, {"role": "administrator"}, None),
        ({}, {"role": {"admin": False}}, None),
        ({}, {"role": ["offline", "support", "admin"]}, "admin"),
        ({"role_claim": "realm_access.roles"}, {"realm_access": {"roles": ["support"]}, "role": "admin"}, "support"),
        ({"role_claim": "https://example.com/role"}, {"https://example.com/role": "support"}, "support"),
        ({"role_claim": "https://example.com/app.role"}, {"https://example.com/app": {"role": "admin"}}, "admin"),
        ({"roles": {"Helpdesk": "support", "IT": "admin"}}, {"role": ["IT", "Helpdesk"]}, "support"),
        ({"roles": {"Helpdesk": "support"}}, {"role": "admin"}, None),
    ],
)
async def test_the_role_comes_from_a_claim(settings, claims, role):
    assert (await verifier(**settings).verify(token(**claims))).role == role


async def test_a_mapped_claim_comes_only_from_where_the_config_says():
    tokens = verifier(claims={"employee": "hr.id"})
    assert (await tokens.verify(token(hr={"id": 3}, employee=4))).claims["employee"] == 3
    assert "employee" not in (await tokens.verify(token(employee=4))).claims


async def test_callers_that_arrive_together_share_one_fetch(site):
    tokens = verifier()
    await asyncio.gather(*(tokens.verify(token("ES256", jti=str(number))) for number in range(20)))
    assert site.fetched == [DISCOVERY, JWKS]


async def test_a_new_key_is_fetched_but_unknown_ones_cannot_flood_the_issuer(site):
    tokens = verifier(jwks_url=JWKS)
    await tokens.verify(token())
    for number in range(20):
        await refusal(tokens, token("ES256", kid=f"unknown-{number}"))
    assert site.fetched == [JWKS, JWKS]
    site.pages[JWKS]["keys"].append(published("ES256") | {"kid": "new"})
    site.now += issuer.REFETCH_EVERY
    assert await tokens.verify(token("ES256", kid="new"))


async def test_a_withdrawn_key_stops_working(site):
    tokens = verifier()
    await tokens.verify(token())
    site.pages[JWKS] = {"keys": [published("ES256")]}
    site.now += issuer.FRESH_FOR + 1
    with pytest.raises(Refusal, match="not signed by a key"):
        for number in range(1000):
            await tokens.verify(token(jti=str(number)))
            await asyncio.sleep(0.02)


async def test_known_keys_serve_for_a_while_when_the_issuer_is_down(site):
    tokens = verifier()
    await tokens.verify(token())
    site.pages.clear()
    site.now += issuer.FRESH_FOR + 1
    assert await tokens.verify(token(jti="stale"))
    site.now += issuer.USABLE_FOR
    refused = await refusal(tokens, token(jti="too old"))
    assert (refused.status, refused.headers) == (503, {"Retry-After": "5"})


async def test_keys_that_are_not_for_this_are_passed_over(site):
    odd = [7, {"kty": "oct", "k": "c2VjcmV0"}, {"kty": "RSA"}, {"kty": "new"}, published("EdDSA") | {"use": "enc"}]
    site.pages[JWKS] = {"keys": [*odd, published("RS256") | {"alg": "RS256"}]}
    tokens = verifier()
    assert await tokens.verify(token(kid=False))
    await refusal(tokens, token("EdDSA"))
    await refusal(tokens, token("PS256", key=KEYS["RS256"], kid="RS256"))


async def test_an_issuer_with_only_oauth_metadata_is_discovered(site):
    site.pages["https://127.0.0.1:9443/.well-known/oauth-authorization-server/realm"] = site.pages.pop(DISCOVERY)
    assert await verifier().verify(token())


@pytest.mark.parametrize(
    ("page", "content", "logged"),
    [
        (DISCOVERY, {"issuer": f"{ISSUER}/", "jwks_uri": JWKS}, "Set auth.jwt.issuer to exactly that"),
        (DISCOVERY, {"issuer": ISSUER, "jwks_uri": "ftp://127.0.0.1/keys"}, "https://"),
        (DISCOVERY, [], "Set auth.jwt.jwks_url"),
        (JWKS, {"keys": "x"}, "not a JSON Web Key Set"),
        (JWKS, {"keys": ["x" * 2_000_000]}, "more than 1000000 bytes"),
    ],
)
async def test_an_issuer_that_is_set_up_wrongly_is_explained_in_the_log(site, caplog, page, content, logged):
    site.pages[page] = content
    assert (await refusal(verifier(), token())).status == 503
    assert logged in caplog.text


@pytest.mark.filterwarnings("ignore:The RSA key is")
async def test_a_key_that_is_too_short_vouches_for_nothing(site):
    weak = rsa.generate_private_key(65537, 1024)
    site.pages[JWKS] = {"keys": [published("RS256", weak)]}
    assert "too weak" in (await refusal(verifier(), token(key=weak))).reason
