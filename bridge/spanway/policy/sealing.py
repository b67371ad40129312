"""Tokens that a client carries for us, and can neither read nor alter."""

import base64
import hmac
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spanway import exactjson

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_LONGEST = 65_536


class Sealer:
    """Authenticated encryption of JSON under a key derived from the server's secret.

    AES-SIV needs no nonce, which keeps a token short, and it is safe for any number of replicas under one key.
    Equal values give equal tokens: put a nonce in a value that must work only once.
    """

    def __init__(self, secret: bytes) -> None:
        self._key = hmac.digest(secret, b"spanway sealing 1", "sha512")

    @cached_property
    def _cipher(self) -> "AESSIV":
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        return AESSIV(self._key)

    def seal(self, purpose: str, value: Any) -> str:
        """A URL-safe token that opens only with the same secret and the same `purpose`."""
        return _spell(self._cipher.encrypt(exactjson.encode(value), [_bytes(purpose)]))

    def open(self, purpose: str, token: str) -> Any:
        """The value inside `token`, or ValueError."""
        from cryptography.exceptions import InvalidTag

        if not isinstance(token, str) or len(token) > _LONGEST:
            raise ValueError("This is not a token")
        sealed = base64.urlsafe_b64decode(token + "==")
        # Base64 decoders skip stray characters and spare bits, which would give one token many spellings.
        if _spell(sealed) != token:
            raise ValueError("This is not a token")
        try:
            return exactjson.loads(self._cipher.decrypt(sealed, [_bytes(purpose)]))
        except InvalidTag:
            raise ValueError("This token was altered, or made for something else") from None


def _spell(sealed: bytes) -> str:
    return base64.urlsafe_b64encode(sealed).rstrip(b"=").decode()


def _bytes(purpose: str) -> bytes:
    return b"purpose:" + purpose.encode(errors="surrogatepass")
