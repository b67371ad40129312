"""Writes the `body` argument in its media type."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from spanway import exactjson
from spanway_adapters.openapi import media
from spanway_adapters.openapi.document.model import Body, Encoding, Style
from spanway_adapters.openapi.request import styles, xml
from spanway_adapters.openapi.request.styles import Pair, UnwritableError
from spanway_adapters.openapi.schemas import files
from spanway_adapters.openapi.schemas.shapes import Shape

_UNSTYLED = Encoding()
_IN_QUOTES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "%5C", "\0": "%00"})


@dataclass(frozen=True, slots=True)
class Content:
    data: bytes
    media_type: str
    filename: str = ""


def kind_of(body: Body, shape: Shape) -> media.Kind:
    """How to write it. A wildcard, or a structured type with no structure to write, is settled by the schema."""
    kind = media.kind(body.media_type)
    if kind == "any":
        return "binary" if shape.is_file or (shape.types == ("string",)) else "json"
    if kind in ("xml", "lines", "form") and not shape.is_structured and (shape.types or kind != "form"):
        return "binary" if shape.is_file else "text"
    return "binary" if kind == "text" and shape.is_file else kind


def write(value: Any, body: Body, shape: Shape, kind: media.Kind) -> Content:
    declared = body.media_type if media.sendable(body.media_type) else ""
    match kind:
        case "json":
            return Content(exactjson.encode(value), declared or media.JSON)
        case "form":
            return Content(query_string(form_pairs(value, body.encodings)).encode(), declared or media.FORM)
        case "multipart":
            parts = _unnamed_parts(value, shape) if isinstance(value, list) else _parts(value, body.encodings, shape)
            return _multipart(list(parts), media.essence(declared) or media.MULTIPART)
        case "xml" if not isinstance(value, str):
            return _text(xml.document(value, shape), declared or "application/xml")
        case "lines" if isinstance(value, list):
            lead = "\x1e" if "json-seq" in declared else ""
            return _text("".join(f"{lead}{exactjson.dumps(item)}\n" for item in value), declared or media.OCTETS)
        case "binary" if _is_file_object(value) or not shape.is_structured:
            file = _file(value, body.media_type)
            return Content(file.data, declared if declared not in ("", media.OCTETS) else file.media_type)
        case _:
            return _text(styles.plain(value), declared or "text/plain")


def query_string(pairs: list[Pair]) -> str:
    return "&".join(f"{name}={text}" for name, text in pairs)


def form_pairs(value: Any, encodings: Mapping[str, Encoding]) -> list[Pair]:
    pairs = []
    for name, member in _fields(value):
        encoding = encodings.get(name, _UNSTYLED)
        as_json = isinstance(member, dict) or (encoding.media_type and media.kind(encoding.media_type) == "json")
        if as_json and not encoding.style:
            member = exactjson.dumps(member)
        pairs += styles.form_pairs(name, member, encoding.style or Style())
    return pairs


def field_names(form: dict[str, Any], encodings: Mapping[str, Encoding]) -> list[str]:
    """As they are written, which for an exploded object are its members'."""
    return [
        *form,
        *(unquote(name) for name, _ in form_pairs({key: form[key] for key in encodings.keys() & form}, encodings)),
    ]


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        raise UnwritableError("is a form, so it must be an object")
    if "" in value:
        raise UnwritableError("is a form, so each member needs a name")
    return ((name, member) for name, member in value.items() if member is not None)


def _text(text: str, media_type: str) -> Content:
    """Plain text without a charset is read as ASCII or Latin-1, so it gets one where that matters."""
    charset = media.charset(media_type)
    if not charset and not text.isascii() and media_type.startswith("text/"):
        media_type += "; charset=utf-8"
    try:
        return Content(text.encode(charset or "utf-8"), media_type)
    except (LookupError, UnicodeError):
        raise UnwritableError(f"cannot be written in {charset or 'UTF-8'}") from None


def _is_file_object(value: Any) -> bool:
    given = value.keys() if isinstance(value, dict) else set()
    return ("base64" in given or {"text", "filename"} <= given) and given <= set(files.MEMBERS)


