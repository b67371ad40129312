"""FastMCP as its documentation sets it up. Runs in FastMCP's own environment: DOCUMENT BASE_URL [PORT]."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

document, base_url, *port = sys.argv[1:]
server = FastMCP.from_openapi(json.loads(Path(document).read_bytes()), httpx2.AsyncClient(base_url=base_url))
if port:
    server.run("http", host="127.0.0.1", port=int(port[0]), log_level="warning")
else:
    server.run()
