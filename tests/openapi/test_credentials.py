"""Where a credential goes, and where it never does."""

import asyncio
import base64
import json

import pytest

from spanway.adapter import Caller, CallError, ConfigError, Context, Grant
from tests.harness import bridge
from tests.openapi.backend import document, opened, operation, parameter, planned, saved

KEY = "s3cret/key+4471"
ROUTES = {"GET /things": operation(), "POST /things": operation(name="add")}


def with_key(location, *parameters):
    schemes = {"main": {"type": "apiKey", "in": location, "name": "key"}}
    return document({"GET /things": operation(*parameters)}, schemes=schemes)


@pytest.mark.parametrize(
    ("credential", "header", "value"),
    [
        ({"bearer": f"{KEY}\n"}, "Authorization", f"Bearer {KEY}"),
        (
            {"username": "ann", "password": "pä:ss"},
            "Authorization",
            "Basic " + base64.b64encode("ann:pä:ss".encode()).decode(),
        ),
        ({"headers": {"X-Login": KEY}}, "X-Login", KEY),
    ],
)
async def test_a_credential_becomes_its_header(serve, api, credential, header, value):
    async with serve(ROUTES, credential=credential) as client:
        await client.data("api_op")

    assert [pair for pair in api.seen[0].headers.items() if pair[0].lower() == header.lower()] == [(header, value)]


@pytest.mark.parametrize("location", ["header", "query", "cookie"])
async def test_a_key_goes_where_the_document_says_and_is_no_argument(serve, api, location):
    content = with_key(location, parameter("key", location, required=True), parameter("theme", "cookie"))
    async with serve(content, credential={"api_key": KEY}) as client:
        assert "key" not in (await client.tools())["api_op"].input_schema["properties"]
        await client.data("api_op", theme="dark")
    [seen] = api.seen
    cookies = dict(cookie.split("=", 1) for cookie in seen.headers["Cookie"].split("; "))

    assert {"header": seen.headers, "query": seen.query, "cookie": cookies}[location]["key"] == KEY
    assert cookies["theme"] == "dark"


async def test_a_key_that_the_document_declares_as_a_parameter_everywhere_is_filled_in(serve, api):
    routes = {f"GET /{name}": operation(parameter("api_key", required=True), name=name) for name in "abc"}
    async with serve(
        routes | {"GET /d": operation(parameter("token"), name="d")}, credential={"api_key": KEY}
    ) as client:
        await client.data("api_a")
        await client.data("api_d", token="an argument")

    assert [seen.query for seen in api.seen] == [{"api_key": KEY}, {"token": "an argument", "api_key": KEY}]


async def test_the_write_credential_is_for_writes_only(serve, api):
    async with serve(ROUTES, credential={"bearer": "reader"}, write_credential={"bearer": "writer"}) as client:
        await client.data("api_op")
        await client.data("api_add")

    assert [seen.headers["Authorization"] for seen in api.seen] == ["Bearer reader", "Bearer writer"]


async def test_a_credential_with_a_line_break_is_a_mistake_in_the_config(serve):
    with pytest.raises(ConfigError, match="line break"):
        async with serve(ROUTES, credential={"bearer": "one\ntwo"}):
            pass


@pytest.mark.parametrize("status", [201, 401])
async def test_an_echo_is_struck_in_any_spelling(serve, api, status):
    def echo(exchange):
        spellings = json.dumps([KEY, exchange.seen.target, "kept"])[:-1] + f', "{KEY.replace("+", chr(92) + "u002B")}"]'
        exchange.reply(spellings.encode(), status, {"Location": exchange.seen.target})

    api.answer = echo
    async with serve(with_key("query"), credential={"api_key": KEY}) as client:
        said = "".join(block.text for block in (await client.call("api_op")).blocks)

    assert "4471" not in said and "kept" in said
    assert status == 401 or '"masked":["credential"]' in said


async def test_no_cookie_is_kept(serve, api):
    api.replies({}, 200, {"Set-Cookie": "session=1; Path=/"})
    async with serve(ROUTES) as client:
        await client.data("api_op")
        await client.data("api_op")

    assert api.seen[1].headers["Cookie"] is None


