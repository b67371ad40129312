"""Listens on a port, with TLS if the config has it, and drains when told to stop."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import uvicorn
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from spanway.config.models import Config, ListenerTls
from spanway.deployment import Deployment
from spanway.errors import ConfigError, SpanwayError
from spanway.loopback import is_loopback
from spanway.protocol.http.app import HttpApp
from spanway.signals import on_signals

logger = logging.getLogger(__name__)

_IDLE_SECONDS = 75  # Longer than common proxies keep a connection, so that they are the ones to close it.
_LAST_BYTES = 1


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        host, _, port = text.rpartition(":")
        if not (port.isascii() and port.isdigit() and int(port[:6]) < 65536):
            raise ConfigError(f'"{text}" is not [HOST:]PORT.', "Write 8000, or 0.0.0.0:8000.")
        return cls(host.strip("[]") or "127.0.0.1", int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


async def serve_http(deployment: Deployment, address: Address, *, no_auth: bool) -> None:
    def vet(config: Config) -> None:
        if not (config.auth or no_auth or is_loopback(address.host)):
            hint = "Add `auth` to a config, listen on 127.0.0.1, or pass --no-auth if something else guards the port."
            raise ConfigError(f"Anyone who reaches {address} could call every tool.", hint)
        _warn_of_gaps(config)

    vet(deployment.config)
    deployment.vetoes.append(vet)
    tls = tls_context(deployment)
    with _bound(address) as listener:
        url = f"{'https' if tls else 'http'}://{Address(address.host, listener.getsockname()[1])}/mcp"
        app = HttpApp(deployment, no_auth=no_auth, url=url, host=address.host)
        server = _Server(app, tls)
        signals: asyncio.Queue[None] = asyncio.Queue()
        async with app.lifespan():
            with on_signals(lambda: signals.put_nowait(None), "SIGTERM", "SIGINT"):
                serving = asyncio.create_task(server.serve([listener]))
                serving.add_done_callback(lambda _: signals.put_nowait(None))
                logger.info("Serving MCP at %s", url)
                await signals.get()
                await _drain(deployment, signals)
        server.should_exit = True
        await serving


async def _drain(deployment: Deployment, signals: asyncio.Queue[None]) -> None:
    """Calls in flight get `http.drain` seconds, or until a second signal; then they are cancelled."""
    deployment.dispatcher.supervisor.draining = True
    if calls := len(deployment.ledger.in_flight):
        logger.info("Stopping after the calls in flight (%d). A second signal cancels them.", calls)
    endings = [asyncio.create_task(deployment.ledger.settled()), asyncio.create_task(signals.get())]
    await asyncio.wait(endings, timeout=deployment.config.http.drain, return_when=asyncio.FIRST_COMPLETED)
    deployment.dispatcher.supervisor.abort()
    await asyncio.wait(endings[:1], timeout=_LAST_BYTES)
    if calls:
        await asyncio.sleep(0.1)  # A call ends a moment before its reply has left the session.
    for ending in endings:
        ending.cancel()


def _warn_of_gaps(config: Config) -> None:
    if config.roles is not None and not config.auth:
        logger.warning("The config has roles and no auth, so no caller has a role and nothing is served.")
    elif config.http.public_url and not config.auth:
        logger.warning("The config has no auth, so whoever gets through the proxy can call every tool.")


@contextmanager
def _bound(address: Address) -> Iterator[socket.socket]:
    """Bound but not yet listening: a taken port fails at once, and an open one means that the server is ready."""
    with socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET, proto=socket.IPPROTO_TCP) as made:
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            made.bind((address.host, address.port))
        except OSError as error:
            raise SpanwayError(f"Cannot listen on {address}: {error.strerror}.", "Choose another address.") from None
        yield made


def tls_context(deployment: Deployment) -> ssl.SSLContext | None:
    settings, origin = deployment.config.http.tls, deployment.catalog.loaded.origin
    try:
        return _context(settings, origin.folder) if settings else None
    except OSError as error:
        hint = "Check that cert, key and client_ca name PEM files, and that the key is the certificate's, unencrypted."
        raise origin.locate(ConfigError(f"TLS cannot be set up: {error.strerror}.", hint), "http", "tls") from None


def _context(settings: ListenerTls, folder: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / settings.cert, folder / (settings.key or settings.cert), password=lambda: "")
    if settings.client_ca:
        context.load_verify_locations(folder / settings.client_ca)
        context.verify_mode = ssl.CERT_REQUIRED if settings.require_client else ssl.CERT_OPTIONAL
    return context


class _Protocol(HttpToolsProtocol):
    """Passes the client's verified certificate on, and lets go of a lost connection at once."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if peer := transport.get_extra_info("peercert"):
            app = self.app

            async def with_peer(scope: Scope, receive: Receive, send: Send) -> None:
                await app({**scope, "extensions": {"spanway.peer": peer}}, receive, send)

            self.app = with_peer

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()  # After a reset uvicorn leaves the timer, which holds the connection.


class _Server(uvicorn.Server):
    def __init__(self, app: HttpApp, tls: ssl.SSLContext | None) -> None:
        quiet: dict[str, Any] = {"log_config": None, "access_log": False, "server_header": False}
        config = uvicorn.Config(
            app,
            http=_Protocol,
            ws="none",
            lifespan="off",
            proxy_headers=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_LAST_BYTES,
            **quiet,
        )
        config.load()
        config.ssl = tls
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own handlers would end open streams before their calls have drained."""
        yield
