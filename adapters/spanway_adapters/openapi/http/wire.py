"""One request and its reply. The only module that imports the HTTP libraries, which take long to load.

Requests go straight to the transport: an httpx client would add cookies and redirects, and twice the cost.
"""

import os
import re
import ssl
from collections.abc import ItemsView
from functools import lru_cache
from importlib.metadata import version
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
import httpx
from aiohttp.http import HttpProcessingError
from httpx_aiohttp import AiohttpTransport

from spanway import redaction
from spanway_adapters.openapi.http import reading
from spanway_adapters.openapi.http.messages import BrokenError, Outgoing, Reply

_CONNECTIONS = 256
_LONGEST_HEADER = 65_536
_ALWAYS = (("User-Agent", f"Spanway/{version('spanway')}"), ("Accept-Encoding", "gzip, deflate"))
_ENCODED = re.compile(r"(\w+://[^/?#]+)(/[\w%/:@!$&'()*+,;=.~-]*)(?:\?([\w%/:@!$&'()*+,;=.~?\[\]-]*))?", re.ASCII)

_parsed = lru_cache(maxsize=256)(httpx.URL)


def open_transport(context: ssl.SSLContext, proxy: str | None) -> httpx.AsyncBaseTransport:
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=context, limit=_CONNECTIONS, keepalive_timeout=4),
        cookie_jar=aiohttp.DummyCookieJar(),
        max_field_size=_LONGEST_HEADER,
        max_line_size=_LONGEST_HEADER,
    )
    # aiohttp would repeat a GET, PUT or DELETE whose connection drops, though it may have been carried out.
    session._retry_connection = False
    return AiohttpTransport(verify=context, client=session, proxy=httpx.Proxy(proxy) if proxy else None)


def proxy_for(origin: str) -> str | None:
    """As HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY have it."""
    scheme, _, host = origin.partition("://")
    proxies = getproxies_environment()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(host, proxies):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    try:
        url = httpx.URL(proxy)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https"):
        hint = "Set the proxy variable to an http:// or https:// URL, or add the host to NO_PROXY."
        raise BrokenError("the proxy in the environment is not an HTTP proxy", hint, sent=False, lasting=True)
    redaction.remember(url.password)
    return proxy


class Wire:
    """The connections to one origin."""

    def __init__(self, origin: str, context: ssl.SSLContext) -> None:
        self._transport = open_transport(context, proxy_for(origin))

    async def send(self, outgoing: Outgoing, allowance: reading.Allowance) -> Reply:
        """Raises BrokenError unless a complete reply comes. Cancelling it closes the connection."""
        try:
            response = await self._transport.handle_async_request(_request(outgoing))
            assert isinstance(response.stream, httpx.AsyncByteStream)
            try:
                return await reading.read(response.status_code, _headers(response), response.stream, allowance)
            finally:
                await response.stream.aclose()
        except (httpx.InvalidURL, UnicodeError):
            raise BrokenError("its URL is not valid", sent=False, lasting=True) from None
        except (httpx.TransportError, aiohttp.ClientError, HttpProcessingError, OSError) as error:
            raise _broken(error.__cause__ if isinstance(error.__cause__, aiohttp.ClientError) else error) from None

    async def aclose(self) -> None:
        await self._transport.aclose()


class _AsWritten(httpx.Headers):
    """httpx would hand the transport its names in lower case, which not every server takes."""

    def __init__(self, pairs: dict[str, str]) -> None:
        super().__init__(pairs, "utf-8")
        self._pairs = pairs

    def items(self) -> ItemsView[str, str]:
        return self._pairs.items()


def _request(outgoing: Outgoing) -> httpx.Request:
    """Given a stream, httpx adds no headers. Host and Content-Length are the transport's to add."""
    given = {name.lower() for name, _ in outgoing.headers}
    request = httpx.Request(outgoing.method, _url(outgoing.url), stream=httpx.ByteStream(outgoing.body or b""))
    request.headers = _AsWritten(dict([*outgoing.headers, *(pair for pair in _ALWAYS if pair[0].lower() not in given)]))
    request.read()
    return request


def _url(text: str) -> httpx.URL:
    """Parsing takes a fifth of a call's time, so a target that is already encoded joins its parsed origin as it is."""
    if not (encoded := _ENCODED.fullmatch(text)):
        return httpx.URL(text)
    url = httpx.URL(_parsed(encoded[1]))
    url._uri_reference = url._uri_reference._replace(path=encoded[2], query=encoded[3])
    return url


def _headers(response: httpx.Response) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in response.headers.raw:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode(errors="replace")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _broken(error: BaseException) -> BrokenError:
    """Words of our own, since those of the libraries may quote a URL with its key."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        why = getattr(error.certificate_error, "verify_message", "it could not be verified").rstrip(".")
        hint = "If it comes from a private authority, name that in tls.ca."
        return BrokenError(f"its certificate is not trusted ({why})", hint, sent=False, lasting=True)
    if isinstance(error, aiohttp.ClientSSLError):
        hint = "Check that it speaks https, and whether it wants a client certificate in tls.cert."
        return BrokenError("the TLS handshake failed", hint, sent=False, lasting=True)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return BrokenError(f"the proxy answered {error.status}", "Check the proxy variables.", sent=False)
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return BrokenError("the proxy does not answer", "Check the proxy variables.", sent=False)
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return BrokenError("its name is not found", sent=False)
    if isinstance(error, aiohttp.ClientConnectorError):
        return BrokenError(os.strerror(error.errno).lower() if error.errno else "no connection was made", sent=False)
    if isinstance(error, aiohttp.ClientResponseError | HttpProcessingError):
        return BrokenError("its reply is not valid HTTP", lasting=True)
    if "CERTIFICATE_REQUIRED" in str(error):
        return BrokenError("it wants a client certificate", "Name one in tls.cert.", sent=False, lasting=True)
    return BrokenError("the connection was lost before the reply was complete")