def _file(value: Any, offered: str, filename: str = "") -> Content:
    """`offered` is the document's media type, or its list of them."""
    given = value if isinstance(value, dict) else {"text": styles.plain(value)}
    well_formed = given.keys() <= set(files.MEMBERS) and all(isinstance(each, str) for each in given.values())
    if not well_formed or ("base64" in given) == ("text" in given):
        raise UnwritableError('needs a file as its text, or as {"base64": ..., "filename": ..., "content_type": ...}')
    if "content_type" in given and not media.sendable(given["content_type"]):
        raise UnwritableError("has a content_type that is not a media type such as image/png")
    data = given["text"].encode() if "text" in given else _from_base64(given["base64"])
    media_type = given.get("content_type") or _media_type_of(given.get("filename", ""), offered)
    return Content(data, media_type, given.get("filename") or filename)


def _from_base64(text: str) -> bytes:
    """Takes the URL-safe alphabet too, and forgives line breaks, lost padding and a data URL's prefix."""
    bare = re.sub(r"^data:[^,]*;base64,|\s+", "", text).rstrip("=").replace("-", "+").replace("_", "/")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        raise UnwritableError("has a file whose base64 is not valid") from None


def _media_type_of(filename: str, offered: str) -> str:
    import mimetypes

    named = [each for each in map(str.strip, offered.split(",")) if media.sendable(each)]
    guessed, packed = mimetypes.guess_type(f"file.{filename.rpartition('.')[2]}")
    if guessed and not packed and (guessed in named or not named):
        return guessed
    return named[0] if named else media.OCTETS


def _parts(value: Any, encodings: Mapping[str, Encoding], shape: Shape) -> Iterator[tuple[str, Content]]:
    known = shape.members()
    for name, member in _fields(value):
        encoding, declared = encodings.get(name, _UNSTYLED), known.get(name)
        items = [item for item in (member if isinstance(member, list) else [member]) if item is not None]
        if file := _file_shape(declared):
            yield from ((name, _file(item, encoding.media_type or file.media_type, name)) for item in items)
        elif not (declared and declared.is_structured) and items and all(map(_is_file_object, items)):
            yield from ((name, _file(item, encoding.media_type, name)) for item in items)
        elif encoding.style:
            pairs = styles.bare_pairs(name, member, encoding.style)
            yield from ((key, Content(text.encode(), "")) for key, text in pairs)
        else:
            yield from ((name, _field(item, encoding.media_type, declared)) for item in items)


def _unnamed_parts(items: list[Any], shape: Shape) -> Iterator[tuple[str, Content]]:
    """A list is sent one part an item, as in multipart/mixed."""
    file = _file_shape(shape)
    for item in items:
        is_file = file or _is_file_object(item)
        part = _file(item, file.media_type if file else "") if is_file else _field(item, "", None)
        yield "", Content(part.data, part.media_type or "text/plain; charset=utf-8")


def _file_shape(shape: Shape | None) -> Shape | None:
    """The file that a member is, or is a list of. One that may also be something else is not counted."""
    if shape is None:
        return None
    leaves = [each.items or each for each in shape.variants() if not each.choices and each.types != ("null",)]
    if shape.is_file:
        return shape
    return leaves[0] if leaves and all(each.is_file for each in leaves) else None


def _field(value: Any, offered: str, shape: Shape | None) -> Content:
    media_type = next((each for each in map(str.strip, offered.split(",")) if media.sendable(each)), "")
    # A string that is to be sent as JSON is taken for JSON already if it is an object or a list.
    is_json = media.kind(media_type) == "json" and not styles.plain(value).lstrip().startswith(("{", "["))
    if not isinstance(value, dict | list) and not is_json:
        return Content(styles.plain(value).encode(), media_type)
    if shape and media.kind(media_type) == "xml":
        return Content(xml.document(value, shape.items or shape).encode(), media_type)
    return Content(exactjson.encode(value), media_type or media.JSON)


def _multipart(parts: list[tuple[str, Content]], media_type: str) -> Content:
    chunks = []
    for name, part in parts:
        disposition = f'form-data; name="{name.translate(_IN_QUOTES)}"' if name else ""
        disposition += f'; filename="{part.filename.translate(_IN_QUOTES)}"' if part.filename else ""
        headers = {"Content-Disposition": disposition, "Content-Type": part.media_type}
        head = "\r\n".join(f"{key}: {text}" for key, text in headers.items() if text)
        chunks.append(f"\r\n{head}\r\n\r\n".encode() + part.data + b"\r\n")
    # A digest of the parts cannot occur in them, and unlike a random boundary it keeps a plan the same when approved.
    boundary = hashlib.sha256(b"".join(chunks)).hexdigest()[:40]
    line = f"--{boundary}".encode()
    return Content(line + line.join([*chunks, b"--\r\n"]), f"{media_type}; boundary={boundary}")
