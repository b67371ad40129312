"""The arguments of an operation that have to do with paging, recognised by their names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spanway.adapter import Arguments
from spanway_adapters.openapi.document.nodes import mapping
from spanway_adapters.openapi.prose import folded
from spanway_adapters.openapi.request.inputs import BODY, Inputs
from spanway_adapters.openapi.schemas.shapes import Shape

_ROLES = {
    "cursor": """cursor pagetoken nextpagetoken nexttoken pagecursor startcursor nextcursor aftercursor
        continuationtoken continuation continue paginationtoken paginationcursor skiptoken starttoken marker nextmarker
        pagemarker scrollid bookmark pagekey startkey nextpage""",
    "last_id": "startingafter after afterid pageafter startafter lastid",
    "first_id": "endingbefore before beforeid pagebefore",
    "offset": "offset pageoffset skip startat startindex start from",
    "page": "page pagenumber pagenum pageno pageindex currentpage",
    "size": """limit perpage pagesize pagelimit maxresults size count top take maxitems first max rows pagelen
        itemsperpage resultsperpage""",
}
"""Folded names, the surest first."""
_ROLE_OF = {name: (role, rank) for role, names in _ROLES.items() for rank, name in enumerate(names.split())}
_ONLY_WITH_SIZE = {"start", "from"}
"""Alone, these more often open a span of time."""
_OF_TIME = re.compile(r"(?i)\b(time|date|epoch|unix|(milli)?second)")


@dataclass(frozen=True, slots=True)
class Slot:
    argument: str
    member: str | None
    """Set when the slot is a member of the argument, as in `body.cursor` or `page[number]`."""
    name: str
    """Folded."""
    shape: Shape
    description: str

    @property
    def numeric(self) -> bool:
        return "string" not in self.shape.types and bool({"integer", "number"} & set(self.shape.types))

    def get(self, arguments: Arguments) -> Any:
        value = arguments.get(self.argument)
        return value if self.member is None else mapping(value).get(self.member)

    def set(self, arguments: Arguments, value: Any) -> Arguments:
        if self.numeric and isinstance(value, str) and value.isdecimal() and len(value) < 40:
            value = int(value)
        elif "string" in self.shape.types and not isinstance(value, str):
            value = str(value)
        if self.member is not None:
            value = mapping(arguments.get(self.argument)) | {self.member: value}
        return {**arguments, self.argument: value}


def candidates(inputs: Inputs) -> Iterator[Slot]:
    for argument, parameter in inputs.parameters.items():
        if parameter.location in ("query", "header", "path"):
            shape, name = inputs.shape(argument), folded(parameter.name)
            if parameter.location == "header":
                name = name.removeprefix("xms").removeprefix("x")
            yield Slot(argument, None, name, shape, parameter.description or shape.description)
            prefix = name if parameter.style.name == "deepObject" else ""
            yield from (
                Slot(argument, key, prefix + folded(key), each, each.description)
                for key, each in shape.properties.items()
            )
    if inputs.payload:
        yield from (
            Slot(BODY, key, folded(key), each, each.description) for key, each in inputs.payload.shape.members().items()
        )


def by_role(inputs: Inputs) -> dict[str, Slot]:
    slots: dict[str, Slot] = {}
    for slot in sorted((each for each in candidates(inputs) if each.name in _ROLE_OF), key=lambda s: _ROLE_OF[s.name]):
        role, shape = _ROLE_OF[slot.name][0], slot.shape
        in_path = slot.argument in inputs.parameters and inputs.parameters[slot.argument].location == "path"
        unfit = shape.is_structured or "boolean" in shape.types or shape.format.startswith("date") or shape.enum
        if (role == "size" or not unfit) and not (in_path and role != "page"):
            slots.setdefault(role, slot)
    if (offset := slots.get("offset")) and offset.name in _ONLY_WITH_SIZE and not _counts(offset, slots):
        del slots["offset"]
    return slots


def _counts(slot: Slot, slots: dict[str, Slot]) -> bool:
    return "size" in slots and slot.numeric and not _OF_TIME.search(slot.description)
