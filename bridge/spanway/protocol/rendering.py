"""Results and errors in MCP's shapes."""

from base64 import b64encode
from typing import Any

from mcp import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS

from spanway import exactjson
from spanway.catalog.resources import SCHEME
from spanway.catalog.tools import Tool
from spanway.errors import CallError
from spanway.results import Binary, Json, Result

Reply = dict[str, Any]


def complete(**members: Any) -> Reply:
    return {"resultType": "complete", **members}


def private(**members: Any) -> Reply:
    """What is listed or read depends on the caller, and may change with the next reload."""
    return complete(ttlMs=0, cacheScope="private", **members)


def tool_result(tool: Tool, result: Result) -> Reply:
    content = result.content
    blocks = [_binary(tool, content) if isinstance(content, Binary) else _text(content.text)]
    if result.notices:
        blocks.append(_text(exactjson.dumps(result.notices)))
    reply = complete(content=blocks, isError=False)
    if tool.settings.output_schema:
        reply["structuredContent"] = {"data": content.value} if isinstance(content, Json) else {}
    return reply


def tool_error(error: CallError) -> Reply:
    return complete(content=[_text(error.as_json())], isError=True)


def resource(uri: str, result: Result) -> Reply:
    content = result.content
    body = {"blob": b64encode(content.data).decode()} if isinstance(content, Binary) else {"text": content.text}
    contents = [{"uri": uri, "mimeType": content.media_type, **body}]
    if result.notices:
        contents.append({"uri": uri, "mimeType": Json.media_type, "text": exactjson.dumps(result.notices)})
    return private(contents=contents)


def protocol_error(error: CallError) -> MCPError:
    """For methods whose results have no `isError`."""
    said = exactjson.loads(error.as_json())["error"]
    return MCPError(INVALID_PARAMS if error.code == "invalid_arguments" else INTERNAL_ERROR, said["message"], said)


def _text(text: str) -> Reply:
    return {"type": "text", "text": text}


def _binary(tool: Tool, content: Binary) -> Reply:
    data, kind = b64encode(content.data).decode(), content.media_type.partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "data": data, "mimeType": content.media_type}
    uri = f"{SCHEME}{tool.source}/operations/{tool.name}"
    return {"type": "resource", "resource": {"uri": uri, "mimeType": content.media_type, "blob": data}}
