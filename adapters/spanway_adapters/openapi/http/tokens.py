"""Access tokens from an OAuth server: fetched once for concurrent calls, and kept until they are about to expire."""

import asyncio
import base64
import contextlib
import hashlib
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote_plus, urlencode

from spanway import exactjson, redaction
from spanway.adapter import Caller, CallError
from spanway.config.sources import OAuth2, TokenExchange
from spanway.echoes import HIDDEN
from spanway_adapters.openapi import media, urls
from spanway_adapters.openapi.http.messages import BrokenError, Outgoing, Reply
from spanway_adapters.openapi.http.network import Network
from spanway_adapters.openapi.http.reading import Allowance
from spanway_adapters.openapi.prose import brief

Issuer = OAuth2 | TokenExchange

_MOST_KEPT = 10_000
_PATIENCE = 30
_EARLY = 30
"""Seconds before its end at which a token is renewed."""
_UNSTATED_LIFE = {OAuth2: 3600, TokenExchange: 300}
_ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"


@dataclass(frozen=True, slots=True)
class _Token:
    value: str = field(repr=False)
    good_until: float


class Tokens:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._kept: dict[tuple[Issuer, bytes], asyncio.Task[_Token]] = {}
        self._rotated: dict[Issuer, str] = {}
        self._in_form: set[Issuer] = set()

    async def get(self, issuer: Issuer, caller: Caller | None, refused: str = "") -> str:
        """`refused` is a token that the API has just turned down. Only the first call to report it renews it."""
        subject = _subject(caller) if isinstance(issuer, TokenExchange) else ""
        key = issuer, hashlib.sha256(subject.encode()).digest()
        task = self._kept.pop(key, None)
        if task is None or (task.done() and not _usable(task, refused)):
            task = asyncio.create_task(self._fetch(issuer, subject))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._kept[key] = task
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        # Other calls may wait for it too, and a rotated refresh token must not be lost to a cancellation.
        return (await asyncio.shield(task)).value

    async def aclose(self) -> None:
        for task in self._kept.values():
            task.cancel()
        await asyncio.gather(*self._kept.values(), return_exceptions=True)

    async def _fetch(self, issuer: Issuer, subject: str) -> _Token:
        started, form = asyncio.get_running_loop().time(), self._grant(issuer, subject)
        reply = await self._post(issuer, form, in_form=issuer in self._in_form)
        wrong_place = _answer(reply).get("error") not in ("invalid_grant", "invalid_scope", "invalid_target")
        if reply.status in (400, 401) and wrong_place and issuer.client_secret and issuer not in self._in_form:
            # Every server should take the client's secret as a header, but some only look in the form.
            second = await self._post(issuer, form, in_form=True)
            if second.status == 200:
                self._in_form.add(issuer)
                reply = second
        answer = _answer(reply)
        token = answer.get("access_token")
        if reply.status != 200 or not isinstance(token, str) or not (token.isascii() and token.isprintable() and token):
            raise _refusal(issuer, reply.status, answer, subject)
        if token == subject:
            raise CallError("denied", "The token exchange returned the caller's own token, which is never passed on.")
        redaction.remember(token, lasting=False)
        if "refresh_token" in form and isinstance(rotated := answer.get("refresh_token"), str) and rotated:
            redaction.remember(rotated, lasting=False)
            self._rotated[issuer] = rotated
        life = _life(answer, _UNSTATED_LIFE[type(issuer)])
        return _Token(token, started + life - min(_EARLY, life / 2))

    def _grant(self, issuer: Issuer, subject: str) -> dict[str, str | None]:
        form: dict[str, str | None] = {"scope": " ".join(issuer.scopes)}
        if isinstance(issuer, TokenExchange):
            return form | {
                "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
                "subject_token": subject,
                "subject_token_type": _ACCESS_TOKEN,
                "requested_token_type": _ACCESS_TOKEN,
                "audience": issuer.audience,
                "resource": issuer.resource,
            }
        if issuer.refresh_token is None:
            return form | {"grant_type": "client_credentials"}
        current = self._rotated.get(issuer) or issuer.refresh_token.get_secret_value()
        return form | {"grant_type": "refresh_token", "refresh_token": current}

    async def _post(self, issuer: Issuer, form: dict[str, str | None], *, in_form: bool) -> Reply:
        headers = [("Content-Type", media.FORM), ("Accept", media.JSON)]
        secret = issuer.client_secret.get_secret_value() if issuer.client_secret else None
        if in_form or not secret:
            form = form | {"client_id": issuer.client_id, "client_secret": secret}
        else:
            login = base64.b64encode(f"{quote_plus(issuer.client_id)}:{quote_plus(secret)}".encode()).decode()
            redaction.remember(login)
            headers.append(("Authorization", f"Basic {login}"))
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        origin = urls.origin(issuer.token_url)
        try:
            async with asyncio.timeout(_PATIENCE):
                outgoing = Outgoing("POST", issuer.token_url, tuple(headers), body)
                return await self._network.send(origin, outgoing, Allowance(1_000_000))
        except (BrokenError, TimeoutError) as error:
            message = f"The token endpoint at {origin} gave no answer: {str(error) or 'it took too long'}."
            raise CallError("unavailable", message, getattr(error, "hint", "") or "Try again later.") from None


def _subject(caller: Caller | None) -> str:
    if caller is None or not caller.token:
        message = "This source acts for each user, and the caller has no OAuth token to exchange."
        raise CallError("denied", message, "Connect over HTTP with a token from the issuer in auth.jwt.")
    return caller.token


def _usable(task: asyncio.Task[_Token], refused: str) -> bool:
    if task.cancelled() or task.exception():
        return False
    return task.result().value != refused and task.get_loop().time() < task.result().good_until


def _answer(reply: Reply) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(answer := exactjson.loads(reply.body), dict):
            return answer
    return {}


def _life(answer: dict[str, Any], otherwise: float) -> float:
    try:
        return life if (life := float(answer["expires_in"])) >= 0 else otherwise
    except (KeyError, TypeError, ValueError, OverflowError):
        return otherwise


def _refusal(issuer: Issuer, status: int, answer: dict[str, Any], subject: str) -> CallError:
    said = ": ".join(str(answer[key]) for key in ("error", "error_description") if key in answer)
    said = brief(redaction.scrub(said.replace(subject, HIDDEN) if subject else said), 200)
    message = f"The token endpoint at {urls.origin(issuer.token_url)} gave no token: {status} {said}".rstrip(" .") + "."
    if status >= 500 or status == 429:
        return CallError("unavailable", message, "Try again later.")
    if isinstance(issuer, TokenExchange) and answer.get("error") != "invalid_client":
        return CallError("denied", message, "The caller's token must be one that this client may exchange.")
    return CallError("unavailable", message, "The operator should check the credential's client, secret and scopes.")
