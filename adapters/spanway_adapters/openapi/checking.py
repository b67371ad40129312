"""What `spanway check` learns of an API: whether its document is valid, and whether it takes the credential."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from spanway.adapter import Caller, CallError, Context, Credential, Finding, Grant
from spanway_adapters.openapi.document import syntax
from spanway_adapters.openapi.document.references import Document
from spanway_adapters.openapi.http.client import LATER
from spanway_adapters.openapi.operation import ApiOperation
from spanway_adapters.openapi.prose import brief

logger = logging.getLogger(__name__)

_MOST_TRIES = 3
_MOST_FLAWS = 1_000
_SHOWN_FLAWS = 5
_ABOUT_THE_CALLER = {"me", "user", "whoami", "myself", "self", "account", "profile", "current"}


async def try_credential(operations: Sequence[ApiOperation], grant: Grant, credential: Credential | None) -> Finding:
    """Makes a few reads that need no arguments, first those that only someone who is logged in can make."""
    if credential and credential.token_exchange:
        return Finding("skipped", "credential", "A token exchange needs a caller's token, so it was not tried.")
    if operations and not any(operation.origin for operation in operations):
        return Finding("failed", "connection", "The document does not say where the API is. Set base_url.")
    reads = sorted((each for each in operations if each.offered(grant) and _is_plain_read(each)), key=_rank)
    unsettled: list[Finding] = []
    for operation in reads[:_MOST_TRIES]:
        finding = await _try(operation, grant, credential)
        if finding.kind == "ok" and credential and (await _try(operation, grant, None)).kind == "ok":
            message = f"{finding.message} It needs no login, so the credential is unproven."
            unsettled.insert(0, Finding("ok", "connection", message))
        elif finding.kind == "warning":
            unsettled.append(finding)
        else:
            return finding
    return next(iter(unsettled), Finding("skipped", "connection", "No read is free of arguments, so none was tried."))


def _is_plain_read(operation: ApiOperation) -> bool:
    if operation.writes or operation.endpoint.method != "GET" or not operation.origin or not operation.may_log_in:
        return False
    # A GET that ends a session is a write that nobody has marked as one yet.
    if any(word in operation.endpoint.path.lower() for word in ("logout", "signout", "revoke", "delete", "reset")):
        return False
    return not any(parameter.required for parameter in operation.inputs.parameters.values())


def _rank(operation: ApiOperation) -> tuple[bool, bool, int]:
    endpoint = operation.endpoint
    return (
        endpoint.deprecated,
        endpoint.path.rstrip("/").rpartition("/")[2] not in _ABOUT_THE_CALLER,
        len(endpoint.path),
    )


async def _try(operation: ApiOperation, grant: Grant, credential: Credential | None) -> Finding:
    deadline = asyncio.get_running_loop().time() + min(grant.limits.timeout, 10)
    context = Context(Caller("check"), grant, credential, deadline, _unheard, {})
    request = await operation.plan({}, grant, {})
    try:
        async with asyncio.timeout_at(deadline):
            await operation.execute(request, context)
    except TimeoutError:
        return Finding("failed", "connection", f"{request.statement} got no answer in time.")
    except CallError as error:
        status = error.details.get("status")
        if status is None and error.code != "too_large":
            hint = "Check base_url, and that the API is up." if error.hint == LATER else error.hint
            return Finding("failed", "connection", f"{error.message} {hint}")
        if status == 401:
            fix = "Check the credential's value and kind." if credential else "Set credential, or pass --header."
            return Finding("failed", "credential", f"{request.statement} answered 401. {fix}")
        if status:
            fix = " Check base_url." if status in (404, *range(300, 400)) else ""
            return Finding("warning", "connection", f"{request.statement} answered {status}.{fix}")
    return Finding("ok", "credential" if credential else "connection", f"{request.statement} succeeded.")


async def _unheard(_: str) -> None:
    return


def validate(document: Document) -> list[Finding]:
    """Sums up what openapi-spec-validator finds. A flaw is a warning, since Spanway has already coped with it."""
    try:
        flaws = list(islice(_flaws(document), _MOST_FLAWS))
    except Exception as error:  # It trips over flawed documents in more ways than can be named.
        logger.debug("The validator stopped.", exc_info=True)
        message = f"openapi-spec-validator could not finish: {brief(str(error), 160) or type(error).__name__}"
        return [Finding("warning", document.name, message)]
    if not flaws:
        return [Finding("ok", document.name, "The document is valid.")]
    kinds, first_at = Counter(message for message, _ in flaws), dict(reversed(flaws))
    count = f"{len(flaws)}{'+' if len(flaws) == _MOST_FLAWS else ''} {'place' if len(flaws) == 1 else 'places'}"
    findings = [Finding("warning", document.name, f"The document breaks its specification in {count}.")]
    for message, times in kinds.most_common(_SHOWN_FLAWS):
        more = f" (and in {times - 1} more)" if times > 1 else ""
        findings.append(Finding("warning", first_at[message] or document.name, message + more))
    return findings


def _flaws(document: Document) -> Iterator[tuple[str, str]]:
    """Each flaw with its place."""
    from jsonschema_path import SchemaPath
    from openapi_spec_validator.shortcuts import get_validator_cls

    root = syntax.parse(document.data, document.name, lambda _: None)
    base = next(iter(document.files))
    spec = SchemaPath.from_dict(root, base_uri=base, handlers=_LoadedFiles(document))
    for error in get_validator_cls(root)(spec).iter_errors():
        nearest = error
        while nearest.context:
            nearest = max(nearest.context, key=lambda each: (len(each.absolute_path), "'$ref'" not in each.message))
        message = nearest.message.partition("\n")[0]
        message = message if len(message) <= 160 else f"{message[:40]} … {message[-110:]}"
        yield brief(message, 160), ".".join(map(str, nearest.absolute_path))


class _LoadedFiles(dict[str, Any]):
    """The validator's handlers by scheme. It would fetch any `$ref`, so it gets only what the loader let in."""

    def __init__(self, document: Document) -> None:
        self._files = document.files

    def __contains__(self, scheme: object) -> bool:
        return True

    def __missing__(self, scheme: str) -> Any:
        return self._read

    def _read(self, uri: str) -> Any:
        tree = self._files.get(uri.partition("#")[0])
        if not isinstance(tree, dict | list):
            raise LookupError(f"{uri} was not loaded")
        return tree
