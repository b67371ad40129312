"""Each GET as a resource at `get/<its path>`."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from spanway.adapter import Arguments, Grant, Json, Lookup, Template
from spanway_adapters.openapi import paths
from spanway_adapters.openapi.document.model import PLACEHOLDER
from spanway_adapters.openapi.operation import ApiOperation
from spanway_adapters.openapi.paging.envelope import Envelope
from spanway_adapters.openapi.prose import folded
from spanway_adapters.openapi.request.styles import plain

_ROOT = "get"
_IDENTIFIERS = ("id", "key", "slug", "name", "login", "username", "number", "uuid", "sid")
"""Folded names of the member that identifies an item, for a placeholder whose own name no member has."""


def templates(operations: Sequence[ApiOperation]) -> list[Template]:
    """Of several operations on one path, which only their queries tell apart, the plainest is the resource."""
    by_path: dict[str, ApiOperation] = {}
    for operation in sorted(operations, key=lambda each: len(each.endpoint.key)):
        if operation.endpoint.method == "GET":
            by_path.setdefault(operation.endpoint.path, operation)
    return [Read(by_path[path]) for path in sorted(by_path, key=paths.generality)]


class Read(Template):
    def __init__(self, operation: ApiOperation) -> None:
        self._operation = operation
        self._literal = _ROOT + quote(operation.endpoint.path.partition("{")[0], safe="%/:@!$&'()*+,;=")
        self.name = operation.name

    @cached_property
    def path(self) -> str:  # type: ignore[override]
        parameters = self._operation.inputs.parameters
        asked = [_variable(name) for name, each in parameters.items() if each.required and each.location != "path"]
        return self._template + (f"{{?{','.join(asked)}}}" if asked else "")

    @cached_property
    def description(self) -> str:  # type: ignore[override]
        return self._operation.title

    def offered(self, grant: Grant) -> bool:
        operation = self._operation
        needs_body = operation.endpoint.body is not None and operation.endpoint.body.required
        return not operation.writes and not needs_body and operation.offered(grant)

    async def resolve(self, path: str, grant: Grant) -> Lookup | None:
        path, _, query = path.partition("?")
        if not path.startswith(self._literal) or not (found := paths.pattern(self._template).fullmatch(path)):
            return None
        given: dict[str, list[str]] = {}
        for variable, value in parse_qsl(query, keep_blank_values=True):
            given.setdefault(self._argument(variable), []).append(value)
        for variable, value in zip(PLACEHOLDER.findall(self._template), found.groups(), strict=True):
            given[self._argument(variable)] = [unquote(value)]
        return Lookup(self._operation, {name: self._value(name, texts) for name, texts in given.items()})

    async def complete(self, argument: str, prefix: str, given: Arguments, grant: Grant) -> Sequence[str] | Lookup:
        """From the document's own values where it has them, else from the list that the path goes through."""
        operation, name = self._operation, self._argument(argument)
        if (parameter := operation.inputs.parameters.get(name)) is None:
            return ()
        shape = operation.inputs.shape(name)
        if known := shape.enum or ([True, False] if shape.types == ("boolean",) else []):
            return _starting_with(prefix, known)
        before, found, _ = operation.endpoint.path.partition(f"{{{parameter.name}}}")
        supplier = operation.service.suppliers.list_before(before) if found else None
        if supplier is None or not supplier.offered(grant):
            return ()
        earlier = [given.get(variable) for variable in PLACEHOLDER.findall(self._template)[: before.count("{")]]
        needed = [name for name, each in supplier.inputs.parameters.items() if each.required]
        if not all(earlier) or len(needed) != len(earlier):
            return ()
        arguments = dict(zip(needed, earlier, strict=True))
        return Lookup(supplier, arguments, lambda reply: _starting_with(prefix, _identifiers(reply, parameter.name)))

    @cached_property
    def _template(self) -> str:
        names = {each.name: name for name, each in self._operation.inputs.parameters.items() if each.location == "path"}
        pieces = PLACEHOLDER.split(self._operation.endpoint.path)
        return _ROOT + "".join(
            f"{{{_variable(names[piece])}}}" if index % 2 else quote(piece, safe="%/:@!$&'()*+,;=")
            for index, piece in enumerate(pieces)
        )

    def _argument(self, variable: str) -> str:
        known = self._operation.inputs.parameters
        return (
            variable if variable in known else next((name for name in known if _variable(name) == variable), variable)
        )

    def _value(self, argument: str, texts: list[str]) -> Any:
        """Numbers stay text here: validation converts them."""
        inputs = self._operation.inputs
        if argument in inputs.parameters and "array" in inputs.shape(argument).types:
            return texts if len(texts) > 1 else texts[0].split(",")
        return texts[-1]


def _variable(argument: str) -> str:
    """RFC 6570 allows fewer characters in a name than a tool does."""
    return re.sub(r"\W", "_", argument)


def _identifiers(reply: Any, placeholder: str) -> list[Any]:
    items, wanted = Envelope(Json(reply), {}, None).items, folded(placeholder)
    if not items or not isinstance(items[0], dict):
        return items
    members = {folded(name): name for name, value in items[0].items() if type(value) in (str, int)}
    by_ending = sorted((name for name in members if name and wanted.endswith(name)), key=len, reverse=True)
    numbered = ["number"] if wanted == "index" else []
    usual = _IDENTIFIERS if wanted.endswith("id") else (*_IDENTIFIERS[1:], "id")
    member = next((members[name] for name in (*by_ending, *numbered, *usual) if name in members), None)
    return [item.get(member) for item in items if isinstance(item, dict)]


def _starting_with(prefix: str, values: Sequence[Any]) -> list[str]:
    texts = (plain(value) for value in values if isinstance(value, str | int | float))
    return [text for text in dict.fromkeys(texts) if text.casefold().startswith(prefix.casefold())]
