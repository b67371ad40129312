"""What search knows of an operation, and which operations supply the ids that it needs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from spanway.adapter import Entry
from spanway_adapters.openapi.document.model import PLACEHOLDER
from spanway_adapters.openapi.prose import brief
from spanway_adapters.openapi.schemas.replies import member_names

if TYPE_CHECKING:
    from spanway_adapters.openapi.operation import ApiOperation

_MOST_NAMES = 60
_MOST_SUPPLIERS = 3


def entry(operation: "ApiOperation") -> Entry:
    endpoint, inputs = operation.endpoint, operation.inputs
    in_body = member_names([inputs.payload.shape], deepest=1) if inputs.payload else ()
    return Entry(
        key=operation.name,
        name=operation.name,
        locator=operation.locator,
        summary=brief(endpoint.summary, 300),
        description=brief(endpoint.description, 1_000),
        groups=endpoint.tags,
        inputs=[*inputs.parameters, *islice(in_body, _MOST_NAMES)],
        outputs=list(islice(member_names([operation.reply], deepest=2), _MOST_NAMES)),
        suppliers=[each.name for each in operation.service.suppliers.of(operation)],
    )


class Suppliers:
    """An id in a path comes from a search for its kind of thing, or from the list that the path goes through."""

    def __init__(self, operations: Sequence["ApiOperation"]) -> None:
        self._lists: dict[str, ApiOperation] = {}
        self._searches: defaultdict[str, list[ApiOperation]] = defaultdict(list)
        for operation in operations:
            path = operation.endpoint.path
            if operation.writes or operation.endpoint.method == "HEAD":
                continue
            self._lists.setdefault(_skeleton(path), operation)
            words = _nouns(path)
            if "search" in words and "{" not in path:
                for word in set(words) - {"search"}:
                    self._searches[word].append(operation)

    def of(self, operation: "ApiOperation") -> list["ApiOperation"]:
        """The suppliers of its last id first."""
        path, found = operation.endpoint.path, []
        for placeholder in reversed(list(PLACEHOLDER.finditer(path))):
            before = path[: placeholder.start()]
            found += self._searches.get(next(reversed(_nouns(before)), ""), [])
            found += filter(None, [self.list_before(before)])
        return [each for each in dict.fromkeys(found) if each is not operation][:_MOST_SUPPLIERS]

    def list_before(self, start_of_path: str) -> "ApiOperation | None":
        return self._lists.get(_skeleton(start_of_path))


def _skeleton(path: str) -> str:
    return PLACEHOLDER.sub("{}", path).rstrip("/").removesuffix(".json")


def _nouns(path: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall("[a-z]+", PLACEHOLDER.sub("", path).lower())]
