"""Explains what was given in place of a document."""

import json
import re
from collections.abc import Awaitable, Callable, Collection
from itertools import islice
from typing import Any

from spanway.adapter import ConfigError
from spanway.errors import SpanwayError
from spanway_adapters.openapi import urls
from spanway_adapters.openapi.document.nodes import Node, text
from spanway_adapters.openapi.document.syntax import thaw

Fetch = Callable[[str, Collection[str] | None], Awaitable[tuple[str, bytes]]]
"""Takes a URL and the origins that a redirect may lead to (None for any); gives the final URL and the content."""

# How Swagger UI, Redoc, RapiDoc, Scalar and Stoplight Elements are told where their document is.
_POINTER = re.compile(
    rb"""(?:\burl["']?\s*:|spec-?url\s*=|data-(?:url|source)\s*=|apiDescriptionUrl\s*=|Redoc\.init\()"""
    rb"""\s*["'`]([^"'`\s<>{}]+)["'`]""",
    re.IGNORECASE,
)
_SET_UP_SCRIPT = re.compile(rb"""src\s*=\s*["']([^"'\s]*(?:swagger-initializer|index)\.js)["']""")
_LOOKALIKES = {
    "asyncapi": ("an AsyncAPI document", "Only OpenAPI and Swagger documents describe a REST API."),
    "swaggerVersion": ("a Swagger 1 document", "Convert it to Swagger 2.0 or OpenAPI 3."),
    "discoveryVersion": ("a Google discovery document", "Convert it to OpenAPI 3."),
    "item": ("a Postman collection", "Export or convert it to OpenAPI 3."),
    "sources": ("a Spanway config", "Pass it with --config."),
}


def is_web_page(data: bytes) -> bool:
    return re.match(rb"\s*<(!doctype html|!--|html|head|body|title|meta|script|div)", data, re.IGNORECASE) is not None


async def web_page(name: str, url: str, page: bytes, fetch: Fetch) -> ConfigError:
    """The error for a documentation page, with the address of its document if the page gives that away."""
    found = _POINTER.search(page)
    script = _SET_UP_SCRIPT.search(page)
    if url and script and not found:
        script_url, home = urls.join(url, script[1].decode(errors="replace")), urls.origin(url)
        try:
            found = _POINTER.search((await fetch(script_url, [home]))[1]) if urls.origin(script_url) == home else None
        except SpanwayError:
            found = None
    if found and (address := urls.join(url, found[1].decode(errors="replace"))).isprintable():
        hint = f"The page loads its document from {address}: give that instead."
    else:
        hint = "Give the document itself, which is often at /openapi.json, /swagger.json or /v3/api-docs."
    return ConfigError(f"{name} is an HTML page, not an OpenAPI document.", hint)


def checked_root(root: Any, name: str) -> Node:
    if root is None:
        raise ConfigError(f"{name} is empty.", "Give a Swagger 2.0 or OpenAPI 3 document, in JSON or YAML.")
    members = root if isinstance(root, dict) else {}
    for key in members.keys() & {"openapi", "swagger"}:
        if not (version := text(thaw(members, key))).lstrip("v").startswith(("2", "3")):
            raise ConfigError(f'{name} is of version "{version[:20]}".', "Swagger 2.0 and OpenAPI 3 are supported.")
        return members
    if "paths" in members:
        return members
    for key, (what, hint) in _LOOKALIKES.items():
        if key in members:
            raise ConfigError(f"{name} looks like {what}, not an OpenAPI document.", hint)
    message = f'{name} is not an OpenAPI document: it has no "openapi", "swagger" or "paths" at the top.'
    found = ", ".join(json.dumps(key[:30]) for key in islice(members, 5))
    raise ConfigError(message, f"It has {found}." if found else "")
