"""One view of a schema for every dialect: references followed, `allOf` merged, and each keyword fit for use."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from spanway_adapters.openapi.document.nodes import Node, flag, mapping, sequence, text, texts
from spanway_adapters.openapi.document.references import DanglingError, Document
from spanway_adapters.openapi.schemas import keywords


class Shapes:
    """The shapes of one document. The same parts give the same object, so a recursive schema is a finite graph."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._known: dict[tuple[int, ...], Shape] = {}

    def of(self, *nodes: Any) -> "Shape":
        """The shape of a value that meets all of `nodes`."""
        parts, name = self.parts(nodes)
        key = tuple(map(id, parts))
        return self._known.get(key) or self._known.setdefault(key, Shape(self, parts, name))

    def parts(self, nodes: Sequence[Any]) -> tuple[list[Node], str]:
        """The objects that apply to one value, nearest first, and the name of the first that has one."""
        parts, name, seen = [], "", set()
        pending = list(reversed(nodes))
        while pending:
            node = pending.pop()
            if not isinstance(node, dict) or id(node) in seen:
                continue
            seen.add(id(node))
            if node.keys() - {"$ref", "allOf"}:
                parts.append(node)
            # `anyOf: [X, null]` is how 3.1 says "X or null", and leaves nothing to choose.
            pending += [group[0] for group in keywords.choices(node) if len(group) == 1]
            pending += reversed(sequence(node.get("allOf")))
            if isinstance(reference := node.get("$ref"), str):
                name = name or _name_of(reference)
                with suppress(DanglingError):
                    pending.append(self._document.target(reference))
        return parts, name

    def resolved(self, node: Any) -> Node:
        """Authors also put a whole map of properties behind a reference."""
        try:
            return self._document.resolve(node)
        except DanglingError:
            return {}


def _name_of(reference: str) -> str:
    """That of the component, or of the file."""
    file, _, fragment = unquote(reference).partition("#")
    return fragment.rpartition("/")[2] or file.rpartition("/")[2].rpartition(".")[0]


class Shape:
    """What a schema says of a value. Its members are shapes too, made when they are first asked for."""

    def __init__(self, shapes: Shapes, parts: list[Node], name: str) -> None:
        self._shapes = shapes
        self._parts = parts
        self.name = name
        nearest: Node = parts[0] if len(parts) == 1 else {k: v for part in reversed(parts) for k, v in part.items()}
        self._nearest = nearest
        self.types = keywords.types(parts)
        """Without null; empty when any will do."""
        self.nullable = keywords.nullable(parts)
        self.enum = keywords.enum(nearest, self.types)
        self.format = text(nearest.get("format"))
        self.description = text(nearest.get("description"))
        self.read_only = flag(nearest.get("readOnly"))
        self.write_only = flag(nearest.get("writeOnly"))
        self.deprecated = flag(nearest.get("deprecated"))

    @property
    def bounds(self) -> Node:
        return keywords.bounds(self._parts)

    @property
    def default(self) -> Any:
        return self._nearest.get("default")

    @property
    def example(self) -> Any:
        return self._nearest.get("example", next(iter(sequence(self._nearest.get("examples"))), None))

    @property
    def xml(self) -> Node:
        return mapping(self._nearest.get("xml"))

    @property
    def media_type(self) -> str:
        return text(self._nearest.get("contentMediaType"))

    @property
    def is_file(self) -> bool:
        """Whether this is raw bytes, where the body can carry them."""
        if self.format in ("binary", "file") or self._nearest.get("type") == "file":
            return "array" not in self.types
        return bool(self.media_type) and "contentEncoding" not in self._nearest and self.types in ((), ("string",))

    @property
    def has_members(self) -> bool:
        return bool(self.properties or self.items or self.values or self.choices)

    @property
    def is_structured(self) -> bool:
        return not self.is_file and any("object" in each.types or "array" in each.types for each in self.variants())

    @cached_property
    def properties(self) -> dict[str, "Shape"]:
        nodes: dict[str, list[Any]] = {}
        for part in self._parts:
            for name, node in self._shapes.resolved(part.get("properties")).items():
                if isinstance(node, dict) or node is True:
                    nodes.setdefault(name, []).append(node)
        return {name: self._shapes.of(*each) for name, each in nodes.items()}

    @property
    def required(self) -> list[str]:
        """The members that a request must have, which a read-only one is not."""
        named = (name for part in self._parts for name in texts(sequence(part.get("required"))))
        members = self.members()
        return [name for name in dict.fromkeys(named) if name not in members or not members[name].read_only]

    @cached_property
    def items(self) -> "Shape | None":
        """None for a tuple as well, whose positions are left to the API."""
        nodes = [part["items"] for part in self._parts if isinstance(part.get("items"), dict)]
        return self._shapes.of(*nodes) if nodes and "prefixItems" not in self._nearest else None

    @cached_property
    def values(self) -> "Shape | None":
        """The shape of the members that are not named."""
        node = self._nearest.get("additionalProperties")
        usable = node and isinstance(node, dict) and "patternProperties" not in self._nearest
        return self._shapes.of(node) if usable else None

    @cached_property
    def choices(self) -> list[list["Shape"]]:
        """Lists of alternatives other than null, from each of which one must fit."""
        groups = [group for part in self._parts for group in keywords.choices(part) if len(group) > 1]
        shaped = [[self._shapes.of(node) for node in group] for group in groups]
        # A child that extends its parent inherits the parent's list of children, and has already made that choice.
        return [group for group in shaped if not any(map(self._extends, group))]

    def _extends(self, other: "Shape") -> bool:
        return bool(other._parts) and set(map(id, other._parts)) <= set(map(id, self._parts))

    def variants(self) -> Iterator["Shape"]:
        """This shape and its alternatives, however nested."""
        found = [self]
        for shape in found:
            yield shape
            found += [each for group in shape.choices for each in dict.fromkeys(group) if each not in found]

    def members(self) -> dict[str, "Shape"]:
        """The properties of every variant."""
        if not self.choices:
            return self.properties
        found: dict[str, Shape] = {}
        for variant in self.variants():
            for name, shape in variant.properties.items():
                found.setdefault(name, shape)
        return found

    def element(self) -> "Shape | None":
        """The items of the first variant that is a list."""
        return next((each.items for each in self.variants() if each.items), None)
