"""An MCP server that is not Spanway: handshake era only, on stdio, with a paged list and no resource templates.

It appends each method it is sent to the file `methods`, and lists the tools in `tools.json`.
"""

import json
import sys
from pathlib import Path

folder = Path(sys.argv[1])
tools = json.loads((folder / "tools.json").read_text())


def answer(method, params):
    if method == "initialize":
        server = {"name": "old\x1b[2J[red]", "version": "1.0"}
        return {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}, "resources": {}}, "serverInfo": server}
    if method == "tools/list":
        at = int(params.get("cursor") or 0)
        page = [tool | {"inputSchema": {"type": "object"}} for tool in tools[at : at + 2]]
        return {"tools": page} | ({"nextCursor": str(at + 2)} if tools[at + 2 :] else {})
    if method == "resources/list":
        return {"resources": [{"name": "notes", "uri": "file:///notes"}]}
    return None


for line in sys.stdin:
    message = json.loads(line)
    with (folder / "methods").open("a") as methods:
        print(message["method"], file=methods)
    if "id" in message:
        result = answer(message["method"], message.get("params") or {})
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
