"""A SOURCE as it was typed, made fit to be written down: with a name, a full path and no secret."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from spanway.config.expansion import REFERENCE
from spanway.config.sources import header_secrets

_FILE_URL = re.compile(r"((?:sqlite|duckdb)(?:\+\w+)?:///)([^?]+)(.*)", re.IGNORECASE | re.DOTALL)
_URL = re.compile(r"([\w+.-]+)://(?:[^/]*@)?([^/:?]*)[^/?]*([^?#]*)")
_SECRETS_IN_URL = (
    # Database drivers take a raw / or @ in a password, and a raw @ in a user's name.
    ("password", r"^(?!https?:|sqlite|duckdb)[\w+.-]+://[^/:]*:(.*)@"),
    ("password", r"^https?://[^/:]*:([^/]*)@"),
    ("token", r"^https?://([^/:@]+):?@"),
    ("key", r"[?&](?!sslkey=)[\w.-]*(?:passw|pwd|secret|token|key|sig|odbc_connect)\w*=([^&]*)"),
)
_SCHEME = re.compile(r"(?:bearer|basic|token) +", re.IGNORECASE)
_SAYS_NOTHING = re.compile(r"openapi\d*|swagger|spec|schema|docs?|www|api|localhost|v?\d+|json|ya?ml|")


def name_for(source: str, otherwise: str) -> str:
    """What a person would call it: the file, the database or the site."""
    source = REFERENCE.sub("", Secrets("").out_of_url(source))
    if (url := _URL.match(source)) and url[1].lower() in ("http", "https"):
        host = url[2].split(".")
        candidates = [*reversed(host[:-1] or host)]
    else:
        candidates = PurePosixPath(unquote(url[3]) if url else source.replace("\\", "/")).name.split(".")
    names = (re.sub(r"[^a-z0-9]+", "_", word.lower())[:20].strip("_") for word in candidates)
    return next((name for name in names if not _SAYS_NOTHING.fullmatch(name)), otherwise)


def local_path(source: str) -> Path | None:
    """The file that a SOURCE names, if it plainly names one."""
    if "${" in source:
        return None
    if url := _FILE_URL.fullmatch(source):
        return None if url[2].startswith((":", "file:")) else Path(url[2])
    return None if "://" in source else Path(source).expanduser()


def with_full_paths(source: str) -> str:
    """The same source from whichever folder it is read."""
    if path := local_path(source):
        url = _FILE_URL.fullmatch(source)
        return f"{url[1]}{path.absolute()}{url[3]}" if url else str(path.absolute())
    return with_full_references(source)


def with_full_references(text: str) -> str:
    def full(reference: re.Match[str]) -> str:
        name = reference[1] or ""
        is_file = name.startswith("file:")
        return f"${{file:{Path(name.removeprefix('file:')).expanduser().absolute()}}}" if is_file else reference[0]

    return REFERENCE.sub(full, text)


def variables_in(text: str) -> list[str]:
    """The environment variables without which `text` cannot be expanded."""
    return list(dict.fromkeys(found[1] for found in REFERENCE.finditer(text) if (found[1] or "").isidentifier()))


class Secrets:
    """Swaps each secret that was typed out for a reference to an environment variable."""

    def __init__(self, prefix: str) -> None:
        self.withheld: list[str] = []
        """The variables that now have to be set."""
        self._prefix = prefix

    def variable(self, kind: str) -> str:
        return re.sub(r"\W+|^(?=\d)", "_", f"{self._prefix}_{kind}", flags=re.ASCII).upper()

    def out_of_url(self, url: str) -> str:
        if "://" not in url:
            return url
        for kind, pattern in _SECRETS_IN_URL:
            # A reference may hold the very characters that end a password, so it is blanked for the search.
            blanked = REFERENCE.sub(lambda reference: "$" * len(reference[0]), url)
            for found in reversed(list(re.finditer(pattern, blanked, re.IGNORECASE))):
                start, end = found.span(1)
                url = url[:start] + self._swap(url[start:end], kind) + url[end:]
        return url

    def out_of_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {name: self._out_of_header(name, value) for name, value in headers.items()}

    def _out_of_header(self, name: str, value: str) -> str:
        if not header_secrets(name, value):
            return value
        if scheme := _SCHEME.match(value):
            return scheme[0] + self._swap(value[scheme.end() :], "token")
        return self._swap(value, name.lower().removeprefix("x-"))

    def _swap(self, secret: str, kind: str) -> str:
        if not secret or any(found[2] for found in REFERENCE.finditer(secret)):
            return secret
        name = self.variable(kind)
        self.withheld.append(f"{name}_{len(self.withheld) + 1}" if name in self.withheld else name)
        return f"${{{self.withheld[-1]}}}"
