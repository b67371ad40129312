"""Who may call over HTTP: holders of a key, of an OAuth token, or of a client certificate."""

import hashlib
import re
from collections.abc import Iterator
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from spanway.config.sources import Secret, Section
from spanway.errors import KeyPath
from spanway.loopback import is_loopback


def require_secure(url: str) -> str:
    """Whoever can alter what comes from an issuer can sign in as anyone, so plain HTTP is for loopback only."""
    parts = urlsplit(url)
    if parts.hostname and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))):
        return url
    raise ValueError("An issuer and its keys need an https:// URL; http:// works on loopback only")


SecureUrl = Annotated[str, AfterValidator(require_secure)]


class KnownCaller(Section):
    """A caller that the config names."""

    name: str = Field(description="The caller's name in audit records and logs.")
    role: str | None = Field(None, description="The caller's role.")
    claims: dict[str, Any] = Field({}, description="Values for the :name placeholders of row rules.")

    @field_validator("name")
    @classmethod
    def _distinct_from_other_kinds(cls, name: str) -> str:
        # Every other kind of caller is named KIND:NAME.
        if not 0 < len(name) <= 100 or ":" in name or not name.isprintable():
            raise ValueError("A caller's name is 1 to 100 printable characters, without a colon")
        return name


class KeySettings(KnownCaller):
    key: Secret | None = Field(None, description="What the caller sends as Authorization: Bearer KEY.")
    key_sha256: str | None = Field(None, description="In place of key: its SHA-256 in hex, as `spanway key` prints.")

    @property
    def digest(self) -> bytes:
        if self.key is None:
            return bytes.fromhex(self.key_sha256 or "")
        return hashlib.sha256(self.key.get_secret_value().encode()).digest()

    @field_validator("key")
    @classmethod
    def _sendable(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not re.fullmatch("[!-~]+", key.get_secret_value()):
            raise ValueError("A key is ASCII without spaces, and not empty; `spanway key` makes one")
        return key

    @field_validator("key_sha256")
    @classmethod
    def _a_digest(cls, digest: str | None) -> str | None:
        if digest is not None and not re.fullmatch("[0-9a-fA-F]{64}", digest):
            raise ValueError("A SHA-256 is 64 hex digits; `spanway key` prints one")
        return digest

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if (self.key is None) == (self.key_sha256 is None):
            raise ValueError("Give exactly one of key and key_sha256")
        return self


class CertificateSettings(KnownCaller):
    subject: str = Field(
        min_length=1, description="A DNS name, URI or email of the certificate; its common name if it has none."
    )


class JwtSettings(Section):
    issuer: SecureUrl = Field(description="The provider, exactly as in a token's iss.")
    audience: str = Field(min_length=1, description="What a token's aud must hold; usually this server's public URL.")
    jwks_url: SecureUrl | None = Field(None, description="The signing keys, for an issuer without discovery.")
    scopes: tuple[Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")], ...] = Field(
        (), description="Scopes that every token must have."
    )
    role_claim: str = Field("role", description="The claim that holds the role or a list of them; dots go deeper.")
    roles: dict[str, str] = Field({}, description="The role for each value of that claim; the first match wins.")
    claims: dict[str, str] = Field({}, description="More names for row rules, each with the claim that it stands for.")


class AuthSettings(Section):
    keys: tuple[KeySettings, ...] = Field((), description="Callers with an API key.")
    jwt: JwtSettings | None = Field(None, description="Callers with an OAuth access token.")
    certificates: tuple[CertificateSettings, ...] = Field((), description="Callers with a TLS client certificate.")

    def named_roles(self) -> Iterator[tuple[KeyPath, str]]:
        """Each role that is named here, with the way to it from `auth`."""
        for kind, callers in (("keys", self.keys), ("certificates", self.certificates)):
            yield from (((kind, index, "role"), caller.role) for index, caller in enumerate(callers) if caller.role)
        if self.jwt:
            yield from ((("jwt", "roles", value), role) for value, role in self.jwt.roles.items())

    @model_validator(mode="after")
    def _unambiguous(self) -> Self:
        if not (self.keys or self.jwt or self.certificates):
            raise ValueError("Nobody could call: auth needs keys, jwt or certificates")
        if len({key.digest for key in self.keys}) < len(self.keys):
            raise ValueError("Two entries of keys hold the same key; give each its own")
        if len({certificate.subject for certificate in self.certificates}) < len(self.certificates):
            raise ValueError("Two entries of certificates have the same subject")
        # A name may repeat, so that a caller can hold the old key and the new one for a while.
        rights: dict[str, object] = {}
        for caller in (*self.keys, *self.certificates):
            if rights.setdefault(caller.name, (caller.role, caller.claims)) != (caller.role, caller.claims):
                raise ValueError(f'The entries named "{caller.name}" differ in role or claims; rename one')
        return self
