"""Opens the shop in a temporary folder: its database, its API on loopback, and the config that governs both."""

import secrets
import socket
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from spanway.demo import api


@contextmanager
def open_shop() -> Iterator[Path]:
    """Yields the config file. Nothing is left behind."""
    bundled = resources.files("spanway.demo")
    with tempfile.TemporaryDirectory(prefix="spanway-demo-", ignore_cleanup_errors=True) as name:
        folder, token = Path(name), secrets.token_hex(16)
        for file in ("openapi.yaml", "spanway.yaml"):
            (folder / file).write_bytes((bundled / file).read_bytes())
        with closing(sqlite3.connect(folder / "shop.db")) as connection:
            connection.executescript((bundled / "shop.sql").read_text(encoding="utf-8"))
        with _serving(api.application(folder / "shop.db", token)) as url:
            for file, text in {"url": url, "token": token, "secret": secrets.token_hex(32)}.items():
                (folder / file).write_text(text)
            yield folder / "spanway.yaml"


@contextmanager
def _serving(application: ASGIApp) -> Iterator[str]:
    server = uvicorn.Server(uvicorn.Config(application, log_config=None, log_level="error", lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
