"""The schemas that clients see: no references, and small.

They grow until a budget is spent, what is required before what is optional and the shallow before the deep.
"""

from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Any

from spanway import exactjson
from spanway.adapter import Schema
from spanway_adapters.openapi.prose import brief, sentences
from spanway_adapters.openapi.schemas import files, keywords
from spanway_adapters.openapi.schemas.full import own_keywords
from spanway_adapters.openapi.schemas.shapes import Shape

_ESSENTIAL_BUDGET = 16_000
"""Bytes for the members of one tool's arguments, through lists and alternatives."""
_BUDGET = 7_000
"""Bytes for all that lies below those."""
_DEEPEST = 6
_DESCRIPTION = (400, 240, 100)
"""Characters, by depth."""
_LONGEST_ENUM = (1_500, 1_000, 600)
_LONGEST_VALUE = 80
_GIST = 120
"""Kept back for each part that may yet be cut, to name its members."""


@dataclass(frozen=True, slots=True)
class _Stub:
    """A schema whose members are still to be filled in."""

    shape: Shape
    with_files: bool
    schema: Schema = field(default_factory=dict)
    depth: int = 0
    """Items and alternatives are as deep as what holds them."""
    optional: int = 0
    """How many of the members on the way here may be left out."""
    above: tuple[Shape, ...] = ()

    @property
    def is_file(self) -> bool:
        return self.with_files and self.shape.is_file

    @property
    def has_members(self) -> bool:
        return self.shape.has_members and not self.is_file

    @property
    def essential(self) -> bool:
        return self.depth == 0 and len(self.above) < 3


class PortableSchemas:
    """Converts the shapes of one tool: `add` each argument, then `fill` them all."""

    def __init__(self) -> None:
        self._waiting: list[tuple[bool, int, int, int, _Stub]] = []
        self._order = count()
        self._room = {True: _ESSENTIAL_BUDGET, False: _BUDGET}

    def add(self, shape: Shape, description: str, example: Any = None, *, with_files: bool = False) -> Schema:
        stub = _described(_Stub(shape, with_files), description, example)
        self._wait(stub)
        return stub.schema

    def fill(self) -> None:
        while self._waiting:
            stub = heappop(self._waiting)[-1]
            if not self._grow(stub):
                _cut(stub)

    def _wait(self, stub: _Stub) -> None:
        if stub.has_members:
            heappush(self._waiting, (not stub.essential, stub.optional, stub.depth, next(self._order), stub))

    def _grow(self, stub: _Stub) -> bool:
        recurs = stub.shape in stub.above or len(stub.above) > 2 * _DEEPEST
        # A list of strings, or a choice of scalars, costs no more to show than to cut.
        trivial = not stub.shape.properties and not any(each.has_members for each in _holds(stub.shape))
        if recurs or (not trivial and (stub.depth >= _DEEPEST or self._room[stub.essential] <= 0)):
            return False
        members, stubs = _members(stub)
        cost = len(exactjson.encode(members)) + _GIST * sum(each.has_members for each in stubs)
        if cost > self._room[stub.essential] and not (trivial and cost < 4 * _GIST) and stub.above:
            return False
        stub.schema.update(members)
        self._room[stub.essential] -= cost - _GIST
        for each in stubs:
            self._wait(each)
        return True


def _holds(shape: Shape) -> list[Shape]:
    return [*filter(None, [shape.items]), *(each for group in shape.choices for each in group)]


def _described(stub: _Stub, description: str = "", example: Any = None) -> _Stub:
    """Fills in what is said of the value itself."""
    shape, level = stub.shape, min(stub.depth, 2)
    description = description or brief(shape.description, _DESCRIPTION[level])
    if shape.deprecated and "deprecated" not in description.lower():
        description = sentences("Deprecated.", description)
    if stub.is_file:
        stub.schema.update(files.schema(), description=sentences(description, files.NOTE))
        return stub
    schema = _trimmed(own_keywords(shape))
    if "enum" in schema:
        description = sentences(description, _fit_enum(schema, _LONGEST_ENUM[level]))
    if "array" in shape.types:
        schema["items"] = {}
    if description:
        schema["description"] = description
    stub.schema.update(schema | _hints(shape, example, stub.depth))
    return stub


