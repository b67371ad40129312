"""Verifies OAuth access tokens, and reads a caller out of their claims."""

import contextlib
import time
from collections.abc import Sequence
from typing import Any

import jwt

from spanway.config.auth import JwtSettings
from spanway.policy.grants import Caller, Claims
from spanway.protocol.auth.issuer import Issuer, Jwk
from spanway.protocol.auth.refusal import Refusal

# Public-key algorithms only: with a shared-secret one, the issuer's public key would be enough to forge a token.
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
CLOCK_SKEW = 30
"""Seconds by which the issuer's clock may be ahead. Expiry gets no such grace."""
TRUSTED_FOR = 60
_MOST_TRUSTED = 4096
_LONGEST = 16_384

_EXPIRED = "The token has expired."
_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: _EXPIRED,
    jwt.ImmatureSignatureError: "The token is not valid yet.",
    jwt.InvalidIssuerError: "The token is from another issuer.",
    jwt.InvalidAudienceError: "The token is for another audience.",
    jwt.MissingRequiredClaimError: "The token lacks one of iss, aud and exp.",
    jwt.InvalidKeyError: "The token is signed with a key that is too weak.",
}


class Tokens:
    def __init__(self, settings: JwtSettings, roles: Sequence[str]) -> None:
        self._settings = settings
        self._roles = settings.roles or {role: role for role in roles}
        self._issuer = Issuer(settings)
        self._trusted: dict[str, tuple[Caller, float]] = {}

    async def verify(self, token: str) -> Caller:
        if (trusted := self._trusted.get(token)) and time.time() < trusted[1]:
            return trusted[0]
        claims = await self._signed_claims(token)
        caller = self._caller(token, claims)
        if len(self._trusted) >= _MOST_TRUSTED:
            del self._trusted[next(iter(self._trusted))]
        self._trusted[token] = caller, min(int(claims["exp"]), time.time() + TRUSTED_FOR)
        return caller

    async def _signed_claims(self, token: str) -> Claims:
        if len(token) > _LONGEST:
            raise Refusal("invalid_token", f"The token is longer than {_LONGEST} characters.")
        try:
            header = jwt.get_unverified_header(token)
            if (algorithm := header.get("alg")) not in ALGORITHMS:
                raise Refusal("invalid_token", "The token is not signed with a public-key algorithm.")
            for key in await self._issuer.keys(header.get("kid")):
                if public_key := _public_key(key, algorithm):
                    with contextlib.suppress(jwt.InvalidSignatureError):
                        return self._decode(token, public_key)
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise Refusal("invalid_token", _REASONS.get(type(error), "The token is malformed.")) from None
        raise Refusal("invalid_token", "The token is not signed by a key of the issuer.")

    def _decode(self, token: str, key: jwt.PyJWK) -> Claims:
        return jwt.decode(
            token,
            key,
            algorithms=[key.algorithm_name],
            issuer=self._settings.issuer,
            audience=self._settings.audience,
            leeway=CLOCK_SKEW,
            options={"require": ["iss", "aud", "exp"], "enforce_minimum_key_length": True},
        )

    def _caller(self, token: str, claims: Claims) -> Caller:
        subject = claims.get("sub")
        if not subject:
            raise Refusal("invalid_token", "The token names no subject.")
        name = f"jwt:{subject}"
        if int(claims["exp"]) <= time.time():
            raise Refusal("invalid_token", _EXPIRED)
        if "cnf" in claims:
            raise Refusal("invalid_token", "The token is bound to a key, and only bearer tokens work.", caller=name)
        if not _scopes(claims).issuperset(self._settings.scopes):
            raise Refusal("insufficient_scope", "The token lacks a scope that this server requires.", caller=name)
        named = {**claims, **{alias: _find(claims, path) for alias, path in self._settings.claims.items()}}
        return Caller(
            name, self._role(claims), {key: value for key, value in named.items() if value is not None}, token
        )

    def _role(self, claims: Claims) -> str | None:
        found = _find(claims, self._settings.role_claim)
        held = found if isinstance(found, list) else [found]
        return next((role for value, role in self._roles.items() if value in held), None)


def _public_key(key: Jwk, algorithm: str) -> jwt.PyJWK | None:
    """None if the key is not one for that algorithm."""
    if key.get("alg", algorithm) != algorithm:
        return None
    try:
        return jwt.PyJWK(key, algorithm)
    except (jwt.PyJWTError, ValueError, TypeError):
        return None


def _scopes(claims: Claims) -> set[str]:
    granted = claims.get("scope") or claims.get("scp")
    return set(map(str, granted)) if isinstance(granted, list) else set(str(granted or "").split())


def _find(claims: Any, path: str) -> Any:
    """A claim by its name, which may hold dots as a URL does, or else by a dotted path."""
    if not isinstance(claims, dict):
        return None
    if path in claims:
        return claims[path]
    outer = max((name for name in claims if path.startswith(f"{name}.")), key=len, default=None)
    return None if outer is None else _find(claims[outer], path[len(outer) + 1 :])
