"""Fetches a document, without the credential unless its server asks for one."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from spanway.adapter import CallError, ConfigError
from spanway_adapters.openapi import urls
from spanway_adapters.openapi.document.model import Place
from spanway_adapters.openapi.document.syntax import LARGEST, too_large
from spanway_adapters.openapi.http.client import MOST_REDIRECTS, REDIRECTS
from spanway_adapters.openapi.http.credentials import ANONYMOUS, Login, Logins
from spanway_adapters.openapi.http.messages import BrokenError, Outgoing, Reply
from spanway_adapters.openapi.http.network import Network
from spanway_adapters.openapi.http.reading import Allowance
from spanway_adapters.openapi.settings import OpenApiSettings

_ACCEPT = (("Accept", "application/json, application/yaml, */*;q=0.5"),)
_USUAL_KEY_PLACE = Place("header", "X-API-Key")
"""The document that would say where a key goes is the one being fetched."""


@dataclass(frozen=True, slots=True)
class Fetcher:
    settings: OpenApiSettings
    network: Network
    logins: Logins

    async def fetch(self, url: str, origins: Collection[str] | None) -> tuple[str, bytes]:
        """The final URL and its content. `origins` are those that a redirect may lead to, or None for any."""
        name, seconds = urls.shown(url), max(self.settings.limits.timeout, 10)
        try:
            async with asyncio.timeout(seconds):
                final, reply = await self._get(url, origins, ANONYMOUS)
                if _wants_login(url, final, reply) and (login := await self._login(url)):
                    final, reply = await self._get(url, origins, login)
                    reply = login.strike_reply(reply)
        except BrokenError as error:
            raise CallError("unavailable", f"{name} could not be fetched: {error}.", error.hint) from None
        except TimeoutError:
            raise CallError("unavailable", f"{name} was not fetched within {seconds:g} s.") from None
        if reply.too_large:
            raise too_large(name)
        if reply.status >= 300:
            raise self._refusal(url, reply.status)
        return final, reply.body

    async def _get(self, url: str, origins: Collection[str] | None, login: Login) -> tuple[str, Reply]:
        at_home = True
        for _ in range(MOST_REDIRECTS + 1):
            at_home = at_home and self._may_log_in(url)
            outgoing = Outgoing("GET", url, _ACCEPT)
            outgoing = login.sign(outgoing) if at_home else outgoing
            reply = await self.network.send(urls.origin(url), outgoing, Allowance(LARGEST), as_self=at_home)
            target = urls.join(url, reply.headers.get("location", "")).partition("#")[0]
            allowed = urls.origin(target) and (origins is None or urls.origin(target) in origins)
            if reply.status not in REDIRECTS or not allowed:
                break
            url = target
        return url, reply

    def _may_log_in(self, url: str) -> bool:
        """The credential is for the API, so a document that is kept elsewhere does not get it."""
        return urls.stays_home(urls.origin(self.settings.base_url or self.settings.openapi), url)

    async def _login(self, url: str) -> Login | None:
        credential = self.settings.credential
        if credential is None or credential.token_exchange or not self._may_log_in(url):
            return None
        return await self.logins.get(credential, (_USUAL_KEY_PLACE,), None)

    def _refusal(self, url: str, status: int) -> CallError | ConfigError:
        message = f"{urls.shown(url)} answered {status}."
        if status >= 500 or status in (408, 429):
            return CallError("unavailable", message, "Its server may be starting, or overloaded.")
        if status in REDIRECTS:
            return ConfigError(message, "It redirects too often, or to an origin that is not in follow_origins.")
        if status not in (401, 403):
            return ConfigError(message, "Check the document's URL.")
        if self.settings.credential is None:
            hint = "It wants a login: set the source's credential, or pass --header."
        elif not self._may_log_in(url):
            hint = "The credential goes only to the origin of base_url. Save the document to a file."
        else:
            hint = "It refused the credential. If that belongs in a header of its own, give it as headers."
        return CallError("unavailable", message, hint)


def _wants_login(asked: str, final: str, reply: Reply) -> bool:
    """Servers also hide a document behind a 404, or send a stranger to a login page."""
    sent_to_a_page = final != asked and "html" in reply.headers.get("content-type", "")
    return reply.status in (401, 403, 404, *REDIRECTS) or sent_to_a_page
