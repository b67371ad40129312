"""The few questions that are asked of a URL. None of them raises, since URLs come from documents and replies."""

import re
from urllib.parse import urljoin, urlsplit

_PORTS = {"http": 80, "https": 443}
# Parsers disagree about a host with anything else in it, and an origin must mean the same to all of them.
_HOST = re.compile(r"[\w.:-]+")


def is_remote(location: str) -> bool:
    return location[:8].lower().startswith(("http://", "https://"))


def origin(url: str) -> str:
    """The scheme, host and port in one spelling; empty unless `url` is a usable http or https URL."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return ""
    if parts.scheme not in _PORTS or not _HOST.fullmatch(host) or "\\" in parts.netloc:
        return ""
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _PORTS[parts.scheme]) else f":{port}")


def stays_home(home: str, url: str) -> bool:
    """Whether `url` is on the origin `home`, or on the same host over TLS."""
    return bool(home) and origin(url) in (home, home.replace("http://", "https://", 1))


def has_login(url: str) -> bool:
    return re.match(r"[^/]*//[^/?#]*@", url) is not None


def join(base: str, reference: str) -> str:
    """Resolve `reference`, less any login in it; empty if it cannot be read."""
    try:
        return re.sub(r"^([^/]*//)[^/?#]*@", r"\1", urljoin(base, reference.strip()))
    except ValueError:
        return ""


def shown(url: str) -> str:
    """Without the query, where a signed link keeps its secret."""
    return url.partition("?")[0]
