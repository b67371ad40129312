"""Kinds of media type."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["json", "form", "multipart", "lines", "xml", "text", "any", "binary"]

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
OCTETS = "application/octet-stream"
EVENTS = "text/event-stream"

_KINDS: dict[Kind, str] = {
    "lines": r".*/(x-)?(ndjson|jsonl|jsonlines|json-seq|stream\+json)",
    "json": r"(.*[/+.-])?json(-\d[\d.]*)?",
    "form": FORM,
    "multipart": r"multipart/.*",
    "xml": r"(?!image/).*[/+]xml",
    "text": r"text/.*|image/svg\+xml|.*[/+](x-)?(yaml|toml|csv|javascript|graphql|sql|sh|jwt|pem-file)",
    "any": r"\*/\*|application/\*|\*|",
}
_TOKEN = r"[\w!#$&^.+-]+"
_SENDABLE = re.compile(rf"{_TOKEN}/{_TOKEN}( *;[ -~]*)?", re.ASCII)


def essence(media_type: str) -> str:
    """Without parameters, in lower case."""
    return media_type.partition(";")[0].strip().lower()


@lru_cache(maxsize=256)
def kind(media_type: str) -> Kind:
    bare = essence(media_type)[:200]
    return next((name for name, pattern in _KINDS.items() if re.fullmatch(pattern, bare)), "binary")


def sendable(media_type: str) -> bool:
    """Whether it names one type and can stand in a header."""
    return _SENDABLE.fullmatch(media_type) is not None


def charset(media_type: str) -> str:
    found = re.search(r";\s*charset\s*=\s*[\"']?([\w.:-]+)", media_type, re.IGNORECASE)
    return found[1].lower() if found else ""
