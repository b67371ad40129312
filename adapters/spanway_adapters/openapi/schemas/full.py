"""The JSON Schema 2020-12 that arguments are checked against.

It refuses only what the document clearly rules out. Undeclared members, formats and conditions are left to the API.
"""

from spanway.adapter import Schema
from spanway_adapters.openapi.schemas import files
from spanway_adapters.openapi.schemas.shapes import Shape

_DEEPEST_INLINE = 12


class FullSchemas:
    """Converts the shapes of one tool, and puts those that it meets again into `$defs`."""

    def __init__(self) -> None:
        self._names: dict[tuple[Shape, bool], str] = {}
        self._met: set[Shape] = set()
        self._pending: list[tuple[Shape, bool]] = []

    def convert(self, shape: Shape, *, with_files: bool = False, depth: int = 0) -> Schema:
        if with_files and shape.is_file:
            return files.schema()
        if depth and shape.has_members and (shape in self._met or depth > _DEEPEST_INLINE):
            if (shape, with_files) not in self._names:
                self._names[shape, with_files] = f"d{len(self._names)}"
                self._pending.append((shape, with_files))
            return {"$ref": f"#/$defs/{self._names[shape, with_files]}"}
        self._met.add(shape)
        return own_keywords(shape) | self._members(shape, with_files, depth + 1)

    def definitions(self) -> Schema:
        found = {}
        while self._pending:
            shape, with_files = key = self._pending.pop()
            found[self._names[key]] = self.convert(shape, with_files=with_files)
        return found

    def _members(self, shape: Shape, with_files: bool, depth: int) -> Schema:
        def convert(member: Shape) -> Schema:
            return self.convert(member, with_files=with_files, depth=depth)

        schema: Schema = {}
        if shape.properties:
            schema["properties"] = {name: convert(member) for name, member in shape.properties.items()}
        if required := shape.required:
            schema["required"] = required
        if shape.values:
            schema["additionalProperties"] = convert(shape.values)
        if shape.items:
            schema["items"] = convert(shape.items)
        null = [{"type": "null"}] if shape.nullable else []
        groups = [{"anyOf": [_excused(convert(each), shape) for each in group] + null} for group in shape.choices]
        return schema | (groups[0] if len(groups) == 1 else {"allOf": groups} if groups else {})


def own_keywords(shape: Shape) -> Schema:
    """What a shape asserts of a value itself, leaving its members aside."""
    schema: Schema = {}
    if shape.types:
        types = [*shape.types, *(["null"] if shape.nullable and "null" not in shape.types else [])]
        schema["type"] = types[0] if len(types) == 1 else types
    if shape.enum:
        schema["enum"] = [*shape.enum, None] if shape.nullable else shape.enum
    return schema | shape.bounds


def _excused(alternative: Schema, parent: Shape) -> Schema:
    """An alternative cannot demand a member that its parent makes read-only."""
    if "required" in alternative:
        read_only = {name for name, member in parent.properties.items() if member.read_only}
        alternative["required"] = [name for name in alternative["required"] if name not in read_only]
    return alternative
