"""An issuer's signing keys: found by discovery, kept for a while, and fetched again when they rotate."""

import asyncio
import json
import logging
import math
from collections.abc import Iterator
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import httpx

from spanway.config.auth import JwtSettings, require_secure
from spanway.protocol.auth.refusal import Refusal

log = logging.getLogger(__name__)

FRESH_FOR = 300.0
USABLE_FOR = 3600.0
"""How long keys serve while the issuer is down."""
REFETCH_EVERY = 5.0
"""Anyone can send a token that names an unknown key, so those cause one fetch in this many seconds at most."""
_PATIENCE = 5.0
_LARGEST = 1_000_000

Jwk = dict[str, Any]


class Issuer:
    def __init__(self, settings: JwtSettings) -> None:
        self._settings = settings
        self._keys: list[Jwk] = []
        self._fetched_at = -math.inf
        self._quiet_until = -math.inf
        self._fetching: asyncio.Task[None] | None = None
        self._down = False

    async def keys(self, key_id: str | None) -> list[Jwk]:
        """The keys that may have signed a token with that `kid`. Raises Refusal if that cannot be known."""
        if not self._matching(key_id):
            if fetching := self._refresh():
                await asyncio.shield(fetching)
        elif monotonic() - self._fetched_at > FRESH_FOR:
            self._refresh()
        keys = self._matching(key_id)
        if not keys and self._down:
            raise Refusal("temporarily_unavailable", "The issuer's signing keys cannot be fetched just now.")
        return keys

    def _matching(self, key_id: str | None) -> list[Jwk]:
        if monotonic() - self._fetched_at > USABLE_FOR:
            return []
        return [key for key in self._keys if key_id is None or key.get("kid") == key_id]

    def _refresh(self) -> asyncio.Task[None] | None:
        """The fetch that is under way, which all who need it share."""
        if self._fetching is None and monotonic() >= self._quiet_until:
            self._fetching = asyncio.create_task(self._fetch())
        return self._fetching

    async def _fetch(self) -> None:
        again = bool(self._keys)
        try:
            async with asyncio.timeout(_PATIENCE), httpx.AsyncClient() as client:
                document = await _get(client, self._settings.jwks_url or await self._discover(client))
            self._keys = _signing_keys(document)
            self._fetched_at, self._down = monotonic(), False
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, RecursionError) as error:
            self._down = True
            log.error("Cannot fetch the signing keys of %s: %s", self._settings.issuer, str(error) or "no answer")
        finally:
            self._fetching = None
            if again or not self._keys:
                self._quiet_until = monotonic() + REFETCH_EVERY

    async def _discover(self, client: httpx.AsyncClient) -> str:
        for url in _discovery_urls(self._settings.issuer):
            try:
                document = await _get(client, url)
            except ValueError:
                continue
            if document.get("issuer") != self._settings.issuer:
                raise ValueError(f"it calls itself {document.get('issuer')!r}. Set auth.jwt.issuer to exactly that.")
            if isinstance(jwks_url := document.get("jwks_uri"), str):
                return require_secure(jwks_url)
        raise ValueError("it has no discovery document that names them. Set auth.jwt.jwks_url.")


def _discovery_urls(issuer: str) -> Iterator[str]:
    """Where OpenID Connect puts the document, then where RFC 8414 does."""
    parts = urlsplit(issuer)
    origin, path = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
    yield f"{origin}{path}/.well-known/openid-configuration"
    yield f"{origin}/.well-known/oauth-authorization-server{path}"
    if path:
        yield f"{origin}/.well-known/openid-configuration{path}"


async def _get(client: httpx.AsyncClient, url: str) -> dict[str, Any]:
    body = bytearray()
    async with client.stream("GET", url, headers={"Accept-Encoding": "identity"}) as response:
        if response.status_code != 200:
            raise ValueError(f"{url} answered {response.status_code}.")
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _LARGEST:
                raise ValueError(f"{url} sent more than {_LARGEST} bytes.")
    if not isinstance(document := json.loads(body), dict):
        raise ValueError(f"{url} is not a JSON object.")
    return document


def _signing_keys(document: dict[str, Any]) -> list[Jwk]:
    if not isinstance(keys := document.get("keys"), list):
        raise ValueError("the reply is not a JSON Web Key Set.")
    return [key for key in keys if isinstance(key, dict) and key.get("use", "sig") == "sig"]
