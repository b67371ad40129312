"""Writes a JSON value as the XML that its schema describes."""

import re
from typing import Any

from spanway_adapters.openapi.document.nodes import flag, text
from spanway_adapters.openapi.request.styles import UnwritableError, plain
from spanway_adapters.openapi.schemas.shapes import Shape

_DECLARED_NAME = re.compile(r"[^\W\d][\w.-]*(:[^\W\d][\w.-]*)?")
_OTHER_NAME = re.compile(r"[^\W\d][\w.-]*", re.ASCII)
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_IN_TEXT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_TEXT = str.maketrans(_IN_TEXT)
_ATTRIBUTE = str.maketrans(_IN_TEXT | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})


def document(value: Any, shape: Shape) -> str:
    members = shape.members()
    if not (shape.name or shape.xml.get("name")) and len(members) == 1 and isinstance(value, dict):
        # An unnamed object around one member only says what the root element is called.
        [(name, member)] = members.items()
        if list(value) == [name]:
            return _element(name, value[name], member, is_root=True)
    return _element(shape.name if _OTHER_NAME.fullmatch(shape.name) else "root", value, shape, is_root=True)


def _element(name: str, value: Any, shape: Shape | None, *, is_root: bool = False) -> str:
    tag, attributes = _named(name, shape)
    if isinstance(value, list):
        wrapped = is_root or _node_type(shape) == "element" or bool(shape and flag(shape.xml.get("wrapped")))
        element = shape and shape.element()
        item_name = (
            (is_root and element and element.name) or (wrapped and shape and text(shape.xml.get("name"))) or name
        )
        inner = "".join(_element(item_name, item, element) for item in value if item is not None)
        if not wrapped:
            return inner
    elif isinstance(value, dict):
        more, inner = _members(value, shape)
        attributes |= more
    else:
        inner = _escaped(value, _TEXT)
    written = "".join(f' {key}="{_escaped(each, _ATTRIBUTE)}"' for key, each in attributes.items())
    return f"<{tag}{written}>{inner}</{tag}>"


def _members(value: dict[str, Any], shape: Shape | None) -> tuple[dict[str, Any], str]:
    """Attributes, and content in the schema's order, which XML servers often insist on."""
    known = shape.members() if shape else {}
    attributes: dict[str, Any] = {}
    inner = ""
    for name in dict.fromkeys([*known, *value]):
        if (member := value.get(name)) is None:
            continue
        match _node_type(known.get(name)):
            case "attribute":
                key, declarations = _named(name, known[name])
                attributes |= {key: member} | (declarations if ":" in key else {})
            case "text" | "cdata":
                inner += _escaped(member, _TEXT)
            case _:
                inner += _element(name, member, known.get(name))
    return attributes, inner


def _node_type(shape: Shape | None) -> str:
    if shape is None:
        return ""
    return "attribute" if flag(shape.xml.get("attribute")) else text(shape.xml.get("nodeType"))


def _named(name: str, shape: Shape | None) -> tuple[str, dict[str, Any]]:
    """The qualified name, and the declaration of its namespace."""
    hints = shape.xml if shape else {}
    prefix, namespace = text(hints.get("prefix")), text(hints.get("namespace"))
    tag = ":".join(filter(None, (prefix, text(hints.get("name")) or name)))
    if not (_DECLARED_NAME if shape else _OTHER_NAME).fullmatch(tag):
        raise UnwritableError(f'has a member "{tag[:60]}", which cannot be the name of an XML element')
    return tag, {f"xmlns:{prefix}" if prefix else "xmlns": namespace} if namespace else {}


def _escaped(value: Any, table: dict[int, str]) -> str:
    if _ILLEGAL.search(written := plain(value)):
        raise UnwritableError("holds a control character, which XML cannot carry")
    return written.translate(table)
