"""Adds a credential to a request, and strikes it from the reply."""

import base64
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, AnyStr
from urllib.parse import quote, unquote_plus

from spanway import exactjson, redaction
from spanway.adapter import Caller, CallError, Credential
from spanway.config.sources import header_secrets
from spanway.echoes import Echo, echoes_of
from spanway_adapters.openapi.document.model import Place
from spanway_adapters.openapi.http.messages import Outgoing, Reply
from spanway_adapters.openapi.http.tokens import Tokens

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True, repr=False)
class Login:
    """What a credential puts into a request."""

    headers: Pairs = ()
    query: Pairs = ()
    secrets: tuple[Echo, ...] = ()
    token: str = ""
    """Set when it came from an OAuth server, which can be asked for another."""

    def sign(self, outgoing: Outgoing) -> Outgoing:
        """The credential replaces whatever is in its place, and joins other cookies."""
        url, headers = outgoing.url, outgoing.headers
        if self.query:
            base, _, query = url.partition("?")
            own = (f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in self.query)
            url = f"{base}?{'&'.join(filter(None, [without(query, dict(self.query)), *own]))}"
        for name, value in self.headers:
            lowered = name.lower()
            if lowered == "cookie":
                value = _with_cookies(value, [text for key, text in headers if key.lower() == lowered])
            headers = (*(pair for pair in headers if pair[0].lower() != lowered), (name, value))
        return Outgoing(outgoing.method, url, headers, outgoing.body)

    def strike(self, data: AnyStr) -> AnyStr:
        for secret in self.secrets:
            data = secret.strike(data)
        return data

    def strike_reply(self, reply: Reply) -> Reply:
        body, values = self.strike(reply.body), "\n".join(reply.headers.values())
        if body == reply.body and self.strike(values) == values:
            return reply
        if body != reply.body:
            with suppress(ValueError, RecursionError):
                body = exactjson.encode(self._strike_value(exactjson.loads(reply.body)))
        headers = {name: self.strike(value) for name, value in reply.headers.items()}
        return replace(reply, body=body, headers=headers, struck=body != reply.body)

    def _strike_value(self, value: Any) -> Any:
        """JSON stays valid even where a secret is one of its numbers."""
        if isinstance(value, list):
            return [self._strike_value(item) for item in value]
        if isinstance(value, dict):
            return {self.strike(key): self._strike_value(item) for key, item in value.items()}
        text = value if isinstance(value, str) else exactjson.dumps(value)
        return value if (struck := self.strike(text)) == text else struck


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
        self._fixed: dict[tuple[Credential, tuple[Place, ...]], Login] = {}

    async def get(
        self, credential: Credential | None, key_places: tuple[Place, ...], caller: Caller | None, refused: str = ""
    ) -> Login:
        if credential is None:
            return ANONYMOUS
        if issuer := credential.oauth2 or credential.token_exchange:
            token = await self._tokens.get(issuer, caller, refused)
            return _issued(token)
        if (login := self._fixed.get((credential, key_places))) is None:
            login = self._fixed[credential, key_places] = fixed_login(credential, key_places)
        return login


def fixed_login(credential: Credential, key_places: tuple[Place, ...]) -> Login:
    """For any credential that needs no OAuth server."""
    if credential.username is not None:
        password = credential.password.get_secret_value() if credential.password else ""
        encoded = base64.b64encode(f"{credential.username}:{password}".encode()).decode()
        # With no password, the username is the key.
        return Login(
            (("Authorization", f"Basic {encoded}"),), secrets=echoes_of(encoded, password or credential.username)
        )
    if credential.headers is not None:
        headers = tuple((name, value.get_secret_value().strip()) for name, value in credential.headers.items())
        return Login(headers, secrets=echoes_of(*(secret for pair in headers for secret in header_secrets(*pair))))
    secret = credential.api_key or credential.bearer
    key = secret.get_secret_value().strip() if secret else ""
    if not key or not key.isprintable():
        raise CallError("unavailable", "The credential is empty or holds a line break.", "Check its value.")
    if credential.api_key is None or not key_places:
        return _bearer(key)
    keys = several_keys(key, key_places) or {key_places[0]: key}
    headers = tuple(
        ("Cookie", f"{place.name}={value}") if place.location == "cookie" else (place.name, value)
        for place, value in keys.items()
        if place.location != "query"
    )
    query = tuple((place.name, value) for place, value in keys.items() if place.location == "query")
    return Login(headers, query, echoes_of(*(part for value in keys.values() for part in {value, value.split()[-1]})))


def several_keys(key: str, key_places: Sequence[Place]) -> dict[Place, str]:
    """An API that wants two keys at once gets them from `app_id=1&app_key=2`. Empty for a plain key."""
    by_name = {place.name: place for place in reversed(key_places)}
    pairs = [pair.partition("=") for pair in key.split("&")]
    if len(pairs) < 2 or not all(name in by_name and value.strip() for name, _, value in pairs):
        return {}
    for _, _, value in pairs:
        redaction.remember(value)
    return {by_name[name]: value for name, _, value in pairs}


@lru_cache(maxsize=1024)
def _issued(token: str) -> Login:
    return replace(_bearer(token), token=token)


def _bearer(token: str) -> Login:
    token = token.removeprefix("Bearer ")
    return Login((("Authorization", f"Bearer {token}"),), secrets=echoes_of(token))
