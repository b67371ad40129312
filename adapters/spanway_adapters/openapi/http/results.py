"""Turns a reply into a result, or into the error that a model can act on."""

import re
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from spanway.adapter import Binary, CallError, Json, Result, Text
from spanway_adapters.openapi import media
from spanway_adapters.openapi.http import charsets
from spanway_adapters.openapi.http.credentials import Login
from spanway_adapters.openapi.http.messages import Reply
from spanway_adapters.openapi.http.retrying import retry_after
from spanway_adapters.openapi.prose import brief
from spanway_adapters.openapi.request.plan import Request

_ERROR_CHARACTERS = 4_000
_LOOKS_LIKE_JSON = re.compile(rb"\s*[{\[]")
_TOTALS = ("x-total-count", "x-total", "x-wp-total", "total-count")
_UNTOLD_HEADERS = re.compile(r".*(cookie|auth|token|secret|session).*|connection|keep-alive|transfer-encoding")
_HINTS = {
    400: "The body says what was wrong with the arguments.",
    401: "The API did not accept the credential. Only the operator can mend that.",
    403: "The credential is not allowed to do this.",
    404: "Check the ids in the arguments; a list or a search can find them.",
    409: "It conflicts with the data as it is now. Read that first.",
    422: "The body says what was wrong with the arguments.",
}


def result_of(request: Request, reply: Reply, login: Login) -> Result:
    content, notices = _content_of(request, reply), _notices_of(reply)
    clean = _without_secrets(content, login)
    return Result(clean, notices | {"masked": ["credential"]} if reply.struck or clean is not content else notices)


def _without_secrets(content: Json | Text | Binary, login: Login) -> Json | Text | Binary:
    """The bytes have been searched already, but a secret may show only once a charset or an escape is undone."""
    if isinstance(content, Binary) or not login.secrets:
        return content
    text = Json(content.value).text if isinstance(content, Json) and "\\u" in content.text else content.text
    if (clean := login.strike(text)) == text:
        return content
    if isinstance(content, Json):
        with suppress(ValueError):
            return Json.parse(clean)
    return Text(clean)


def _content_of(request: Request, reply: Reply) -> Json | Text | Binary:
    if not reply.body:
        told = {name: value for name, value in reply.headers.items() if not _UNTOLD_HEADERS.fullmatch(name)}
        return Json(told if request.method in ("HEAD", "OPTIONS") else None)
    declared, body = reply.headers.get("content-type", ""), reply.body
    kind, essence = media.kind(declared), media.essence(declared)
    if not _is_text(body, declared):
        return Binary(body, essence if kind in ("binary", "multipart") else media.OCTETS)
    text = charsets.decode(body, declared)
    # APIs often mislabel JSON, and it must not slip past the masks for that. A download stays as it was stored.
    if kind == "json" or (kind != "lines" and essence != media.OCTETS and _LOOKS_LIKE_JSON.match(body)):
        with suppress(ValueError):
            return Json.parse(text)
    return Text(text, essence if kind in ("text", "xml", "lines") else "text/plain")


def _is_text(body: bytes, declared: str) -> bool:
    """The bytes decide, since a model can read a text file of any type, and cannot read its base64."""
    kind, essence = media.kind(declared), media.essence(declared)
    if kind == "json" and _LOOKS_LIKE_JSON.match(body):
        return True
    if kind == "binary" and (essence.startswith(("image/", "audio/", "video/")) or essence == "application/pdf"):
        return False
    return charsets.is_text(body, declared) and (
        kind != "binary" or bool(media.charset(declared)) or charsets.is_utf8(body)
    )


def _notices_of(reply: Reply) -> dict[str, Any]:
    notices: dict[str, Any] = {}
    if reply.status != 200 or not reply.body:
        notices["status"] = reply.status
    if location := reply.headers.get("location"):
        notices["location"] = location
    if (total := _total_of(reply)) is not None:
        notices["total"] = total
    if reply.cut:
        notices["truncated"] = reply.cut
    return notices


def _total_of(reply: Reply) -> int | None:
    for name in _TOTALS:
        if (text := reply.headers.get(name, "")).isdecimal() and len(text) < 19:
            return int(text)
    return None


def failed(request: Request, reply: Reply) -> bool:
    """A write has been carried out though its reply is too long to pass on, or is a See Other."""
    if request.writes and (reply.too_large or reply.status == 303):
        return False
    return reply.too_large or (reply.status >= 300 and reply.status != 304)


def error_of(request: Request, reply: Reply, login: Login) -> CallError:
    if reply.too_large:
        return CallError("too_large", reply.cut, "Ask for less at a time, or have limits.response_bytes raised.")
    status = reply.status
    details: dict[str, Any] = {"status": status, "body": _error_body(request, reply, login)}
    message = f"The API answered {status} {_phrase(status)}".rstrip() + "."
    hint = _HINTS.get(status, "The API is at fault, not the call. Try again later." if status >= 500 else "")
    if (seconds := retry_after(reply)) is not None:
        details["retry_after"], hint = seconds, f"Try again in {seconds} s."
    elif status == 429:
        hint = "Wait before calling again."
    if status < 400 and "location" in reply.headers:
        details["location"] = reply.headers["location"]
        hint = "The redirect was not followed. The operator can correct base_url, or add to follow_origins."
    doubtful = request.writes and (status == 302 or (status >= 500 and status not in (501, 503)))
    if doubtful:
        message, hint = f"{message} The write may have taken effect.", "Read the data to find out before you repeat it."
    # A 500 is the API's own word that the write failed, though it may have got part of the way.
    return CallError("upstream_error", message, hint, uncertain=doubtful and status != 500, **details)


def _error_body(request: Request, reply: Reply, login: Login) -> Any:
    """JSON stays JSON when it is shortened, so that masks can find its members."""
    content = result_of(request, reply, login).content if reply.body else Text("")
    if isinstance(content, Binary):
        return f"<{len(content.data):,} bytes of {content.media_type}>"
    if isinstance(content, Json):
        return content.value if len(content.text) <= _ERROR_CHARACTERS else _shortened(content.value)
    text = content.text.strip()
    if "html" in content.media_type:
        text = re.sub(r"(?is)<(script|style)\b.*?(</\1>|$)|<[^<>]*(>|$)", " ", text[:100_000])
        return brief(" ".join(text.split()), 1_000)
    return text if len(text) <= _ERROR_CHARACTERS else text[:_ERROR_CHARACTERS].rsplit(None, 1)[0] + "…"


def _shortened(value: Any) -> Any:
    room = _ERROR_CHARACTERS

    def shorten(node: Any, depth: int) -> Any:
        nonlocal room
        if not isinstance(node, dict | list):
            node = brief(node, 500) if isinstance(node, str) and len(node) > 500 else node
            room -= len(str(node)) + 3
            return node
        room -= 3
        if isinstance(node, list):
            return [shorten(item, depth + 1) for item in node[:10] if room > 0 and depth < 8]
        return {shorten(key, depth): shorten(each, depth + 1) for key, each in node.items() if room > 0 and depth < 8}

    return shorten(value, 0)


def _phrase(status: int) -> str:
    try:
        return HTTPStatus(status).phrase
    except ValueError:
        return ""
