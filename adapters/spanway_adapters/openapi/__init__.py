"""Serves a REST API from its OpenAPI document.

document/ loads the files and reads every version into one model; schemas/ turns its schemas into those of tools;
request/ makes a request of arguments; http/ sends it and reads the reply. adapter.py and operation.py join them.
"""

from spanway.adapter import Adapter, Plugin, Source
from spanway_adapters.openapi.settings import OpenApiSettings

__all__ = ["plugin"]


def _open(source: Source[OpenApiSettings]) -> Adapter[OpenApiSettings]:
    from spanway_adapters.openapi.adapter import OpenApiAdapter

    return OpenApiAdapter(source)


def _recognises(source: str) -> int:
    """A file of no known kind is tried as a document, since that gives the most helpful error."""
    lowered = source.lower()
    if lowered.startswith(("http://", "https://")):
        return 100
    if "://" in lowered:
        return 0
    return 50 if lowered.endswith((".json", ".yaml", ".yml")) else 1


plugin = Plugin(settings=OpenApiSettings, open=_open, lone_name="api", recognises=_recognises)
