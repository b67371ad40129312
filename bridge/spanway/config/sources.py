"""The settings that every source has, whatever its adapter. Descriptions feed the published JSON Schema."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from spanway import redaction

Writes = Literal["deny", "confirm", "allow"]
Detector = Literal["email", "phone", "card"]

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_PLAIN_HEADER = re.compile(
    r"(?!.*(auth|key|token|secret|pass|sig|session|cookie))"
    r"(accept.*|content-.*|user-agent|cache-control|prefer|host"
    r"|.*(version|org|tenant|account|project|workspace|team|region|environment|locale|language|zone).*)",
    re.IGNORECASE,
)


def _remembered(secret: SecretStr) -> SecretStr:
    redaction.remember(secret.get_secret_value())
    return secret


def _filled(value: Any) -> Any:
    if value is None:
        raise ValueError("It is empty. Fill it in, or remove the key")
    return value


Filled = BeforeValidator(_filled)
"""For a key whose absence allows more: commenting out what is under it must not switch it off unnoticed."""

Secret = Annotated[SecretStr, AfterValidator(_remembered)]


class Section(BaseModel):
    """A part of the config: immutable, and strict about its keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, given: Any) -> Any:
        """In YAML a key with nothing under it is null."""
        return {} if given is None else given


class Limits(Section):
    timeout: float = Field(30, gt=0, le=86_400, description="Seconds that a call may take.")
    rows: int = Field(200, gt=0, description="Rows that one read returns.")
    affected_rows: int = Field(100, ge=0, description="Rows that one write may change; more is rolled back.")
    result_bytes: int = Field(40_000, ge=256, description="Bytes of data that the model gets; more is cut.")
    response_bytes: int = Field(16_000_000, gt=0, description="Decompressed bytes read from an API for one call.")


class Mask(Section):
    fields: tuple[str, ...] = Field((), description="JSON members to mask at any depth; dots narrow: owner.email.")
    columns: tuple[str, ...] = Field((), description="Columns to mask, as table.column; globs work.")
    detect: tuple[Detector, ...] = Field((), description="Kinds of personal data to look for in any text.")


class OAuth2(Section):
    token_url: str = Field(description="The token endpoint.")
    client_id: str
    client_secret: Secret | None = None
    scopes: tuple[str, ...] = ()
    refresh_token: Secret | None = Field(None, description="Use the refresh grant in place of client credentials.")


class TokenExchange(Section):
    token_url: str = Field(description="The endpoint that exchanges a caller's token (RFC 8693).")
    client_id: str
    client_secret: Secret | None = None
    scopes: tuple[str, ...] = ()
    audience: str | None = Field(None, description="The service that the new token is for.")
    resource: str | None = Field(None, description="The same as a URL, for providers that want one.")


class Credential(Section):
    """One way to log in to a backend. Equal credentials hash alike, so one can key a pool or a token cache."""

    bearer: Secret | None = Field(None, description="Sent as Authorization: Bearer.")
    api_key: Secret | None = Field(None, description="Placed where the document's security scheme says.")
    username: str | None = Field(None, description="With password: HTTP basic, or a database login.")
    password: Secret | None = None
    headers: dict[str, SecretStr] | None = Field(None, description="Headers sent with every request.")
    oauth2: OAuth2 | None = None
    token_exchange: TokenExchange | None = None

    def __hash__(self) -> int:
        return hash((self.bearer, self.api_key, self.username, self.oauth2, self.token_exchange))

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, SecretStr] | None) -> dict[str, SecretStr] | None:
        for name, value in (headers or {}).items():
            if not _HEADER_NAME.fullmatch(name) or re.search("[\r\n\0]", value.get_secret_value()):
                raise ValueError("A header needs a name without spaces and a value on one line")
            for secret in header_secrets(name, value.get_secret_value()):
                redaction.remember(secret)
        return headers

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if self.password is not None and self.username is None:
            raise ValueError("A password needs a username")
        kinds = [kind for kind in type(self).model_fields if kind != "password"]
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            raise ValueError(f"A credential is exactly one of {', '.join(kinds)}")
        return self


def header_secrets(name: str, value: str) -> list[str]:
    """What must stay secret of a configured header: its value, with and without a scheme such as Bearer.

    A header that plainly names a format or a tenant is no secret, and its value is often all over the data.
    """
    return [] if _PLAIN_HEADER.fullmatch(name) else [value, *value.split(None, 1)[1:]]


class Tls(Section):
    ca: str | None = Field(None, description="A PEM file of the certificate authorities to trust.")
    cert: str | None = Field(None, description="A PEM certificate to present.")
    key: str | None = Field(None, description="Its private key, unless cert holds it.")


class Policy(Section):
    """The keys that a source and a role's entry for it have in common."""

    include: Annotated[tuple[str, ...] | None, Filled] = Field(
        None, description="Globs of what to offer; everything when absent."
    )
    exclude: tuple[str, ...] = Field((), description="Globs of what to hide.")
    writes: Writes | None = Field(None, description="deny (the default), confirm or allow.")
    mask: Mask = Field(default_factory=Mask)
    row_rules: dict[str, str] = Field({}, description="A SQL condition for each table; :name is a caller's claim.")
    limits: Limits = Field(default_factory=Limits)
    credential: Annotated[Credential | None, Filled] = Field(
        None, description="For reads, and for writes without write_credential."
    )
    write_credential: Annotated[Credential | None, Filled] = Field(None, description="For writes only.")


class ToolSettings(Section):
    name: str | None = Field(None, pattern=r"^[a-zA-Z0-9_-]+$", description="A new name; the prefix stays.")
    description: str | None = Field(None, description="Replaces the generated description.")
    arguments: dict[str, Any] = Field({}, description="Arguments with a fixed value, which the model does not see.")
    select: str | None = Field(None, description="The _select that applies when a call gives none.")
    output_schema: bool = Field(False, description="List an outputSchema and return structured content.")


class SourceSettings(Policy):
    """An entry of `sources`. An adapter extends it with its own keys, one of them named after its entry point."""

    description: str | None = Field(None, description="A line that tells the model what this source is for.")
    tls: Tls | None = None
    tools: dict[str, ToolSettings] = Field({}, description="Changes to single tools, by unprefixed name.")
