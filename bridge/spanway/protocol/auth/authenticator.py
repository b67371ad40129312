"""From a request to a caller: by key, by OAuth token or by client certificate."""

import hashlib
import hmac
import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from spanway.config.auth import AuthSettings, KnownCaller
from spanway.policy.grants import Caller
from spanway.protocol.auth.refusal import Refusal

if TYPE_CHECKING:
    from spanway.protocol.auth.tokens import Tokens

log = logging.getLogger(__name__)

_WELL_KNOWN = "/.well-known/oauth-protected-resource"
_SHORTEST_SAFE_KEY = 20


class Authenticator:
    """`roles` are the config's, in order: a token that lists several gets the first."""

    def __init__(self, settings: AuthSettings, resource_url: str, roles: Sequence[str] = ()) -> None:
        self._keys = [(key.digest, _caller(key)) for key in settings.keys]
        self._subjects = {certificate.subject: _caller(certificate) for certificate in settings.certificates}
        self._tokens: Tokens | None = None
        self._directions: dict[str, str] = {}
        self.metadata: dict[str, Any] | None = None
        """The protected-resource metadata of RFC 9728, to be served to anyone at each of `metadata_paths`."""
        self.metadata_paths: tuple[str, ...] = ()

        for key in settings.keys:
            if key.key and len(key.key) < _SHORTEST_SAFE_KEY:
                log.warning('The key of "%s" is short enough to guess. Make one with `spanway key`.', key.name)
        if jwt := settings.jwt:
            from spanway.protocol.auth import tokens  # PyJWT and cryptography are slow to import.

            self._tokens = tokens.Tokens(jwt, roles)
            self._advertise(resource_url, jwt.issuer, jwt.scopes)

    async def authenticate(self, scope: Mapping[str, Any]) -> Caller:
        """The caller behind an ASGI request, or a Refusal. A bearer credential counts before a certificate."""
        try:
            bearer = _bearer(scope["headers"])
            if bearer is None:
                return self._by_certificate((scope.get("extensions") or {}).get("spanway.peer"))
            return self._by_key(bearer) or await self._by_token(bearer)
        except Refusal as refusal:
            refusal.directions = self._directions
            raise

    def _by_key(self, bearer: bytes) -> Caller | None:
        digest = hashlib.sha256(bearer).digest()
        # Every key is compared, so the time taken says nothing of which one matched, or how nearly.
        matches = [caller for known, caller in self._keys if hmac.compare_digest(known, digest)]
        return matches[0] if matches else None

    async def _by_token(self, bearer: bytes) -> Caller:
        if self._tokens is None or bearer.count(b".") != 2:
            raise Refusal("invalid_token", "The credential is neither a known key nor a token that is accepted here.")
        return await self._tokens.verify(bearer.decode("latin-1"))

    def _by_certificate(self, certificate: Mapping[str, Any] | None) -> Caller:
        if not (certificate and self._subjects):
            raise Refusal("unauthorized", "No credential was sent. Send Authorization: Bearer with a key or a token.")
        names = _names_in(certificate)
        for subject, caller in self._subjects.items():
            if subject in names:
                return caller
        name = f"certificate:{names[0]}" if names else None
        raise Refusal("unauthorized", "The client certificate is not that of a known caller.", caller=name)

    def _advertise(self, resource_url: str, issuer: str, scopes: Sequence[str]) -> None:
        resource = urlsplit(resource_url)
        path = _WELL_KNOWN + resource.path.rstrip("/")
        self.metadata_paths = tuple(dict.fromkeys((path, _WELL_KNOWN)))
        self.metadata = {
            "resource": resource_url,
            "authorization_servers": [issuer],
            "bearer_methods_supported": ["header"],
        }
        self._directions["resource_metadata"] = quote(f"{resource.scheme}://{resource.netloc}{path}", safe=":/%[]")
        if scopes:
            self.metadata["scopes_supported"] = list(scopes)
            self._directions["scope"] = " ".join(scopes)


def _caller(known: KnownCaller) -> Caller:
    return Caller(known.name, known.role, known.claims)


def _bearer(headers: Sequence[tuple[bytes, bytes]]) -> bytes | None:
    values = [value for name, value in headers if name == b"authorization"]
    if len(values) > 1:
        raise Refusal("invalid_request", "The request has more than one Authorization header.")
    scheme, _, credential = values[0].strip().partition(b" ") if values else (b"", b"", b"")
    return credential.strip() if scheme.lower() == b"bearer" and credential else None


def _names_in(certificate: Mapping[str, Any]) -> list[str]:
    """As in TLS itself, the common name counts only where there are no alternative names."""
    alternative = [name for kind, name in certificate.get("subjectAltName", ()) if kind in ("DNS", "URI", "email")]
    return alternative or [
        name for part in certificate.get("subject", ()) for kind, name in part if kind == "commonName"
    ]
