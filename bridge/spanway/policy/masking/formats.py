"""Applies a mask to text whose format has named parts: JSON lines, event streams, CSV, forms and XML."""

import csv
import io
import re
from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from spanway import exactjson
from spanway.echoes import HIDDEN
from spanway.policy.masking.fields import Trail
from spanway.policy.masking.masker import Masker

_LINE_END = re.compile(r"\r\n|\r|\n")


def mask_text(text: str, media_type: str, masker: Masker) -> str:
    """Raises ValueError when there are fields to mask and the text has no members to find them by."""
    if not text.strip():
        return text
    subtype = re.split(r"[/+]", media_type.partition(";")[0].strip().lower())[-1]
    try:
        return _FORMATS.get(subtype, _sniffed)(text.removeprefix("\ufeff"), masker)
    except (ValueError, csv.Error, ExpatError, RecursionError) as error:
        if masker.fields:
            raise ValueError("The text has no members") from error
        return masker.detected(text)


def _sniffed(text: str, masker: Masker) -> str:
    """Servers often label JSON as plain text, and the body of an error comes without a label."""
    if text.lstrip().startswith("<?xml"):
        return _xml(text, masker)
    try:
        return _json(text, masker)
    except ValueError:
        return _json_lines(text, masker)


def _json(text: str, masker: Masker) -> str:
    if not text.lstrip().startswith(("{", "[")):
        raise ValueError("Not a JSON document")
    return exactjson.dumps(masker.value(exactjson.loads(text)))


def _json_lines(text: str, masker: Masker) -> str:
    return "\n".join(_json(line.lstrip("\x1e"), masker) if line.strip() else "" for line in _LINE_END.split(text))


def _events(text: str, masker: Masker) -> str:
    events = []
    for event in filter(str.strip, _LINE_END.sub("\n", text).split("\n\n")):
        lines = event.strip("\n").split("\n")
        kept = [masker.string(line) for line in lines if line.startswith(("event:", "id:", "retry:"))]
        data = "\n".join(line[5:].strip() for line in lines if line.startswith("data:"))
        if data:
            # One bare word, such as [DONE] or ping, is a signal and holds no member.
            signal = re.fullmatch(r"\[[A-Z]+\]|ping", data)
            kept.append(f"data: {data if signal else _json(data, masker)}")
        events.append("\n".join(kept) + "\n\n" if kept else "")
    return "".join(events)


def _csv(text: str, masker: Masker) -> str:
    delimiter = max(",;\t|", key=text.partition("\n")[0].count)
    header, *rows = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))
    names = [name.strip() for name in header]
    # Without a header, or with another name for the column, the values could be anywhere.
    if masker.fields and not any(map(masker.fields.leaf, names)):
        raise ValueError("No column has a masked name")
    written = io.StringIO()
    writer = csv.writer(written, delimiter=delimiter, lineterminator="\r\n" if "\r\n" in text else "\n")
    writer.writerow(map(masker.detected, header))
    writer.writerows([masker.member(*cell) for cell in zip(names, row, strict=True)] for row in rows)
    return written.getvalue()


def _form(text: str, masker: Masker) -> str:
    pairs = parse_qsl(text.strip(), keep_blank_values=True, strict_parsing=True)
    return urlencode([(masker.detected(name), masker.member(name, value)) for name, value in pairs], safe="*[]")


def _xml(text: str, masker: Masker) -> str:
    if "<!DOCTYPE" in text:
        raise ValueError("A document type can define entities that expand without bound")
    root = minidom.parseString(text.lstrip()).documentElement
    assert root is not None
    _element(root, (), masker)
    return root.toxml()


def _element(element: minidom.Element, trail: Trail, masker: Masker) -> None:
    name = element.tagName.rpartition(":")[2]
    inside = masker.enter(trail, name)
    for attribute, value in element.attributes.items():
        if not attribute.startswith("xmlns"):
            local = attribute.rpartition(":")[2]
            element.setAttribute(attribute, HIDDEN if inside is None else masker.member(local, value, inside))
    if inside is None:
        hidden = minidom.Text()
        hidden.data = HIDDEN
        element.childNodes[:] = [hidden]
        return
    for child in element.childNodes:
        if isinstance(child, minidom.Element):
            _element(child, inside, masker)
        else:
            child.data = masker.string(child.data, inside, name)


_FORMATS: dict[str, Callable[[str, Masker], str]] = {
    "event-stream": _events,
    "csv": _csv,
    "tab-separated-values": _csv,
    "x-www-form-urlencoded": _form,
    "xml": _xml,
}
