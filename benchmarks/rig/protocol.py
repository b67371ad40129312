"""The few MCP messages that a benchmark sends, and what it reads from a reply."""

from typing import Any

from benchmarks.rig.process import BenchmarkError

Message = dict[str, Any]

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"
_CLIENT = {"name": "benchmark", "version": "1"}
HELLO = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": _CLIENT}
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": _CLIENT,
}


def message(method: str, params: Message, id: int | None = None) -> Message:
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({} if id is None else {"id": id})


def result_of(reply: Message) -> Message:
    result: Message | None = reply.get("result")
    if result is None or result.get("isError"):
        raise BenchmarkError(f"it answered {str(reply)[:400]}")
    return result


def text_of(reply: Message) -> str:
    """The data of a call that went well."""
    return str(result_of(reply)["content"][0]["text"])
