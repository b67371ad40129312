"""JSON-RPC at its edges, the same on both transports: what counts as a message, and the reply to what does not."""

import re
from typing import Any

from mcp_types import INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR

from spanway import exactjson

MOST_BYTES = 4 * 1024 * 1024
DEEPEST = 100
LONGEST_BATCH = 100
BATCH_VERSION = "2025-03-26"
"""The one revision of MCP that has batches."""

Message = dict[str, Any]

_ID = rb'"id"\s*:\s*(-?\d{1,18}|"[\w.:-]{1,100}")'
_OTHER = rb'"(?:jsonrpc|method)"\s*:\s*"[\w./]*"'
_ID_FIRST = re.compile(rb"\s*\{\s*(?:%b\s*,\s*)*%b\s*," % (_OTHER, _ID))
_ID_LAST = re.compile(rb",\s*%b\s*(?:,\s*%b\s*)*\}\s*$" % (_ID, _OTHER))
EDGE = 300
"""How much of each end of an unreadable message is searched for its id."""


class RejectedError(Exception):
    def __init__(self, code: int, message: str, id: str | int | None = None, *, status: int = 400) -> None:
        self.status = status
        self.reply: Message = {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def parse(raw: bytes) -> Any:
    """JSON within the limits, with exact numbers."""
    many = raw.count(b"[") + raw.count(b"{") > DEEPEST
    try:
        value = exactjson.loads(raw)
    except ValueError as error:
        if "nested" not in str(error):
            raise RejectedError(PARSE_ERROR, "Parse error: this is not JSON.") from None
    else:
        if not (many and _too_deep(value)):
            return value
    raise RejectedError(INVALID_REQUEST, f"A message may nest {DEEPEST} deep at most.", _id_at_edge(raw, raw))


def too_long(head: bytes, tail: bytes) -> RejectedError:
    message = f"A message may be {MOST_BYTES:,} bytes at most."
    return RejectedError(INVALID_REQUEST, message, _id_at_edge(head, tail), status=413)


def screen(value: Any) -> Message | None:
    """A request, notification or response; None for a flawed one of the kinds that never get a reply."""
    if not isinstance(value, dict):
        raise RejectedError(INVALID_REQUEST, "A message must be a JSON object.")
    given = value.get("id")
    id = given if type(given) in (int, str) else None
    if "method" not in value and ("result" in value or "error" in value):
        return value if value.get("jsonrpc") == "2.0" and id is not None and _is_response(value) else None
    if value.get("jsonrpc") != "2.0" or not isinstance(value.get("method"), str):
        raise RejectedError(INVALID_REQUEST, 'A request needs "jsonrpc": "2.0" and a method name.', id)
    params = value.get("params")
    if "id" not in value:
        return value if params is None or isinstance(params, dict) else None
    if id is None:
        raise RejectedError(INVALID_REQUEST, "A request's id must be a string or an integer.")
    if params is not None and not isinstance(params, dict):
        code = INVALID_PARAMS if isinstance(params, list) else INVALID_REQUEST
        raise RejectedError(code, "params must be an object.", id)
    return value


def screen_batch(values: list[Any], version: str | None) -> tuple[list[Message], list[Message]]:
    """The members to pass on, and the replies to those that were rejected."""
    if version != BATCH_VERSION:
        raise RejectedError(INVALID_REQUEST, f"Only revision {BATCH_VERSION} has batches; send one message at a time.")
    if not 0 < len(values) <= LONGEST_BATCH:
        raise RejectedError(INVALID_REQUEST, f"A batch holds 1 to {LONGEST_BATCH} messages.")
    members: list[Message] = []
    replies: list[Message] = []
    for value in values:
        try:
            members += filter(None, [_member(screen(value), members)])
        except RejectedError as rejection:
            replies.append(rejection.reply)
    return members, replies


def is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def _member(message: Message | None, earlier: list[Message]) -> Message | None:
    if message is not None and is_request(message):
        if message["method"] == "initialize":
            raise RejectedError(INVALID_REQUEST, "initialize may not be part of a batch.", message["id"])
        if any(is_request(other) and str(other["id"]) == str(message["id"]) for other in earlier):
            raise RejectedError(INVALID_REQUEST, "This id is used twice in the batch.", message["id"])
    return message


def _is_response(value: Message) -> bool:
    match value:
        case {"result": dict()} | {"error": {"code": int(), "message": str()}}:
            return not ("result" in value and "error" in value)
    return False


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        holders = [item for item in level if isinstance(item, dict | list)]
        if not holders:
            return False
        level = [item for holder in holders for item in (holder.values() if isinstance(holder, dict) else holder)]
    return True


def _id_at_edge(head: bytes, tail: bytes) -> str | int | None:
    """Without its id, the client would wait for a reply until its own timeout."""
    found = _ID_FIRST.match(head[:EDGE]) or _ID_LAST.search(tail[-EDGE:])
    if found is None:
        return None
    return found[1][1:-1].decode() if found[1].startswith(b'"') else int(found[1])
