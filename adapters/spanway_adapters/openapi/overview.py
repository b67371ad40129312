"""A page that tells a model what an API is about."""

from collections import Counter
from collections.abc import Sequence

from spanway_adapters.openapi.document.model import Api, Endpoint
from spanway_adapters.openapi.prose import brief

_MOST_GROUPS = 60


def overview(api: Api, endpoints: Sequence[Endpoint]) -> str:
    """Shows only the groups that `endpoints` belong to."""
    sizes = Counter(group for endpoint in endpoints for group in endpoint.tags or [_first_segment(endpoint)])
    lines = [
        f"- {brief(group, 60)} ({size})" + (f": {about}" if (about := brief(api.tags.get(group, ""), 120)) else "")
        for group, size in sorted(sizes.most_common(_MOST_GROUPS))
    ]
    if len(sizes) > _MOST_GROUPS:
        lines.append(f"- and {len(sizes) - _MOST_GROUPS} smaller groups")
    groups = "\n".join(["Groups of operations, with their sizes:", "", *lines]) if lines else ""
    return "\n\n".join(filter(None, (brief(api.description, 1_000), groups)))


def _first_segment(endpoint: Endpoint) -> str:
    return "/" + endpoint.path.split("/")[1]
