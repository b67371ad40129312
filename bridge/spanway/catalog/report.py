"""The catalog as an operator wants to see it: with what is hidden, and why."""

from typing import Any

from spanway.catalog.catalog import Catalog
from spanway.catalog.tools import Tool
from spanway.catalog.view import View

_HITS = 10


def of_catalog(catalog: Catalog, view: View, *, schemas: bool) -> dict[str, Any]:
    return {
        "mode": "search" if view.searches else "direct",
        "listed": [tool.name for tool in view.listed],
        "tools": [_brief(tool) | (tool.listing if schemas else {}) for tool in view.tools.values()],
        "hidden": [_brief(tool) | {"reason": why} for tool in catalog.tools() if (why := reason_to_hide(view, tool))],
        "findings": [
            {"source": name, "kind": finding.kind, "subject": finding.subject, "message": finding.message}
            for name, offer in view.offers.items()
            for finding in offer.inventory.findings
        ],
    }


async def of_search(view: View, words: str) -> dict[str, Any]:
    return {"tools": [_brief(tool) for tool in await view.finder.search(words, _HITS)]}


def reason_to_hide(view: View, tool: Tool) -> str | None:
    offer = view.offers.get(tool.source)
    return offer.reason_to_hide(tool) if offer else "the caller's role does not name its source"


def _brief(tool: Tool) -> dict[str, Any]:
    operation = tool.operation
    return {
        "name": tool.name,
        "source": tool.source,
        "effect": "write" if operation.writes else "read",
        "operation": operation.locator,
        "title": operation.title,
    }
