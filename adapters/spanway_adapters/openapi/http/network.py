"""A source's connections, and what it trusts."""

import asyncio
import importlib
import os
import ssl
from pathlib import Path
from typing import TYPE_CHECKING

from spanway.adapter import ConfigError
from spanway.config.sources import Tls
from spanway_adapters.openapi.http.messages import Outgoing, Reply
from spanway_adapters.openapi.http.reading import Allowance

if TYPE_CHECKING:
    from spanway_adapters.openapi.http.wire import Wire


class Network:
    """Loads nothing before the first request, so that listing tools never waits for the HTTP libraries."""

    def __init__(self, tls: Tls | None, folder: Path) -> None:
        self._tls = tls or Tls()
        self._folder = folder
        self._wires: dict[tuple[str, bool], Wire] = {}
        self._opening = asyncio.Lock()

    async def send(self, origin: str, outgoing: Outgoing, allowance: Allowance, *, as_self: bool = True) -> Reply:
        """The client certificate is a credential too, so it is shown only `as_self`."""
        wire = self._wires.get((origin, as_self)) or await self._open(origin, as_self)
        return await wire.send(outgoing, allowance)

    async def _open(self, origin: str, as_self: bool) -> "Wire":
        """One caller at a time, or each of the first would load the authorities for itself."""
        async with self._opening:
            if (origin, as_self) not in self._wires:
                await asyncio.to_thread(importlib.import_module, "spanway_adapters.openapi.http.wire")
                from spanway_adapters.openapi.http.wire import Wire

                self._wires[origin, as_self] = Wire(origin, await asyncio.to_thread(self.context, as_self=as_self))
            return self._wires[origin, as_self]

    def context(self, *, as_self: bool = True) -> ssl.SSLContext:
        """Raises ConfigError for a file in `tls` that cannot be used."""
        tls, key = self._tls, "ca"
        try:
            context = self._trusting(tls.ca)
            if tls.cert and as_self:
                key = "key" if tls.key and not self._path(tls.key).is_file() else "cert"
                # Without a password, OpenSSL would ask for one on the terminal, which is the protocol's.
                context.load_cert_chain(self._path(tls.cert), tls.key and self._path(tls.key), password="")
        except OSError as error:
            reason = "it is not valid PEM" if isinstance(error, ssl.SSLError) else str(error.strerror).lower()
            hint = "The key must be the certificate's own, and not encrypted." if key == "cert" else ""
            raise ConfigError(f"{getattr(tls, key)} cannot be used: {reason}.", hint, at=("tls", key)) from None
        if tls.key and not tls.cert:
            raise ConfigError("tls.key needs tls.cert.", "Name the certificate of this key.", at=("tls", "key"))
        return context

    def _trusting(self, authorities: str | None) -> ssl.SSLContext:
        if authorities:
            return ssl.create_default_context(cafile=self._path(authorities))
        context = ssl.create_default_context()
        # Python from python.org, and slim containers, come without any authorities.
        if not context.get_ca_certs() and not {"SSL_CERT_FILE", "SSL_CERT_DIR"} & os.environ.keys():
            import certifi

            context.load_verify_locations(certifi.where())
        return context

    def _path(self, name: str) -> Path:
        return self._folder / Path(name).expanduser()

    async def aclose(self) -> None:
        while self._wires:
            await self._wires.popitem()[1].aclose()