async def test_a_redirect_on_the_same_origin_is_followed_with_the_credential(serve, api):
    api.answers_in_turn((b"", 301, {"Location": "/things/"}), ({"ok": True},))
    async with serve(with_key("query"), credential={"api_key": KEY}) as client:
        assert await client.data("api_op") == {"ok": True}

    assert (api.seen[1].path, api.seen[1].query) == ("/things/", {"key": KEY})


async def test_a_redirect_to_another_origin_is_reported_and_not_followed(serve, api, elsewhere):
    api.replies(b"", 302, {"Location": f"{elsewhere.url}/file"})
    async with serve(ROUTES) as client:
        error = await client.error("api_op")

    assert (error["status"], error["location"]) == (302, f"{elsewhere.url}/file") and not elsewhere.seen


async def test_a_redirect_that_the_config_allows_is_followed_without_the_credential(serve, api, elsewhere):
    api.answers_in_turn((b"", 302, {"Location": f"{elsewhere.url}/file"}), ({"back": True},))
    elsewhere.replies(b"", 302, {"Location": f"{api.url}/admin"})
    keys = {"credential": {"api_key": KEY}, "follow_origins": [elsewhere.url, api.url]}
    async with serve(with_key("header", parameter("X-Note", "header")), **keys) as client:
        assert await client.data("api_op", **{"X-Note": "private"}) == {"back": True}

    assert [(seen.headers["key"], seen.headers["X-Note"]) for seen in (*elsewhere.seen, api.seen[1])] == [
        (None, None)
    ] * 2


@pytest.fixture
def issuer(elsewhere):
    """Numbers its tokens, and rotates refresh tokens."""

    def answer(exchange):
        number, subject = len(elsewhere.seen), exchange.seen.form.get("subject_token", "client")
        tokens = {"access_token": f"access-{number}-{subject}", "refresh_token": f"refresh-{number}"}
        exchange.reply(tokens | {"expires_in": elsewhere.life})

    elsewhere.answer, elsewhere.life = answer, 3600
    elsewhere.client = {"token_url": f"{elsewhere.url}/token", "client_id": "bridge", "client_secret": "client s3cret"}
    return elsewhere


def tokens_at(api):
    return [seen.headers["Authorization"].removeprefix("Bearer ") for seen in api.seen]


async def test_concurrent_calls_share_one_token_and_one_renewal(serve, api, issuer):
    api.answer = lambda exchange: exchange.reply({}, 401 if "access-1" in exchange.headers["Authorization"] else 200)
    async with serve(ROUTES, credential={"oauth2": issuer.client | {"scopes": ["a", "b"]}}) as client:
        await asyncio.gather(*(client.data("api_op") for _ in range(10)))

    assert [seen.form for seen in issuer.seen] == [{"grant_type": "client_credentials", "scope": "a b"}] * 2
    assert issuer.seen[0].headers["Authorization"] == "Basic " + base64.b64encode(b"bridge:client+s3cret").decode()


async def test_a_401_is_retried_only_once(serve, api, issuer):
    api.answer = lambda exchange: exchange.reply({"refused": exchange.headers["Authorization"]}, 401)
    async with serve(ROUTES, credential={"oauth2": issuer.client}) as client:
        error = await client.error("api_op")

    assert tokens_at(api) == ["access-1-client", "access-2-client"]
    assert (error["status"], error["body"]) == (401, {"refused": "Bearer ***"})


async def test_an_expired_token_is_renewed_with_the_newest_refresh_token(serve, api, issuer):
    issuer.life = 0
    async with serve(ROUTES, credential={"oauth2": issuer.client | {"refresh_token": "refresh-0"}}) as client:
        await client.data("api_op")
        await client.data("api_op")

    assert [seen.form["refresh_token"] for seen in issuer.seen] == ["refresh-0", "refresh-1"]


async def test_a_server_that_wants_the_secret_in_the_form_gets_it_there(serve, api, issuer):
    issuer.answers_in_turn(({"error": "invalid_client"}, 401), issuer.answer)
    async with serve(ROUTES, credential={"oauth2": issuer.client}) as client:
        await client.data("api_op")

    assert issuer.seen[1].form["client_secret"] == "client s3cret"


