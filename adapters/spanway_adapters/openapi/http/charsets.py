"""Decodes text as a browser would, since that is what servers are tested against."""

import codecs
import re
from contextlib import suppress

from spanway_adapters.openapi import media

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_MEANT = {
    **dict.fromkeys(("iso-8859-1", "latin1", "latin-1"), "cp1252"),
    **dict.fromkeys(("shift_jis", "shift-jis", "sjis", "x-sjis", "windows-31j"), "cp932"),
    **dict.fromkeys(("gb2312", "gbk", "x-gbk"), "gb18030"),
    **dict.fromkeys(("windows-874", "tis-620"), "cp874"),
    **dict.fromkeys(("euc-kr", "ks_c_5601-1987"), "cp949"),
    **dict.fromkeys(("ascii", "us-ascii"), ""),
}
"""Labels that Python lacks, or that stand for a wider charset in practice."""
_REAL = re.compile(r"(utf-8|utf-16|utf-32|cp\d|iso|euc|gb|big5|koi8|mac|shift_jis).*")
"""Python also has codecs that are no charset, such as punycode, which takes seconds on a long text."""
_DECLARED = re.compile(rb"""(?:<\?xml[^>]*encoding|<meta[^>]*charset)=["']?([\w-]+)""", re.IGNORECASE)
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c\x1d]")


def is_text(body: bytes, media_type: str) -> bool:
    return _charset(body, media_type).startswith(("utf-16", "utf-32")) or not _NOT_TEXT.search(body)


def is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True


def decode(body: bytes, media_type: str) -> str:
    if (charset := _charset(body, media_type)) not in ("", "utf-8"):
        with suppress(LookupError, UnicodeError):
            if _REAL.fullmatch(codecs.lookup(charset).name):
                return body.decode(charset, "replace")
    text = body.decode(errors="replace")
    # One sound sequence of several bytes shows that the others are damage, and not another charset.
    if charset == "utf-8" or "\ufffd" not in text or not body.decode(errors="ignore").isascii():
        return text
    return body.decode("cp1252", "replace")


def _charset(body: bytes, media_type: str) -> str:
    marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if body.startswith(mark)), "")
    label = marked or media.charset(media_type)
    if not label and body[:1] == b"<" and (found := _DECLARED.search(body[:1024])):
        label = found[1].decode().lower()
    return _MEANT.get(label, label)