def _fit_enum(schema: Schema, longest: int) -> str:
    """Give an enum its type, or trade a very long one for a sentence."""
    values = schema["enum"]
    if "type" not in schema and len(kinds := set(map(keywords.type_of, values))) == 1:
        schema["type"] = kinds.pop()
    if len(exactjson.encode(values)) <= longest:
        return ""
    del schema["enum"]
    return f"One of {len(values)} values, such as {brief(', '.join(map(str, values[:5])), 100)}."


def _trimmed(schema: Schema) -> Schema:
    """Drop the bounds that tell a model nothing, and the patterns that a client's own engine may refuse."""
    if schema.get("maxLength", 0) >= 1000:
        del schema["maxLength"]
    if (
        len(pattern := schema.get("pattern", "")) > _LONGEST_VALUE
        or "\\p" in pattern
        or "(?" in pattern.replace("(?:", "")
    ):
        del schema["pattern"]
    return schema


def _hints(shape: Shape, example: Any, depth: int) -> Schema:
    hints: Schema = {"format": shape.format} if shape.format and shape.format != "binary" else {}
    if _shows(shape.default, shape):
        hints["default"] = shape.default
    example = shape.example if example is None else example
    if depth < 2 and not shape.enum and not isinstance(example, bool) and _shows(example, shape):
        hints["examples"] = [example]
    return hints


def _shows(value: Any, shape: Shape) -> bool:
    """Whether a default or an example is short, and one that the schema itself would take."""
    if value is None or not keywords.fits(value, shape.types) or (shape.enum and value not in shape.enum):
        return False
    try:
        return len(written := exactjson.encode(value)) <= _LONGEST_VALUE and b'"$ref"' not in written
    except RecursionError:
        return False


def _members(parent: _Stub) -> tuple[Schema, list[_Stub]]:
    shape, stubs = parent.shape, list[_Stub]()

    def child(member: Shape, deeper: int = 0, optional: bool = False) -> Schema:
        place = parent.depth + deeper, parent.optional + optional, (*parent.above, shape)
        stubs.append(_described(_Stub(member, parent.with_files, {}, *place)))
        return stubs[-1].schema

    members: Schema = {}
    if writable := {name: member for name, member in shape.properties.items() if not member.read_only}:
        required = [name for name in shape.required if name in writable]
        members["properties"] = {name: child(member, 1, name not in required) for name, member in writable.items()}
        members |= {"required": required} if required else {}
    elif shape.values:
        # Some vendors refuse additionalProperties, so a map is described in words.
        members["description"] = sentences(parent.schema.get("description", ""), f"Values: {_gist(shape.values)}.")
    if shape.items:
        members["items"] = child(shape.items)
    if alternatives := _alternatives(shape):
        members |= _as_enum(alternatives, shape) or {"anyOf": [child(each) for each in alternatives]}
        if shape.nullable and "anyOf" in members:
            members["anyOf"].append({"type": "null"})
    return members, stubs


def _alternatives(shape: Shape) -> list[Shape]:
    """The first choice worth showing: one that only says which members are required is not."""
    telling = (
        group
        for group in shape.choices
        if all(each.types or each.enum or each.choices or each.is_file for each in group)
    )
    return list(dict.fromkeys(next(telling, [])))


def _as_enum(alternatives: list[Shape], shape: Shape) -> Schema:
    """A choice of constants is an enum at a fraction of the size."""
    if not all(each.enum for each in alternatives):
        return {}
    values = [value for each in alternatives for value in each.enum]
    kinds = set(map(keywords.type_of, values))
    if len(kinds) > 1 or shape.nullable or any(each.nullable for each in alternatives):
        return {}
    return {"type": kinds.pop(), "enum": list(dict.fromkeys(values))}


def _cut(stub: _Stub) -> None:
    """Say in a few words what was left out."""
    schema, shape = stub.schema, stub.shape
    variants = list(shape.variants())
    if "type" not in schema and all(each.types == ("object",) for each in variants if not each.choices):
        schema["type"] = ["object", "null"] if any(each.nullable for each in variants) else "object"
    gist = "Same form as the enclosing value." if shape in stub.above else f"Shape: {_gist(shape)}."
    schema["description"] = sentences(schema.get("description", ""), gist)


def _gist(shape: Shape) -> str:
    element = shape.element()
    names = [name for name, member in (element or shape).members().items() if not member.read_only]
    kinds = dict.fromkeys(kind for each in (element or shape).variants() for kind in each.types)
    inner = "{" + brief(", ".join(names), _GIST) + "}" if names else " or ".join(kinds) or "any"
    return f"[{inner}]" if element else inner