async def test_a_refusal_of_the_token_endpoint_is_explained_and_not_kept(serve, api, issuer):
    issuer.answers_in_turn(({"error": "invalid_scope", "error_description": "for client s3cret"}, 400), issuer.answer)
    async with serve(ROUTES, credential={"oauth2": issuer.client}) as client:
        message = (await client.error("api_op"))["message"]
        await client.data("api_op")

    assert "invalid_scope" in message and "s3cret" not in message


@pytest.fixture
async def call_as(tmp_path, api, issuer):
    credential = {"token_exchange": issuer.client | {"audience": "shop"}}
    async with opened(saved(tmp_path, document(ROUTES)), base_url=api.url, credential=credential) as adapter:
        tool = (await adapter.discover()).operations[0]

        async def call(token):
            deadline, caller = asyncio.get_running_loop().time() + 60, Caller("same name", token=token)
            context = Context(
                caller, Grant(), adapter.source.settings.credential, deadline, None, {"traceparent": "00-1"}
            )
            return await tool.execute(await planned(tool), context)

        yield call


async def test_each_callers_token_is_exchanged_once_and_never_mixed(call_as, api, issuer):
    for token in ("ann", "bob", "ann", "bob"):
        await call_as(token)

    assert tokens_at(api) == ["access-1-ann", "access-2-bob"] * 2
    assert issuer.seen[0].form["grant_type"].endswith("token-exchange") and issuer.seen[0].form["audience"] == "shop"
    assert api.seen[0].headers["traceparent"] == "00-1"


@pytest.mark.parametrize("token", [None, "own-token"])
async def test_a_callers_own_token_never_reaches_the_api(call_as, api, issuer, token):
    issuer.replies({"access_token": "own-token"})
    with pytest.raises(CallError) as raised:
        await call_as(token)

    assert raised.value.code == "denied" and not api.seen


@pytest.mark.parametrize("spelt", ["s3cret%2fkey%2b4471", "s3cret/key%252B4471", "s3cret&#x2F;key&plus;4471"])
async def test_an_echo_in_another_spelling_reaches_neither_the_model_nor_another_origin(serve, api, elsewhere, spelt):
    api.replies(spelt.encode(), 302, {"Location": f"{elsewhere.url}/?key={spelt.replace('#x2F', 'sol')}"})
    async with serve(with_key("query"), credential={"api_key": KEY}, follow_origins=[elsewhere.url]) as client:
        assert (await client.error("api_op"))["body"] == "***"

    assert not elsewhere.seen


async def test_two_keys_at_once(serve, api, caplog):
    schemes = {name: {"type": "apiKey", "in": "query", "name": name} for name in ("app", "key")}
    content = document(ROUTES, schemes=schemes, security=[{"app": [], "key": []}])
    for key in (KEY, f"app=shop&key={KEY}"):
        async with serve(content, credential={"api_key": key}) as client:
            await client.data("api_op")

    assert caplog.text.count("app=...&key=...") == 1 and api.seen[1].query == {"app": "shop", "key": KEY}


async def test_a_short_secret_is_struck_only_where_it_stands_alone_and_json_stays_valid(serve, api):
    api.replies({"id": 91234567, "pin": 123456, "said": "is\n123456, or%20123456"})
    async with serve(ROUTES, credential={"username": "ann", "password": "123456"}) as client:
        assert await client.data("api_op") == {"id": 91234567, "pin": "***", "said": "is\n***, or%20***"}


async def test_the_header_of_a_roles_credential_is_no_argument(tmp_path, api):
    location = saved(tmp_path, document({"GET /things": operation(parameter("X-Key", "header", required=True))}))
    role = {"sources": {"api": {"credential": {"headers": {"X-Key": KEY}}}}}
    config = {"sources": {"api": {"openapi": location, "base_url": api.url}}, "roles": {"desk": role}}
    async with bridge(config, role="desk") as client:
        await client.data("api_op")

    assert api.seen[0].headers["X-Key"] == KEY
