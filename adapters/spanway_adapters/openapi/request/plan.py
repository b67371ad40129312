"""A request, ready but for its credential."""

import hashlib
import re
from dataclasses import dataclass

from spanway.adapter import Arguments, Plan

# Text is shown only if it is free of what a terminal or a dialog would act on.
_UNSHOWABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True, kw_only=True)
class Request(Plan):
    method: str
    url: str
    headers: tuple[tuple[str, str], ...]
    body: bytes | None
    arguments: Arguments
    """What it was made of, from which those of the next page are made."""

    def describe(self) -> str:
        head = "\n".join([self.statement, *(f"{name}: {value}" for name, value in self.headers)])
        if not self.body:
            return head
        multipart = re.search(r"(?m)^Content-Type: multipart/.*; boundary=(\w+)$", head)
        if not multipart:
            return f"{head}\n\n{_shown(self.body)}"
        line = f"--{multipart[1]}"
        parts = [part.partition(b"\r\n\r\n") for part in self.body.split(line.encode())[1:-1]]
        shown = "".join(f"{line}{_shown(top)}\n\n{_shown(data[:-2])}\n" for top, _, data in parts)
        return f"{head}\n\n{shown}{line}--".replace("\r\n", "\n")


def _shown(data: bytes) -> str:
    try:
        if not _UNSHOWABLE.search(text := data.decode()):
            return text
    except UnicodeDecodeError:
        pass
    return f"<{len(data):,} bytes with SHA-256 {hashlib.sha256(data).hexdigest()}>"
