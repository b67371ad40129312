"""The schemas that clients see: no references, and small.

They grow breadth first until a budget is spent, so what is cut is always the deepest.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

from spanway import exactjson
from spanway.adapter import Schema
from spanway_adapters.openapi.prose import brief, sentences
from spanway_adapters.openapi.schemas import files, keywords
from spanway_adapters.openapi.schemas.full import own_keywords
from spanway_adapters.openapi.schemas.shapes import Shape

BUDGET = 8_000
"""Bytes for one tool. Its arguments and their own members are listed even past that."""
DEEPEST = 6
_DESCRIPTION = (400, 240, 100)
"""Characters, by depth."""
_LONGEST_ENUM = (1_500, 1_000, 300)
_LONGEST_VALUE = 80


@dataclass(frozen=True, slots=True)
class _Stub:
    """A schema whose members are still to be filled in."""

    schema: Schema
    shape: Shape
    with_files: bool
    depth: int = 0
    above: tuple[Shape, ...] = ()


class PortableSchemas:
    """Converts the shapes of one tool: `add` each argument, then `fill` them all."""

    def __init__(self) -> None:
        self._stubs: deque[_Stub] = deque()
        self._spent = 0

    def add(self, shape: Shape, description: str, example: Any = None, *, with_files: bool = False) -> Schema:
        stub = _stub(shape, with_files, 0, (), description, example)
        self._stubs.append(stub)
        self._spent += len(exactjson.encode(stub.schema))
        return stub.schema

    def fill(self) -> None:
        while self._stubs:
            stub = self._stubs.popleft()
            if not _has_members(stub):
                continue
            essential = stub.depth == 0 and len(stub.above) < 2 and self._spent < 4 * BUDGET
            allowed = stub.depth < DEEPEST and self._spent < BUDGET
            if stub.shape not in stub.above and len(stub.above) < 2 * DEEPEST and (essential or allowed):
                members, stubs = _members(stub)
                cost = len(exactjson.encode(members))
                if essential or self._spent + cost <= BUDGET:
                    stub.schema.update(members)
                    self._spent += cost
                    # Items and alternatives are the same value to a reader, so they do not wait their turn.
                    self._stubs.extendleft(reversed([each for each in stubs if each.depth == stub.depth]))
                    self._stubs.extend(each for each in stubs if each.depth > stub.depth)
                    continue
            _cut(stub)


def _has_members(stub: _Stub) -> bool:
    shape = stub.shape
    return not (stub.with_files and shape.is_file) and bool(
        shape.properties or shape.items or shape.values or shape.choices
    )


def _stub(
    shape: Shape, with_files: bool, depth: int, above: tuple[Shape, ...], description: str = "", example: Any = None
) -> _Stub:
    description = description or brief(shape.description, _DESCRIPTION[min(depth, 2)])
    if shape.deprecated and "deprecated" not in description.lower():
        description = sentences("Deprecated.", description)
    if with_files and shape.is_file:
        return _Stub(files.schema() | {"description": sentences(description, files.NOTE)}, shape, True, depth, above)
    schema = own_keywords(shape)
    if "enum" in schema:
        description = sentences(description, _fit_enum(schema, _LONGEST_ENUM[min(depth, 2)]))
    if "array" in shape.types:
        schema["items"] = {}
    if description:
        schema["description"] = description
    return _Stub(_trimmed(schema) | _hints(shape, example, depth), shape, with_files, depth, above)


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
        return len(exactjson.encode(value)) <= _LONGEST_VALUE
    except RecursionError:
        return False


def _members(parent: _Stub) -> tuple[Schema, list[_Stub]]:
    shape, stubs = parent.shape, list[_Stub]()

    def child(member: Shape, deeper: int) -> Schema:
        stubs.append(_stub(member, parent.with_files, parent.depth + deeper, (*parent.above, shape)))
        return stubs[-1].schema

    members: Schema = {}
    if writable := {name: member for name, member in shape.properties.items() if not member.read_only}:
        members["properties"] = {name: child(member, 1) for name, member in writable.items()}
        if required := [name for name in shape.required if name in writable]:
            members["required"] = required
    elif shape.values:
        # Some vendors refuse additionalProperties, so a map is described in words.
        members["description"] = sentences(parent.schema.get("description", ""), f"Values: {_gist(shape.values)}.")
    if shape.items:
        members["items"] = child(shape.items, 0)
    if alternatives := _alternatives(shape):
        members |= _as_enum(alternatives, shape) or {"anyOf": [child(each, 0) for each in alternatives]}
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
    kinds = {kind for each in shape.variants() for kind in each.types}
    if "type" not in schema and kinds == {"object"} and not any(each.nullable for each in shape.variants()):
        schema["type"] = "object"
    if shape.items and shape.items.types in (("string",), ("integer",), ("number",)) and not shape.items.nullable:
        if not (stub.with_files and shape.items.is_file):
            schema["items"] = {"type": shape.items.types[0]}
    else:
        gist = "Same form as the enclosing value." if shape in stub.above else f"Shape: {_gist(shape)}."
        schema["description"] = sentences(schema.get("description", ""), gist)


def _gist(shape: Shape) -> str:
    element = shape.element()
    names = [name for name, member in (element or shape).members().items() if not member.read_only]
    inner = "{" + brief(", ".join(names), 120) + "}" if names else " or ".join((element or shape).types) or "any"
    return f"[{inner}]" if element else inner
