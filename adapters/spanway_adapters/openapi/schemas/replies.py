"""What is said of a reply before it is asked for: its outline, its schema and the names of its members."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from spanway.adapter import Schema
from spanway_adapters.openapi.prose import brief
from spanway_adapters.openapi.schemas.shapes import Shape

_OUTLINE_MEMBERS = 120
_SCHEMA_DEPTH = 3


def outline(shape: Shape) -> Any:
    """Such as `{"items": [{"id": "integer"}]}`, grown breadth first so that only the deepest is left out."""
    root: list[Any] = [None]
    pending: deque[tuple[Any, Any, Shape, tuple[Shape, ...]]] = deque([(root, 0, shape, ())])
    room = _OUTLINE_MEMBERS
    while pending:
        holder, key, shape, above = pending.popleft()
        members = _readable(shape)
        if shape not in above and (element := shape.element()):
            holder[key] = [None]
            pending.appendleft((holder[key], 0, element, (*above, shape)))
        elif members and shape not in above and (len(members) <= room or room == _OUTLINE_MEMBERS):
            room -= len(members)
            holder[key] = dict.fromkeys(members)
            pending += [(holder[key], name, member, (*above, shape)) for name, member in members.items()]
        else:
            holder[key] = _in_a_word(shape)
    return root[0]


def _in_a_word(shape: Shape) -> str:
    if 0 < len(shape.enum) <= 6:
        return "|".join(map(str, shape.enum))
    kinds = dict.fromkeys(kind for each in shape.variants() for kind in each.types if kind != "null")
    return shape.format if shape.format in ("date", "date-time") else "|".join(kinds) or "any"


def schema(shape: Shape, depth: int = 0) -> Schema:
    """Loose on purpose, since a client fails a call whose reply strays from it.

    Nothing is required, and any member may be null or, once masked, a string.
    """
    found: Schema = {}
    if shape.types:
        found["type"] = list(dict.fromkeys([*shape.types, "string", "null"])) if depth else shape.types[0]
    if shape.description:
        found["description"] = brief(shape.description, 100)
    if "array" in shape.types:
        found["items"] = schema(shape.items, depth + 1) if shape.items and depth < _SCHEMA_DEPTH else {}
    if depth < _SCHEMA_DEPTH and not shape.choices and (members := _readable(shape)):
        found["properties"] = {name: schema(member, depth + 1) for name, member in members.items()}
    return found


def member_names(shapes: Iterable[Shape], deepest: int = 1_000) -> Iterator[str]:
    """Each name once, the shallowest first. A list is as deep as its items."""
    pending = deque((shape, 1) for shape in shapes)
    seen: set[Shape] = set()
    named: set[str] = set()
    while pending:
        shape, depth = pending.popleft()
        if shape in seen:
            continue
        seen.add(shape)
        alongside = [shape.items, shape.values, *(each for group in shape.choices for each in group)]
        pending.extendleft((each, depth) for each in reversed(alongside) if each)
        for name, member in shape.properties.items():
            if name not in named:
                named.add(name)
                yield name
            if depth < deepest:
                pending.append((member, depth + 1))


def _readable(shape: Shape) -> dict[str, Shape]:
    return {name: member for name, member in shape.members().items() if not member.write_only}
