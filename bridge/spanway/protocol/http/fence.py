"""Which Host and Origin headers are accepted. This is what stops a web page from reaching a local server."""

from functools import lru_cache
from urllib.parse import urlsplit

from spanway.config.models import Http
from spanway.loopback import address_of, is_loopback


class Fence:
    def __init__(self, settings: Http, listening_on: str | None = None) -> None:
        public = urlsplit(settings.public_url or "")
        named = (public.netloc, listening_on or "", *settings.allowed_hosts)
        self._hosts = {"localhost", *filter(None, map(_hostname, named))}
        self.web_origins = {origin.rstrip("/").lower() for origin in settings.allowed_origins}
        self._own_origin = f"{public.scheme}://{public.netloc}".lower()

    def admits_host(self, host: str) -> bool:
        """An address is always fine: DNS rebinding needs a name."""
        return _hostname(host) in self._hosts or address_of(_hostname(host)) is not None

    def admits_origin(self, origin: str) -> bool:
        origin = origin.lower()
        scheme, _, host = origin.partition("://")
        local = scheme in ("http", "https") and is_loopback(_hostname(host))
        return local or origin == self._own_origin or origin in self.web_origins


@lru_cache(maxsize=256)
def _hostname(host: str) -> str:
    try:
        return "" if set(host) & set("@/\\?# ") else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
