"""What an endpoint is called as a tool, and how it is described."""

import re
from collections.abc import Sequence

from spanway.catalog.names import fitted, portable_names
from spanway_adapters.openapi.document.model import Endpoint
from spanway_adapters.openapi.prose import brief, sentences

_LONGEST_TITLE = 100
_LONGEST_DESCRIPTION = 700


def names(endpoints: Sequence[Endpoint]) -> list[str]:
    return portable_names([(_wished_for(endpoint), locator(endpoint)) for endpoint in endpoints])


def _wished_for(endpoint: Endpoint) -> str:
    if re.search("[a-zA-Z0-9]", endpoint.operation_id):
        return endpoint.operation_id
    return re.sub(r"[^a-zA-Z0-9_-]+", "_", f"{endpoint.method.lower()} {endpoint.key}").strip("_")


def locator(endpoint: Endpoint) -> str:
    return f"{endpoint.method} {endpoint.key}"


def labels(name: str, endpoint: Endpoint) -> list[str]:
    """The operationId counts too, since that is what an operator finds in the document."""
    spellings = (name, fitted(name), endpoint.operation_id, endpoint.key, endpoint.path)
    return [*dict.fromkeys(filter(None, spellings)), *(f"tag:{tag}" for tag in endpoint.tags)]


def title(endpoint: Endpoint) -> str:
    return brief(endpoint.summary, _LONGEST_TITLE) or brief(locator(endpoint), _LONGEST_TITLE)


def description(endpoint: Endpoint) -> str:
    summary, detail = brief(endpoint.summary, 300), brief(endpoint.description, _LONGEST_DESCRIPTION)
    if detail.lower().startswith(summary.lower().rstrip(".")):
        summary = ""
    said = sentences(summary, detail) or locator(endpoint)
    return sentences("Deprecated." if endpoint.deprecated and not said.startswith("Deprecated") else "", said)
