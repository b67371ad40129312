"""A real OpenID provider: the npm package oidc-provider, set up by oidc.mjs.

with running_provider({"ada": {"role": "support"}}) as provider:
    provider.issuer, provider.token("ada", audience)
"""

import contextlib
import json
import secrets
from pathlib import Path

import httpx
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from tests.servers.programs import free_port, node_package, program, running, server_folder

CLIENT_SECRET = "provider-client-s3cret"


class Provider:
    """`accounts` has the claims of each. One with the claim `lifetime` gets tokens that last so many seconds."""

    def __init__(self, folder, accounts):
        self._folder, self._accounts, self._port = folder, accounts, free_port()
        self._running = contextlib.ExitStack()
        self._keys = []
        self.issuer = f"http://127.0.0.1:{self._port}"
        self.token_url = f"{self.issuer}/token"

    def token(self, account, audience, scope="mcp"):
        form = {"grant_type": "client_credentials", "resource": audience, "scope": scope}
        reply = httpx.post(self.token_url, data=form, auth=(account, CLIENT_SECRET), timeout=60)
        assert reply.is_success, reply.text
        return reply.json()["access_token"]

    def rotate(self):
        """Start afresh with a new signing key. The earlier ones are still published."""
        self.stop()
        key = RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 2048), as_dict=True)
        del key["key_ops"]
        self._keys.insert(0, key | {"kid": secrets.token_hex(4)})
        settings = {
            "library": str(node_package("oidc-provider") / "lib/index.js"),
            "port": self._port,
            "secret": CLIENT_SECRET,
            "keys": self._keys,
            "accounts": self._accounts,
        }
        (self._folder / "provider.json").write_text(json.dumps(settings))
        command = [program("node"), Path(__file__).with_suffix(".mjs")]
        self._running.enter_context(running(command, self._folder, ready=self._port, user=None))

    def stop(self):
        self._running.close()


@contextlib.contextmanager
def running_provider(accounts):
    with server_folder() as folder:
        provider = Provider(folder, accounts)
        provider.rotate()
        try:
            yield provider
        finally:
            provider.stop()
