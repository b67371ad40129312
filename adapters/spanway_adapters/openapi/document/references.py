"""A document's files, and the way from a `$ref` to what it names."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from spanway_adapters.openapi.document.nodes import Node, mapping, text
from spanway_adapters.openapi.document.syntax import thaw

_LONGEST_CHAIN = 50
_LAZY = ("components", "definitions")
# The keys of these are names that an author chose, so `example` and `x-id` mean nothing special there.
_NAME_MAPS = {"", "properties", "schemas", "definitions", "$defs", "parameters", "responses", "headers"}


class DanglingError(LookupError):
    """A reference that leads nowhere. Its text is a sentence."""


@dataclass
class Document:
    """References in `root` that stay inside it are as written. All others start with a key of `files`."""

    name: str
    url: str
    """Where it was fetched from in the end; empty for a local file."""
    data: bytes
    root: Node
    files: dict[str, Any] = field(default_factory=dict)
    """Each tree by its URL, or the DanglingError that says why it was not loaded."""
    _targets: dict[str, Any] = field(default_factory=dict)

    def member(self, key: str) -> Any:
        return thaw(self.root, key) if key in self.root else None

    def target(self, reference: str) -> Any:
        """What one reference names, which may be another reference."""
        if reference not in self._targets:
            self._targets[reference] = thaw(*self.locate(reference))
        return self._targets[reference]

    def resolve(self, node: Any) -> Node:
        """An object with its references followed. Members beside a `$ref` win over those of its target."""
        resolved = mapping(node)
        for _ in range(_LONGEST_CHAIN):
            if not isinstance(reference := resolved.get("$ref"), str):
                return resolved
            beside = {key: value for key, value in resolved.items() if key != "$ref"}
            target = mapping(self.target(reference))
            resolved = target | beside if beside else target
        raise DanglingError(f"The $ref {node['$ref']} leads round in a circle.")

    def locate(self, reference: str, detours: int = 0) -> tuple[Any, Any]:
        """The holder and key of a reference's target, which is not parsed for this."""
        file, _, fragment = reference.partition("#")
        tree = self.files.get(file) if file else self.root
        if isinstance(tree, DanglingError):
            raise DanglingError(*tree.args)
        if tree is not None:
            # Authors often forget to percent-encode, and sometimes the leading slash.
            for pointer in (unquote(fragment), fragment):
                if found := self._walk(tree, pointer, detours):
                    return found
            if "/" not in fragment and (anchored := self._anchored(tree, fragment)):
                return [anchored], 0
        raise DanglingError(f"The $ref {file.rpartition('/')[2]}#{fragment} leads nowhere.")

    def _anchored(self, tree: Any, anchor: str) -> Node | None:
        if b"$anchor" not in self.data and tree is self.root:
            return None
        return next((node for node in objects(tree) if node.get("$anchor") == anchor), None)

    def _walk(self, tree: Any, pointer: str, detours: int) -> tuple[Any, Any] | None:
        holder: Any = [tree]
        key: str | int = 0
        steps = pointer.removeprefix("/").split("/") if pointer not in ("", "/") else []
        for depth, step in enumerate(steps):
            holder = thaw(holder, key, lazily=steps[0] in _LAZY and depth <= (2 if steps[0] == "components" else 1))
            key = step.replace("~1", "/").replace("~0", "~")
            # `schemas: {$ref: schemas.yaml}` is against the specification, and common.
            if isinstance(holder, dict) and key not in holder and "$ref" in holder and detours < _LONGEST_CHAIN:
                onward = text(thaw(holder, "$ref"))
                return self.locate("/".join([onward if "#" in onward else f"{onward}#", *steps[depth:]]), detours + 1)
            if isinstance(holder, list) and step.isdecimal() and len(step) < 9 and int(step) < len(holder):
                key = int(step)
            elif not isinstance(holder, dict) or key not in holder:
                return None
        return holder, key


def objects(tree: Any) -> Iterator[Node]:
    """Every object in a tree, once, less those in examples and extensions."""
    seen: set[int] = set()
    pending: list[tuple[str, Any]] = [("", tree)]
    while pending:
        name, node = pending.pop()
        if not isinstance(node, dict | list) or id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, list):
            pending += [("item", item) for item in node]
        else:
            yield node
            pending += [(key, thaw(node, key)) for key in list(node) if name in _NAME_MAPS or not _is_aside(key)]


def _is_aside(key: str) -> bool:
    return key in ("example", "examples") or key.startswith("x-")
