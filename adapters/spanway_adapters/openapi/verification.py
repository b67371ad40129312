"""Holds a source's settings, and a role's, against its document."""

from collections.abc import Iterator

from spanway.adapter import CallError, ConfigError, Credential, Finding, Policy
from spanway.errors import did_you_mean
from spanway.policy.grants import matches
from spanway_adapters.openapi import urls
from spanway_adapters.openapi.http.credentials import fixed_login, several_keys
from spanway_adapters.openapi.prose import folded
from spanway_adapters.openapi.schemas.replies import member_names
from spanway_adapters.openapi.service import Service
from spanway_adapters.openapi.settings import OpenApiSettings


def verify_settings(settings: OpenApiSettings, service: Service, name: str) -> Iterator[Finding]:
    operations = service.operations
    for key, globs in (("effects", settings.effects), ("paging", settings.paging)):
        for glob in globs:
            if not any(matches([glob], operation.labels) for operation in operations):
                labels = {label for operation in operations for label in operation.labels}
                hint = did_you_mean(glob, labels, "`spanway tools` shows what there is.")
                raise ConfigError(f'{key} "{glob}" matches no operation.', hint, at=(key, glob))
    for glob in settings.paging:
        _verify_paging(glob, service)
    if not operations:
        yield Finding("warning", name, "The document has no operations.")
    if lost := sum(not operation.endpoint.server for operation in operations):
        which = "the API" if lost == len(operations) else f"{lost} of its operations"
        yield Finding("warning", name, f"The document gives no address for {which}. Set base_url, or pass --base-url.")


def _verify_paging(glob: str, service: Service) -> None:
    """A glob may take in operations that have no such argument, as long as one of them has."""
    reads = [each for each in service.operations if matches([glob], each.labels) and not each.writes]
    if not reads:
        raise ConfigError(f'paging "{glob}" matches only writes.', "Mark it as a read in effects.", at=("paging", glob))
    if all(operation.pager.lacks for operation in reads):
        argument, known = reads[0].pager.lacks, reads[0].pager.arguments
        message = f'{reads[0].name} has no argument "{argument}".'
        raise ConfigError(message, did_you_mean(argument, known), at=("paging", glob, "argument"))


def verify_policy(policy: Policy, service: Service, presents_certificate: bool) -> Iterator[Finding]:
    credentials = {key: each for key in ("credential", "write_credential") if (each := getattr(policy, key))}
    for key, credential in credentials.items():
        yield from _verify_credential(key, credential, service)
    if credentials or presents_certificate:
        yield from _verify_destination(service, next(iter(credentials), "tls"))
    if policy.mask.fields:
        yield from _verify_fields(policy, service)


def _verify_credential(key: str, credential: Credential, service: Service) -> Iterator[Finding]:
    if issuer := credential.oauth2 or credential.token_exchange:
        if not urls.origin(issuer.token_url) or urls.has_login(issuer.token_url):
            at = (key, "oauth2" if credential.oauth2 else "token_exchange", "token_url")
            raise ConfigError("token_url must be an http or https URL without a login in it.", at=at)
        return
    try:
        fixed_login(credential, ())
    except CallError as error:
        raise ConfigError(error.message, error.hint, at=(key,)) from None
    if credential.api_key and not service.api.key_places and not service.key_place:
        message = "The document has no scheme for an API key, so it is sent as a bearer token. Use headers otherwise."
        yield Finding("warning", key, message, (key, "api_key"))
    joint = service.api.joint_keys
    if joint and credential.api_key and not several_keys(credential.api_key.get_secret_value(), service.api.key_places):
        message = f"The API wants several keys at once. Give api_key as {'&'.join(f'{name}=...' for name in joint)}"
        yield Finding("warning", key, message, (key, "api_key"))


def _verify_destination(service: Service, key: str) -> Iterator[Finding]:
    strays = [each for each in service.operations if each.origin and not each.may_log_in]
    if not strays:
        return
    message = f"The document comes from {service.home} and would send the credential to {strays[0].origin}."
    if len(strays) == len(service.operations):
        raise ConfigError(message, f"If that is right, set base_url to {strays[0].endpoint.server}.", at=(key,))
    yield Finding("warning", key, f"{message} {len(strays)} of its operations are refused for that.", (key,))


def _verify_fields(policy: Policy, service: Service) -> Iterator[Finding]:
    known = list(member_names(operation.reply for operation in service.operations))
    spellings = set(map(folded, known))
    for index, field in enumerate(policy.mask.fields):
        steps = [] if folded(field) in spellings else field.split(".")
        lacking = [
            step for step in steps if folded(step) not in spellings and not any(matches([step], [n]) for n in known)
        ]
        if lacking:
            message = f'No reply in the document has a member "{lacking[0]}". It is masked if it appears.'
            hint = did_you_mean(lacking[0], known)
            yield Finding("warning", "mask.fields", f"{message} {hint}".strip(), ("mask", "fields", index))
