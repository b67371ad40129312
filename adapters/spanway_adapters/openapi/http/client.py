"""Sees a request through: its login, redirects and retries."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from spanway.adapter import CallError, Context
from spanway_adapters.openapi import urls
from spanway_adapters.openapi.document.model import Place
from spanway_adapters.openapi.http import retrying
from spanway_adapters.openapi.http.credentials import Login, Logins
from spanway_adapters.openapi.http.messages import BrokenError, Outgoing, Reply
from spanway_adapters.openapi.http.network import Network
from spanway_adapters.openapi.http.reading import Allowance
from spanway_adapters.openapi.request.plan import Request

LATER = "Try again later."
MOST_REDIRECTS = 5
REDIRECTS = {301, 302, 303, 307, 308}
_TIME_TO_ANSWER = 0.5
"""Seconds kept back from the deadline, so that what is known reaches the caller in place of a timeout."""


@dataclass(frozen=True, slots=True)
class Client:
    network: Network
    logins: Logins
    follow_origins: Collection[str]

    async def call(
        self, request: Request, home: str, key_places: tuple[Place, ...], context: Context
    ) -> tuple[Reply, Login]:
        """The last reply, whatever its status, without the credential. `home` is the origin of the request."""
        login = await self.logins.get(context.credential, key_places, context.caller)
        reply = await self._persist(request, home, login, context)
        if reply.status == 401 and login.token:
            login = await self.logins.get(context.credential, key_places, context.caller, refused=login.token)
            reply = await self._persist(request, home, login, context)
        return login.strike_reply(reply), login

    async def _persist(self, request: Request, home: str, login: Login, context: Context) -> Reply:
        limits, attempt = context.grant.limits, 0
        until = context.deadline - min(_TIME_TO_ANSWER, limits.timeout / 5)
        allowance = Allowance(limits.response_bytes, limits.result_bytes, until, context.progress)
        outgoing = Outgoing(request.method, request.url, (*request.headers, *context.trace.items()), request.body)
        while True:
            attempt += 1
            outcome: Reply | BrokenError
            try:
                outcome = await self._follow(outgoing, home, login, allowance, writes=request.writes)
            except BrokenError as error:
                outcome = error
            pause = retrying.pause(request, outcome, attempt)
            if pause is not None and asyncio.get_running_loop().time() + pause < until:
                await context.progress(f"The API is not ready; trying again in {pause:.1f} s")
                await asyncio.sleep(pause)
            elif isinstance(outcome, BrokenError):
                raise _unavailable(home, outcome, request.writes)
            else:
                return outcome

    async def _follow(
        self, outgoing: Outgoing, home: str, login: Login, allowance: Allowance, *, writes: bool
    ) -> Reply:
        """Once a redirect has left home, the credential is not sent again, even if a later one leads back."""
        origin, at_home = home, True
        for _ in range(MOST_REDIRECTS + 1):
            reply = await self.network.send(
                origin, login.sign(outgoing) if at_home else outgoing, allowance, as_self=at_home
            )
            # After any other redirect of a write, it may have been carried out.
            if reply.status not in REDIRECTS or (writes and reply.status < 307) or "location" not in reply.headers:
                break
            url = urls.join(outgoing.url, reply.headers["location"]).partition("#")[0]
            origin, at_home = urls.origin(url), at_home and urls.stays_home(home, url)
            if not at_home and (writes or origin not in self.follow_origins or login.strike(url) != url):
                break
            outgoing = _redirected(outgoing, url, reply.status, at_home)
        return reply


def _redirected(outgoing: Outgoing, url: str, status: int, at_home: bool) -> Outgoing:
    headers = outgoing.headers
    if not at_home:
        headers = tuple(pair for pair in headers if pair[0].lower() in ("accept", "range", "content-type"))
    if outgoing.method != "HEAD" and (status == 303 or (status < 303 and outgoing.method == "POST")):
        return Outgoing("GET", url, tuple(pair for pair in headers if pair[0] != "Content-Type"))
    return Outgoing(outgoing.method, url, headers, outgoing.body)


def _unavailable(home: str, error: BrokenError, writes: bool) -> CallError:
    if writes and error.sent:
        message = f"The API at {home} gave no answer: {error}. The write may have taken effect."
        return CallError("unavailable", message, "Read the data to find out before you repeat it.", uncertain=True)
    return CallError("unavailable", f"The API at {home} gave no answer: {error}.", error.hint or LATER)
