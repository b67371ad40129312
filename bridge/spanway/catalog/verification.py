"""Holds a source's settings against what it really offers. A rule that names nothing protects nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from spanway.adapter import Adapter, Finding, Inventory, Operation, Policy
from spanway.catalog.names import fitted
from spanway.catalog.validation import Validator
from spanway.config.loading import Loaded
from spanway.config.sources import SourceSettings, ToolSettings
from spanway.errors import CallError, ConfigError, KeyPath, did_you_mean
from spanway.policy.grants import Grant, matches
from spanway.shaping.selection import Selection


async def verify(loaded: Loaded, adapter: Adapter[Any], inventory: Inventory) -> list[Finding]:
    """Warnings that name file and line, or a ConfigError that does."""
    name = adapter.source.name
    settings = loaded.config.sources[name]
    policies: dict[KeyPath, Policy] = {("sources", name): settings}
    for role_name, role in (loaded.config.roles or {}).items():
        if name in role.sources:
            policies["roles", role_name, "sources", name] = role.sources[name]
    findings: list[Finding] = []
    of_source: list[Finding] = []
    for at, policy in policies.items():
        try:
            found = [*_verify_globs(policy, inventory), *await adapter.verify(policy)]
            if at[0] == "sources":
                _verify_tools(settings, inventory.operations)
                of_source = found
            else:
                found = [one for one in found if one not in of_source]
                found += _verify_narrowing(settings, policy)
        except ConfigError as error:
            raise loaded.origin.locate(error, *at) from None
        findings += [replace(one, message=loaded.origin.place((*at, *one.at)) + one.message) for one in found]
    return findings


def _verify_globs(policy: Policy, inventory: Inventory) -> Iterator[Finding]:
    if not policy.exclude and not policy.include:
        return
    labels = [*{label for one in inventory.operations for label in one.labels or [one.name]}, *inventory.labels]
    for key, globs in (("exclude", policy.exclude), ("include", policy.include or ())):
        for index, glob in enumerate(globs):
            if matches([glob], labels):
                continue
            message = f'{key} "{glob}" matches nothing.'
            hint = did_you_mean(glob, labels, "`spanway tools` shows what there is.")
            if key == "exclude":
                raise ConfigError(message, hint, at=(key, index))
            yield Finding("warning", key, f"{message} {hint}", (key, index))


def _verify_narrowing(source: Policy, role: Policy) -> Iterator[Finding]:
    if role.writes not in (None, "deny") and (granted := Grant.of(source, role).writes) != role.writes:
        yield Finding("warning", "writes", f"A role can only narrow, so this one gets writes: {granted}.", ("writes",))


def _verify_tools(settings: SourceSettings, operations: Sequence[Operation[Any]]) -> None:
    if not settings.tools:
        return
    named = {spelling: one for one in operations for spelling in (one.name, fitted(one.name))}
    taken = set(named)
    for name, changes in settings.tools.items():
        if name not in named:
            raise ConfigError(f'There is no tool "{name}".', did_you_mean(name, named), at=("tools", name))
        if changes.name not in (None, name) and changes.name in taken:
            raise ConfigError(f'The name "{changes.name}" is taken.', "Choose another.", at=("tools", name, "name"))
        taken.add(changes.name or name)
        _verify_changes(named[name], changes, ("tools", name))


def _verify_changes(operation: Operation[Any], changes: ToolSettings, at: KeyPath) -> None:
    if changes.arguments:
        known = operation.full_schema().get("properties", {})
        for name in changes.arguments.keys() - known.keys():
            message = f'{operation.name} has no argument "{name}".'
            raise ConfigError(message, did_you_mean(name, known), at=(*at, "arguments", name))
        if flaw := Validator(operation, changes.arguments).flaw_in_fixed():
            raise ConfigError(f"{flaw[1]}.", "Fix a value that the operation takes.", at=(*at, "arguments", flaw[0]))
    if changes.select is not None:
        if not operation.selectable:
            raise ConfigError(f"{operation.name} does not take _select.", "Remove select.", at=(*at, "select"))
        try:
            Selection(changes.select)
        except CallError as error:
            raise ConfigError(error.message, error.hint, at=(*at, "select")) from None
