"""Adds a credential to a request, and strikes it from the reply."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import quote, unquote_plus

from spanway import redaction
from spanway.adapter import Caller, CallError, Credential
from spanway.config.sources import header_secrets
from spanway_adapters.openapi.document.model import Place
from spanway_adapters.openapi.http.messages import Outgoing, Reply
from spanway_adapters.openapi.http.tokens import Tokens

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True, repr=False)
class Login:
    """What a credential puts into a request."""

    headers: Pairs = ()
    query: tuple[str, str] | None = None
    secrets: tuple[str, ...] = ()
    """In every spelling, longest first."""
    token: str = ""
    """Set when it came from an OAuth server, which can be asked for another."""

    def sign(self, outgoing: Outgoing) -> Outgoing:
        """The credential replaces whatever is in its place, and joins other cookies."""
        url, headers = outgoing.url, outgoing.headers
        if self.query:
            name, value = self.query
            base, _, query = url.partition("?")
            kept = without(query, {name})
            url = f"{base}?{kept}{'&' if kept else ''}{quote(name, safe='')}={quote(value, safe='')}"
        for name, value in self.headers:
            lowered = name.lower()
            if lowered == "cookie":
                value = _with_cookies(value, [text for key, text in headers if key.lower() == lowered])
            headers = (*(pair for pair in headers if pair[0].lower() != lowered), (name, value))
        return Outgoing(outgoing.method, url, headers, outgoing.body)

    def strike(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, redaction.HIDDEN)
        return text

    def strike_reply(self, reply: Reply) -> Reply:
        body, headers = reply.body, reply.headers
        values = "\n".join(headers.values()) if self.secrets else ""
        for secret in self.secrets:
            body = body.replace(secret.encode(), redaction.HIDDEN.encode())
        if any(secret in values for secret in self.secrets):
            headers = {name: self.strike(value) for name, value in headers.items()}
        if body == reply.body and headers is reply.headers:
            return reply
        return replace(reply, body=body, headers=headers, struck=body != reply.body)


ANONYMOUS = Login()


def without(query: str, names: Iterable[str]) -> str:
    unwanted = set(names)
    return "&".join(pair for pair in query.split("&") if pair and unquote_plus(pair.partition("=")[0]) not in unwanted)


def _with_cookies(own: str, others: list[str]) -> str:
    names = {cookie.partition("=")[0].strip() for cookie in own.split(";")}
    kept = [cookie for text in others for cookie in text.split("; ") if cookie.partition("=")[0] not in names]
    return "; ".join([*kept, own])


class Logins:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._fixed: dict[tuple[Credential, Place | None], Login] = {}

    async def get(
        self, credential: Credential | None, key_place: Place | None, caller: Caller | None, refused: str = ""
    ) -> Login:
        if credential is None:
            return ANONYMOUS
        if issuer := credential.oauth2 or credential.token_exchange:
            token = await self._tokens.get(issuer, caller, refused)
            return _issued(token)
        if (login := self._fixed.get((credential, key_place))) is None:
            login = self._fixed[credential, key_place] = fixed_login(credential, key_place)
        return login


def fixed_login(credential: Credential, key_place: Place | None) -> Login:
    """For any credential that needs no OAuth server."""
    if credential.username is not None:
        password = credential.password.get_secret_value() if credential.password else ""
        encoded = base64.b64encode(f"{credential.username}:{password}".encode()).decode()
        # With no password, the username is the key.
        return Login((("Authorization", f"Basic {encoded}"),), secrets=_spelt(encoded, password or credential.username))
    if credential.headers is not None:
        headers = tuple((name, value.get_secret_value().strip()) for name, value in credential.headers.items())
        return Login(headers, secrets=_spelt(*(secret for pair in headers for secret in header_secrets(*pair))))
    secret = credential.api_key or credential.bearer
    key = secret.get_secret_value().strip() if secret else ""
    if not key or not key.isprintable():
        raise CallError("unavailable", "The credential is empty or holds a line break.", "Check its value.")
    if credential.api_key is None or key_place is None:
        return _bearer(key)
    secrets = _spelt(key, *key.split(None, 1)[1:])
    if key_place.location == "query":
        return Login(query=(key_place.name, key), secrets=secrets)
    header = ("Cookie", f"{key_place.name}={key}") if key_place.location == "cookie" else (key_place.name, key)
    return Login((header,), secrets=secrets)


@lru_cache(maxsize=1024)
def _issued(token: str) -> Login:
    return replace(_bearer(token), token=token)


def _bearer(token: str) -> Login:
    token = token.removeprefix("Bearer ")
    return Login((("Authorization", f"Bearer {token}"),), secrets=_spelt(token))


def _spelt(*secrets: str) -> tuple[str, ...]:
    spellings = {
        each for secret in secrets if len(secret) >= redaction.SHORTEST for each in redaction.spellings(secret)
    }
    return tuple(sorted(spellings, key=len, reverse=True))
