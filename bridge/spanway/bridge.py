"""Spanway inside another program."""

import asyncio
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spanway.config import loading
from spanway.deployment import Deployment
from spanway.policy.callers import local_caller

if TYPE_CHECKING:
    from spanway.protocol.http.app import HttpApp


class Bridge:
    """A checked config, ready to be served. Make one with `from_file` or `from_dict`; both raise ConfigError."""

    def __init__(self, loaded: loading.Loaded) -> None:
        self._loaded = loaded

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """While it is served, changes to the file are followed."""
        return cls(loading.from_file(Path(path)))

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        """`config` has the shape of a config file. Paths are relative to the working directory."""
        return cls(loading.from_mapping(config))

    def run_stdio(self, *, role: str | None = None, claims: Mapping[str, Any] | None = None) -> None:
        """Serve one client on stdin and stdout until it leaves."""
        asyncio.run(self.serve_stdio(role=role, claims=claims))

    async def serve_stdio(self, *, role: str | None = None, claims: Mapping[str, Any] | None = None) -> None:
        """The same, on an event loop that is already running."""
        from spanway.protocol.stdio import serve_stdio

        caller = local_caller(self._loaded.config, role, claims or {})
        async with Deployment(self._loaded).serving() as deployment:
            await serve_stdio(deployment, caller)

    def asgi_app(self, *, no_auth: bool = False) -> "HttpApp":
        """An ASGI app with MCP at `/mcp`. To mount it in another app, give that one `lifespan=app.lifespan`.

        Without `auth` in the config it answers only clients on loopback, unless `no_auth` says that
        something else guards it.
        """
        from spanway.protocol.http.app import HttpApp

        return HttpApp(Deployment(self._loaded), no_auth=no_auth)
