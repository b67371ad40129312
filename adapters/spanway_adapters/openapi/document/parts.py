"""Reads the parts of an operation: a parameter, the body, the reply."""

from typing import get_args

from spanway_adapters.openapi import media
from spanway_adapters.openapi.document.model import TOKEN, Body, Encoding, Location, Parameter, Style, Success
from spanway_adapters.openapi.document.nodes import Node, flag, mapping, text
from spanway_adapters.openapi.document.swagger import is_file

_LOCATIONS: dict[str, Location] = {name: name for name in get_args(Location)}
_DELIMITED = ("spaceDelimited", "pipeDelimited", "tabDelimited")
_STYLES = {
    "path": ("simple", "label", "matrix", *_DELIMITED),
    "header": ("simple", *_DELIMITED),
    "query": ("form", "deepObject", *_DELIMITED),
    "querystring": ("form",),
    "cookie": ("form", "cookie"),
}
"""The default comes first."""
_PREFERRED: tuple[media.Kind, ...] = ("json", "any", "form", "multipart", "xml", "text", "lines", "binary")
_WITHIN_KIND = {media.JSON: -1, "application/json-patch+json": 1}
"""JSON Patch takes a list of steps, so a schema that it shares with other types is not its own."""


class FlawError(ValueError):
    """A part that cannot be used. Its text is a sentence."""


def parameter(node: Node) -> Parameter:
    name, location = text(node.get("name")).strip(), _LOCATIONS.get(text(node.get("in")).lower())
    if not name:
        raise FlawError("A parameter has no name.")
    if location is None:
        raise FlawError(f'The parameter "{name}" does not say where it goes.')
    if location in ("header", "cookie") and not TOKEN.fullmatch(name):
        raise FlawError(f'"{name}" cannot be the name of a {location}.')
    media_type, content = _preferred(mapping(node.get("content")))
    examples = (mapping(each).get("value") for each in mapping(node.get("examples")).values())
    return Parameter(
        name=name,
        location=location,
        style=_style(node, location),
        required=location == "path" or flag(node.get("required")),
        schema=content.get("schema") if media_type else node.get("schema"),
        media_type=media_type,
        description=text(node.get("description")),
        deprecated=flag(node.get("deprecated")),
        example=node.get("example", next(examples, node.get("x-example"))),
    )


def body(node: Node, media_type: str, content: Node) -> Body:
    schema = content.get("schema")
    if schema is None and "itemSchema" in content:
        schema = {"type": "array", "items": content["itemSchema"]}
    return Body(
        media_type=media_type,
        schema=schema,
        required=flag(node.get("required")),
        description=text(node.get("description")),
        encodings={name: _encoding(mapping(each)) for name, each in mapping(content.get("encoding")).items()},
    )


def preferred_content(node: Node) -> tuple[str, Node]:
    """The media type to use, and what the document says of it."""
    return _preferred(mapping(node.get("content")))


def success(node: Node, media_type: str, content: Node) -> Success:
    offered = [each for each in mapping(node.get("content")) if media.sendable(each)]
    is_json = media.kind(media_type) == "json" and media.sendable(media_type)
    return Success(
        accept=media_type if is_json else ", ".join([*offered, "*/*;q=0.5"]) if offered else "*/*",
        schema=content.get("schema") if media.kind(media_type) in ("json", "any") else None,
        headers=tuple(name.lower() for name in mapping(node.get("headers"))),
    )


def _preferred(content: Node) -> tuple[str, Node]:
    def rank(media_type: str) -> tuple[int, int]:
        kind, schema = media.kind(media_type), mapping(mapping(content[media_type]).get("schema"))
        if schema.get("format") in ("binary", "file") and kind in ("json", "form", "multipart"):
            return len(_PREFERRED), 0
        # A form cannot carry the file that its multipart twin can.
        members = map(mapping, mapping(schema.get("properties")).values())
        if kind == "multipart" and any(map(is_file, members)):
            return _PREFERRED.index("form"), -1
        return _PREFERRED.index(kind), _WITHIN_KIND.get(media.essence(media_type), 0)

    if not content:
        return "", {}
    chosen = min(content, key=rank) if len(content) > 1 else next(iter(content))
    return chosen.strip() or "*/*", mapping(content[chosen])


def _style(node: Node, location: str) -> Style:
    allowed = _STYLES[location]
    name = node["style"] if node.get("style") in allowed else allowed[0]
    items = _style(node["itemStyle"], "query") if isinstance(node.get("itemStyle"), dict) else None
    return Style(name, flag(node.get("explode", name in ("form", "cookie"))), flag(node.get("allowReserved")), items)


def _encoding(node: Node) -> Encoding:
    styled = node.keys() & {"style", "explode", "allowReserved"}
    return Encoding(_style(node, "query") if styled else None, text(node.get("contentType")))
