"""The whole config file, as pydantic models."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PlainValidator, field_validator, model_validator

from spanway.config.audit import AuditSettings
from spanway.config.auth import AuthSettings
from spanway.config.plugins import plugin_for
from spanway.config.sources import Filled, Policy, Secret, Section, SourceSettings
from spanway.errors import ConfigError, did_you_mean
from spanway.policy.state import check_rate, check_state_url

VERSION = 1
Mode = Literal["auto", "direct", "search"]
PLACEHOLDER = re.compile(r"\{(\w+)\}")


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_-]{0,31}", name):
        raise ValueError("A name here is up to 32 letters, digits, _ and -, since clients see it")
    return name


def _source_settings(entry: Any) -> SourceSettings:
    return plugin_for(entry).settings.model_validate(entry)


Name = Annotated[str, AfterValidator(_plain_name)]
AnySource = Annotated[SourceSettings, PlainValidator(_source_settings, json_schema_input_type=Any)]


class Role(Section):
    rate: Annotated[str, AfterValidator(check_rate)] | None = Field(
        None, description="Calls that each caller may make, such as 60/minute."
    )
    sources: dict[str, Policy] = Field({}, description="The sources that the role sees, and how it narrows each.")


class PromptArgument(Section):
    description: str = ""
    default: str | None = Field(None, description="Makes the argument optional.")
    choices: tuple[str, ...] = Field((), description="Values that a client offers as completions.")


class Prompt(Section):
    description: str = ""
    text: str = Field(description="The message; {name} stands for an argument.")
    arguments: dict[str, PromptArgument] = Field({}, description="What the user fills in.")
    roles: Annotated[tuple[str, ...] | None, Filled] = Field(
        None, description="The roles that see it; all when absent."
    )


class ListenerTls(Section):
    cert: str = Field(description="The PEM certificate chain to serve.")
    key: str | None = Field(None, description="Its private key, unless cert holds it.")
    client_ca: Annotated[str | None, Filled] = Field(
        None, description="A PEM file of the authorities that sign client certificates."
    )
    require_client: bool = Field(True, description="With client_ca: refuse a connection that has no certificate.")


class Http(Section):
    public_url: str | None = Field(None, description="The URL that clients use, when a proxy or a name is in front.")
    allowed_hosts: tuple[str, ...] = Field((), description="Further Host headers to accept.")
    allowed_origins: tuple[str, ...] = Field((), description="Web origins whose pages may call the server.")
    tls: Annotated[ListenerTls | None, Filled] = None
    drain: float = Field(10, ge=0, le=3600, description="Seconds that calls in flight get to finish after SIGTERM.")

    @field_validator("allowed_origins")
    @classmethod
    def _whole_origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[a-zA-Z][\w+.-]*://[^/*\s]+/?", origin) for origin in origins):
            raise ValueError("Name each origin in full and without a path, such as https://app.example.com")
        return origins

    @field_validator("public_url")
    @classmethod
    def _absolute(cls, url: str | None) -> str | None:
        if url is not None and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            raise ValueError("Write the whole URL, such as https://mcp.example.com/mcp")
        return url


class Records(Section):
    """The part that reading the audit takes, so that an auditor needs no backend's secrets."""

    audit: AuditSettings | None = Field(default_factory=AuditSettings, description="false keeps no records.")
    secret: Secret | None = Field(None, description="32 bytes or more; seals approvals, cursors and the audit chain.")

    @field_validator("audit", mode="plain", json_schema_input_type=AuditSettings | bool)
    @classmethod
    def _off_only_when_told(cls, audit: Any) -> AuditSettings | None:
        if str(audit).lower() in ("false", "off", "no"):
            return None
        return AuditSettings.model_validate({} if str(audit).lower() in ("true", "on", "yes") else audit)

    @field_validator("secret")
    @classmethod
    def _long_enough(cls, secret: Secret | None) -> Secret | None:
        if secret is not None and len(secret.get_secret_value().encode()) < 32:
            raise ValueError("It needs 32 bytes or more; `openssl rand -hex 32` makes one")
        return secret


class Config(Records):
    """A Spanway deployment."""

    version: Literal[1] = Field(1, description="The version of this file's format.")
    mode: Mode = Field("auto", description="List every tool (direct), a few that find the rest (search), or choose.")
    pin: tuple[str, ...] = Field((), description="Globs of full tool names that search mode lists too.")
    sources: dict[Name, AnySource] = Field(min_length=1, description="The APIs and databases to serve.")
    roles: Annotated[dict[str, Role] | None, Filled] = Field(
        None, description="Once present, a caller needs one of them."
    )
    prompts: dict[Name, Prompt] = Field({}, description="Prompts to offer beside each source's explore.")
    auth: Annotated[AuthSettings | None, Filled] = None
    http: Http = Field(default_factory=Http)
    state: Annotated[str, AfterValidator(check_state_url)] | None = Field(
        None, repr=False, description="A Redis URL, for several replicas."
    )

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        roles = self.roles or {}
        for name, role in roles.items():
            for source in role.sources:
                _require("source", source, self.sources, "roles", name, "sources", source)
        for name, prompt in self.prompts.items():
            for index, wanted in enumerate(prompt.roles or ()):
                _require("role", wanted, roles, "prompts", name, "roles", index)
        for at, wanted in self.auth.named_roles() if self.auth else ():
            _require("role", wanted, roles, "auth", *at)
        return self


def _require(kind: str, name: str, known: dict[str, Any], *at: str | int) -> None:
    if name not in known:
        raise ConfigError(f'There is no {kind} "{name}".', did_you_mean(name, known, f"Add it under {kind}s."), at=at)
