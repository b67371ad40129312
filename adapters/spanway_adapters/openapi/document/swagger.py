"""Restates the parts of Swagger 2.0 as OpenAPI 3 has them.

Each is recognised by its own keywords, not by the document's version, since real documents mix the two.
"""

from typing import Any
from urllib.parse import urlsplit

from spanway_adapters.openapi import media
from spanway_adapters.openapi.document.nodes import Node, flag, mapping, text, texts

_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_NOT_SCHEMA = {"name", "in", "required", "collectionFormat", "allowEmptyValue"}


def server(host: Any, base_path: Any, schemes: Any, document_url: str) -> str:
    """A document with no host or schemes takes those it came from, which a relative URL does for us."""
    path = "/" + text(base_path).strip().lstrip("/")
    if not (name := text(host).strip().rpartition("://")[2].rstrip("/")):
        return path
    offered = [scheme.lower() for scheme in texts(schemes)]
    came_by = urlsplit(document_url)
    if came_by.scheme and (not offered or (came_by.scheme in offered and came_by.netloc == name)):
        return f"{came_by.scheme}://{name}{path}"
    return f"{'http' if 'http' in offered and 'https' not in offered else 'https'}://{name}{path}"


def parameter(node: Node) -> Node:
    """One whose schema keywords stand in the parameter itself."""
    if "schema" in node or "content" in node:
        return _style(node) | node if "collectionFormat" in node else node
    return {**_style(node), **node, "schema": _schema(node)}


def request_body(parameters: list[Node], consumes: list[str]) -> Node:
    for node in parameters:
        if node.get("in") == "body":
            schema = mapping(node.get("schema"))
            offered = [each for each in consumes if media.kind(each) not in ("form", "multipart")] or consumes
            if is_file(schema):
                offered = [each for each in offered if media.kind(each) != "json"] or [media.OCTETS]
            return {**node, "content": {each: {"schema": schema} for each in offered or [media.JSON]}}
    fields = {text(node.get("name")): node for node in parameters if node.get("in") == "formData"}
    return _form(fields, consumes) if fields else {}


def response(node: Node, produces: list[str]) -> Node:
    if "content" in node:
        return node
    offered = produces or ([media.JSON] if "schema" in node else [])
    return {**node, "content": {each: {"schema": node.get("schema")} for each in offered}}


def _form(fields: dict[str, Node], consumes: list[str]) -> Node:
    kinds = {media.kind(each) for each in consumes}
    multipart = any(map(is_file, fields.values())) or ("multipart" in kinds and "form" not in kinds)
    required = [name for name, node in fields.items() if flag(node.get("required"))]
    properties = {name: node.get("schema") or _schema(node) for name, node in fields.items()}
    encoding = {name: _style(node) for name, node in fields.items() if node.get("type") == "array"}
    content = {"schema": {"type": "object", "properties": properties, "required": required}, "encoding": encoding}
    return {"required": bool(required), "content": {media.MULTIPART if multipart else media.FORM: content}}


def is_file(node: Node) -> bool:
    return any(
        each.get("type") == "file" or each.get("format") == "binary" for each in (node, mapping(node.get("items")))
    )


def _schema(node: Node) -> Node:
    return {key: value for key, value in node.items() if key not in _NOT_SCHEMA}


def _style(node: Node, depth: int = 0) -> Node:
    """`itemStyle` is a word of our own, since OpenAPI 3 has none for a list of lists."""
    written, items = text(node.get("collectionFormat")), mapping(node.get("items"))
    style: Node = {"explode": written == "multi"} | ({"style": _STYLES[written]} if written in _STYLES else {})
    return style | {"itemStyle": _style(items, depth + 1)} if items.get("type") == "array" and depth < 4 else style
