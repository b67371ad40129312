"""The ASGI application: `/mcp`, health, metrics, and who may reach them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse, Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from spanway.audit import Record
from spanway.config.auth import AuthSettings
from spanway.config.models import Config
from spanway.deployment import Deployment
from spanway.loopback import is_loopback
from spanway.observing.metrics import Metrics
from spanway.policy.grants import Caller
from spanway.protocol.auth import Authenticator, Refusal
from spanway.protocol.handlers import CALLER
from spanway.protocol.http.exchange import Exchange
from spanway.protocol.http.fence import Fence

_ANONYMOUS = Caller("http:anonymous")


@dataclass(frozen=True)
class _Door:
    """What follows from one version of the config."""

    config: Config
    fence: Fence
    authenticator: Authenticator | None


class HttpApp:
    """Serve it with any ASGI server. When it is mounted in another app, give that app its `lifespan`."""

    def __init__(
        self, deployment: Deployment, *, no_auth: bool = False, url: str = "http://localhost/mcp", host: str = ""
    ) -> None:
        self._deployment = deployment
        self._no_auth = no_auth
        self._url = url
        self._host = host
        self._door: _Door | None = None
        self._metrics = Metrics(deployment.ledger, lambda: deployment.catalog)
        self._exchange = Exchange(deployment)

    @asynccontextmanager
    async def lifespan(self, _app: object = None) -> AsyncIterator[None]:
        async with self._deployment.serving(), self._exchange.running():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await Router(lifespan=self.lifespan)(scope, receive, send)
        door, headers = self._current_door(), Headers(scope=scope)
        path = scope["path"].removeprefix(scope.get("root_path", "")).rstrip("/")
        app: ASGIApp = self._public(door, path) or self._fenced_out(door, path, scope, headers) or self._admit
        if "origin" in headers and door.fence.web_origins and path == "/mcp":
            app = _for_web_pages(app, door.fence)
        return await app(scope, receive, send)

    def _current_door(self) -> _Door:
        config = self._deployment.config
        if self._door is None or self._door.config is not config:
            self._door = _Door(config, Fence(config.http, self._host), self._authenticator(config))
        return self._door

    def _authenticator(self, config: Config) -> Authenticator | None:
        """An edit to something else keeps the one there is, and with it the issuer's keys."""
        if self._door and _login_settings(self._door.config) == _login_settings(config):
            return self._door.authenticator
        auth, public_url, roles = _login_settings(config)
        return Authenticator(auth, public_url or self._url, roles=roles) if auth else None

    def _public(self, door: _Door, path: str) -> Response | None:
        """What needs no credential, and so names nothing."""
        if path in ("/mcp", "/metrics"):
            return None
        if path == "/healthz":
            return JSONResponse({"status": "ok"})
        if path == "/readyz":
            up, draining = len(self._deployment.catalog.found), self._deployment.dispatcher.supervisor.draining
            status = "draining" if draining else "ready" if up else "down"
            report = {"status": status, "sources": len(door.config.sources), "up": up}
            return JSONResponse(report, 200 if status == "ready" else 503)
        if door.authenticator and path in door.authenticator.metadata_paths:
            anyone = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}
            return JSONResponse(door.authenticator.metadata, headers=anyone)
        return _refusal(404, "There is nothing here. MCP is served at /mcp.")

    def _fenced_out(self, door: _Door, path: str, scope: Scope, headers: Headers) -> Response | None:
        if not all(map(door.fence.admits_origin, headers.getlist("origin"))):
            self._record_refusal(scope, "foreign_origin")
            return _refusal(403, "This Origin is not accepted. The operator can add it to http.allowed_origins.")
        if path == "/metrics" and door.authenticator:
            return None  # Scrapers come by a service's name, and the key protects it.
        if not all(map(door.fence.admits_host, headers.getlist("host") or [""])):
            self._record_refusal(scope, "foreign_host")
            return _refusal(421, "This Host is not accepted. The operator can name it in http.public_url.")
        return None

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self._behind_login(scope))(scope, receive, send)

    async def _behind_login(self, scope: Scope) -> ASGIApp:
        authenticator = self._current_door().authenticator
        if not (authenticator or self._no_auth or is_loopback((scope.get("client") or ["localhost"])[0])):
            return _refusal(403, "Without `auth` in its config this server answers on loopback only.")
        try:
            scope[CALLER] = await authenticator.authenticate(scope) if authenticator else _ANONYMOUS
        except Refusal as refusal:
            self._record_refusal(scope, refusal.reason, refusal.caller)
            return JSONResponse(refusal.body, refusal.status, refusal.headers)
        if scope["path"].rstrip("/").endswith("/metrics"):
            return Response(self._metrics.text(), media_type=self._metrics.content_type)
        return self._exchange

    def _record_refusal(self, scope: Scope, reason: str, caller: str | None = None) -> None:
        who = caller or f"address:{(scope.get('client') or ['unknown'])[0]}"
        self._deployment.ledger.enter(Record(who, None, "login", verdict="denied", reason=reason))


def _login_settings(config: Config) -> tuple[AuthSettings | None, str | None, tuple[str, ...]]:
    return config.auth, config.http.public_url, tuple(config.roles or ())


def _for_web_pages(app: ASGIApp, fence: Fence) -> ASGIApp:
    return CORSMiddleware(
        app,
        allow_origins=list(fence.web_origins),
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["Mcp-Session-Id", "WWW-Authenticate"],
    )


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
