"""Tries everything that a config names, changes nothing in any source, and says what an operator should know."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from spanway import exactjson
from spanway.adapter import Caller, Credential, Finding, Grant
from spanway.catalog.view import MOST_DIRECT_BYTES, MOST_DIRECT_TOOLS, View
from spanway.config.loading import Loaded
from spanway.deployment import Deployment
from spanway.errors import SpanwayError
from spanway.onboarding.personal import unmasked
from spanway.policy.access import Access
from spanway.protocol.auth import Refusal
from spanway.protocol.auth.issuer import Issuer
from spanway.sources import Attempt

_MOST_NAMED = 8


@dataclass(frozen=True)
class Remark:
    source: str | None
    """None for what concerns the whole deployment."""
    kind: str
    subject: str
    message: str


async def check_up(loaded: Loaded, tell: Callable[[str], None]) -> list[Remark]:
    """`tell` hears what is being looked at. A mistake in the config itself raises ConfigError."""
    found: list[tuple[str | None, Finding]] = []
    async with Deployment(loaded).opened() as deployment:
        if loaded.config.http.tls:
            from spanway.protocol.http.listener import tls_context  # It brings the SDK, which is slow to import.

            tls_context(deployment)
            found.append((None, Finding("ok", "http.tls", "The certificate and its key load.")))
        catalog = deployment.catalog
        views = [catalog.view(Caller("check", role)) for role in loaded.config.roles or ()] or [catalog.whole()]
        for name, attempt in deployment.sources.attempts.items():
            tell(f"Checking {name}")
            found += [(name, finding) async for finding in _of_source(loaded, attempt, views)]
        found += [(None, finding) for finding in catalog.findings()]
        found += [(None, finding) for view in views for finding in _of_list(view)]
        found += [(None, finding) async for finding in _of_services(deployment)]
    return list(dict.fromkeys(Remark(source, one.kind, one.subject, one.message) for source, one in found))


async def _of_source(loaded: Loaded, attempt: Attempt, views: Sequence[View]) -> AsyncIterator[Finding]:
    adapter, inventory, source = attempt.adapter, attempt.inventory, attempt.adapter.source
    if inventory is None:
        yield Finding("failed", "connection", str(attempt.trouble))
        return
    writes = sum(operation.writes for operation in inventory.operations)
    reads = len(inventory.operations) - writes
    yield Finding("ok", "source", f"{inventory.title}: {reads:,} operations read and {writes:,} write.")
    inspected = await _tried("inspection", adapter.inspect(), None)
    for finding in (*inventory.findings, *inspected):
        place = loaded.origin.place(("sources", source.name, *finding.at)) if finding.at else ""
        yield replace(finding, message=place + finding.message)
    for finding in attempt.findings:
        yield finding

    roles = {view.role: view.offers[source.name].access for view in views if source.name in view.offers}
    if not roles:
        yield Finding("warning", "roles", "No role names this source, so nobody can use it.")
    for label, grant, credential in _logins({None: Access.of(source.settings)} | roles):
        for finding in await _tried("credential", adapter.check(grant, credential), grant.limits.timeout):
            yield replace(finding, subject=f"{finding.subject} ({label})" if label else finding.subject)

    maskable = await adapter.maskable()
    for key in maskable:
        exposed = {name: None for access in roles.values() for name in unmasked(key, maskable[key], access.grant)}
        if exposed:
            fix = f"List them in mask.{key}{', which `spanway init` does' if loaded.origin.lone else ''}."
            yield Finding("warning", "masks", f"These look personal and have no mask: {_some(list(exposed))}. {fix}")


def _logins(accesses: Mapping[str | None, Access]) -> Iterator[tuple[str, Grant, Credential | None]]:
    """Each credential once, with the widest policy that it serves. The source's own come first."""
    seen: set[Credential | None] = set()
    for role, access in accesses.items():
        separate = access.write_credential != access.credential
        logins = [("", replace(access.grant, writes="deny") if separate else access.grant, access.credential)]
        logins += [("write_credential", access.grant, access.write_credential)] if separate else []
        for key, grant, credential in logins:
            if credential not in seen:
                seen.add(credential)
                yield ", ".join(filter(None, [role and f"role {role}", key])), grant, credential


def _of_list(view: View) -> Iterator[Finding]:
    subject = "tools" if view.role is None else f"tools (role {view.role})"
    if not view.tools:
        if view.offers:
            yield Finding("warning", subject, "No tool is on offer. `spanway tools` says why.")
        return
    count, size = len(view.listed), len(exactjson.encode([tool.listing for tool in view.listed]))
    summary = f"Clients list {count:,} tools in {size / 1000:,.1f} KB"
    if count > MOST_DIRECT_TOOLS or size > MOST_DIRECT_BYTES:
        fix = "Pin fewer, or name fewer queries." if view.searches else "Use mode auto, or include fewer."
        limit = f"Some stop at {MOST_DIRECT_TOOLS} tools, and a long list crowds a model's context."
        yield Finding("warning", subject, f"{summary}. {limit} {fix}")
    else:
        yield Finding("ok", subject, f"{summary}{f', and search finds all {len(view.tools):,}' * view.searches}.")


async def _of_services(deployment: Deployment) -> AsyncIterator[Finding]:
    config, audit = deployment.config, deployment.ledger.audit
    try:
        await audit.check()
    except SpanwayError as error:
        yield Finding("failed", "audit", str(error))
    else:
        yield Finding("ok", "audit", f"Records go to {audit.location}." if audit.location else "It is turned off.")
    if config.state:
        if await deployment.state.ready():
            yield Finding("ok", "state", "Redis answers.")
        else:
            yield Finding("failed", "state", "Redis does not answer. Check the URL in state, and that it is running.")
    if config.auth and (jwt := config.auth.jwt):
        try:
            keys = await Issuer(jwt).keys(None)
        except Refusal:
            keys = []
        if keys:
            yield Finding("ok", "auth", f"{jwt.issuer} publishes its signing keys.")
        else:
            yield Finding("failed", "auth", f"No signing key came from {jwt.issuer}. Check issuer and jwks_url.")


async def _tried(subject: str, work: Awaitable[Sequence[Finding]], seconds: float | None) -> Sequence[Finding]:
    """One failure must not hide the other findings."""
    try:
        return await asyncio.wait_for(work, seconds)
    except SpanwayError as error:
        return [Finding("failed", subject, str(error))]
    except TimeoutError:
        return [Finding("failed", subject, f"There was no answer within {seconds} seconds.")]


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
