"""Descriptions, shortened for a model."""

import html
import re

_TAG = re.compile(r"</?(?:a|b|br|code|div|em|h\d|i|li|note|ol|p|span|strong|table|td|th|tr|ul)\b[^<>]*>", re.I)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")


def brief(text: str, limit: int) -> str:
    """One line of at most `limit` characters, without markup, ending with a sentence where it can."""
    text = text[: limit * 3]
    if "<" in text:
        text = html.unescape(_TAG.sub(" ", text))
    if "](" in text:
        text = _LINK.sub(r"\1", text)
    text = " ".join(text.split())
    if not text.isprintable():
        text = _CONTROL.sub("", text)
    if len(text) <= limit:
        return text
    if (end := text.rfind(". ", limit // 3, limit)) > 0:
        return text[: end + 1]
    return text[: limit - 1].rsplit(" ", 1)[0] + "…"


def sentences(*parts: str) -> str:
    """The parts that are not empty, with a full stop between them where one is missing."""
    *heads, last = [part for part in parts if part] or [""]
    return " ".join([*(head if head[-1] in ".!?…:" else f"{head}." for head in heads), last])


def folded(name: str) -> str:
    """A name without case or punctuation, so that `pageToken` and `page_token` are one."""
    return re.sub(r"[\W_]+", "", name).lower()
