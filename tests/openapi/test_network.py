"""Retries, cancellation, TLS and proxies, over real sockets."""

import datetime
import ipaddress
import ssl
import subprocess
import sys
import time

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from spanway.adapter import ConfigError
from tests.harness import until
from tests.openapi.backend import Backend, Exchange, document, operation, saved, serving
from tests.servers.programs import free_port

ROUTES = {f"{method} /things": operation(name=method) for method in ("GET", "PUT", "POST")}
FAILURES = {status: (b"", status) for status in (429, 500, 502, 503, 504)} | {"dropped": Exchange.hang_up}
RETRIED = {"GET": {429, 502, 503, 504, "dropped"}, "PUT": {429, 503}, "POST": set()}


@pytest.mark.parametrize("method", RETRIED)
async def test_only_what_is_safe_to_repeat_is_retried(serve, api, method):
    async with serve(ROUTES) as client:
        for name, failure in FAILURES.items():
            api.seen.clear()
            api.answers_in_turn(failure, ({},))
            reply = await client.call(f"api_{method}")

            assert (name, len(api.seen), reply.failed) == (
                name,
                *((2, False) if name in RETRIED[method] else (1, True)),
            )
            if reply.failed:
                assert ("may have taken effect" in reply.error["message"]) == (
                    method != "GET" and name not in (429, 503)
                )


async def test_a_get_that_writes_is_not_repeated(serve, api):
    api.answer = Exchange.hang_up
    async with serve(ROUTES, effects={"GET": "write"}) as client:
        await client.error("api_GET")

    assert len(api.seen) == 1


async def test_retries_end(serve, api):
    api.replies(b"", 503)
    async with serve(ROUTES) as client:
        assert (await client.error("api_GET"))["status"] == 503

    assert len(api.seen) == 3


async def test_retry_after_is_waited_for_inside_the_deadline_and_reported_past_it(serve, api):
    api.answers_in_turn((b"", 429, {"Retry-After": "1"}), (b"", 429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    async with serve(ROUTES) as client:
        started = time.monotonic()
        error = await client.error("api_GET")

    assert time.monotonic() - started >= 1 and len(api.seen) == 2
    assert error["retry_after"] > 86_400


async def test_an_api_that_is_down_is_named_and_its_key_is_not(serve):
    content = document(ROUTES, schemes={"main": {"type": "apiKey", "in": "query", "name": "key"}})
    url = f"http://127.0.0.1:{free_port()}"
    async with serve(content, base_url=url, credential={"api_key": "short"}) as client:
        error = await client.error("api_POST")

    assert (error["code"], error["message"]) == ("unavailable", f"The API at {url} gave no answer: connection refused.")


async def test_a_write_that_timed_out_is_not_sent_again(serve, api):
    async with serve(ROUTES, limits={"timeout": 3}) as client:
        await client.call("api_GET")  # The first call loads the HTTP libraries.
        api.seen.clear()
        api.answer = Exchange.wait_until_dropped
        error = await client.error("api_PUT")
        await until(lambda: api.dropped)

    assert error["code"] == "timeout" and "may have taken effect" in error["message"] + error["hint"]
    assert len(api.seen) == 1


def half_a_reply(exchange):
    exchange.begin(200, {"Content-Length": 100})
    exchange.wait_until_dropped()


@pytest.mark.parametrize("stall", [Exchange.wait_until_dropped, half_a_reply])
async def test_cancelling_a_call_closes_its_connection_and_blocks_no_other(serve, api, stall):
    api.answers_in_turn(stall, ({"ok": True},))
    async with serve(ROUTES) as client:
        async with client.calling("api_GET") as call:
            await until(lambda: api.seen)
            assert await client.data("api_GET") == {"ok": True}
            call.cancel()
            await until(lambda: api.dropped)

        assert await client.data("api_GET") == {"ok": True}


async def test_a_redirected_write_is_repeated_only_when_it_is_asked_for_again(serve, api):
    api.answers_in_turn((b"", 307, {"Location": "/things/"}), (b"", 303, {"Location": "/things/7"}))
    async with serve(ROUTES) as client:
        assert (await client.call("api_POST")).notices == {"status": 303, "location": "/things/7"}

    assert [(seen.method, seen.target) for seen in api.seen] == [("POST", "/things"), ("POST", "/things/")]


async def test_a_circle_of_redirects_ends(serve, api):
    api.replies(b"", 302, {"Location": "/things"})
    async with serve(ROUTES) as client:
        assert (await client.error("api_GET"))["status"] == 302

    assert len(api.seen) == 6


async def test_the_proxy_variables_are_obeyed(serve, api, elsewhere, monkeypatch):
    monkeypatch.setenv("http_proxy", elsewhere.url.replace("//", "//me:proxy-pass@"))
    for exempt in ("localhost", "localhost,127.0.0.1"):
        monkeypatch.setenv("no_proxy", exempt)
        async with serve(ROUTES) as client:
            await client.data("api_GET")

    assert [(seen.target, seen.headers["Proxy-Authorization"]) for seen in (*elsewhere.seen, *api.seen)] == [
        (f"{api.url}/things", "Basic bWU6cHJveHktcGFzcw=="),
        ("/things", None),
    ]


def self_signed(file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={file.stem}"), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).add_extension(
        address, False
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return str(file)


@pytest.fixture
def private(tmp_path):
    """An API under a private authority, which asks for a client certificate."""
    tls = {"ca": self_signed(tmp_path / "server.pem"), "cert": self_signed(tmp_path / "client.pem")}
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls["cert"])
    context.load_cert_chain(tls["ca"])
    context.verify_mode = ssl.CERT_REQUIRED
    with Backend(context) as backend:
        backend.tls = tls
        yield backend


async def test_mutual_tls_under_a_private_authority_serves_the_document_and_the_calls(private):
    private.answers_in_turn((document(ROUTES),), ({"ok": True},))
    async with serving(f"{private.url}/api.json", tls=private.tls) as client:
        assert await client.data("api_GET") == {"ok": True}


async def test_tls_fails_closed(serve, private):
    async with serve(ROUTES, base_url=private.url) as client:
        assert "tls.ca" in (await client.error("api_GET"))["hint"]
    async with serve(ROUTES, base_url=private.url, tls={"ca": private.tls["ca"]}) as client:
        assert (await client.error("api_GET"))["code"] == "unavailable"

    assert not private.seen


async def test_the_client_certificate_does_not_follow_a_redirect(serve, api, private):
    api.replies(b"", 302, {"Location": private.url})
    async with serve(ROUTES, tls=private.tls, follow_origins=[private.url]) as client:
        await client.error("api_GET")

    assert not private.seen


@pytest.mark.parametrize("key", ["ca", "cert"])
async def test_a_tls_file_that_cannot_be_used_is_named(serve, tmp_path, key):
    with pytest.raises(ConfigError, match=r"notes\.pem cannot be used"):
        async with serve(ROUTES, tls={key: saved(tmp_path, "no PEM", "notes.pem")}):
            pass


def test_listing_tools_loads_neither_the_http_libraries_nor_yaml(tmp_path):
    script = f"""if True:
        import asyncio, sys
        from spanway.adapter import Source
        from spanway_adapters.openapi import plugin
        settings = plugin.settings(openapi={saved(tmp_path, document(ROUTES))!r})
        for tool in asyncio.run(plugin.open(Source("api", settings)).discover()).operations:
            tool.input_schema()
        print(*{{"httpx", "aiohttp", "yaml", "sqlalchemy"}} & set(sys.modules))
    """

    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
