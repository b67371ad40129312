"""A tool's arguments: which parameters they stand for, what they are called, and their schemas."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from spanway.adapter import Schema
from spanway.catalog.names import distinct
from spanway_adapters.openapi import media
from spanway_adapters.openapi.document.model import Body, Endpoint, Parameter, Place
from spanway_adapters.openapi.prose import brief, sentences
from spanway_adapters.openapi.request import bodies
from spanway_adapters.openapi.schemas import merge_patch
from spanway_adapters.openapi.schemas.full import FullSchemas
from spanway_adapters.openapi.schemas.portable import PortableSchemas
from spanway_adapters.openapi.schemas.shapes import Shape, Shapes

BODY = "body"
_RESERVED = {"_select", "_pages", "_cursor"}
_PORTABLE = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_OWN_HEADERS = {
    *("authorization", "proxy-authorization", "content-type", "content-length", "content-encoding"),
    *("host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "accept-encoding"),
    *("x-http-method-override", "x-http-method", "x-method-override"),
}
"""These carry a login, or decide where a request goes, what it does and how it is framed."""
_SIGNS = {"<": "_lt", ">": "_gt", "!": "_not"}
_FILE = {"type": "string", "format": "binary"}
_TEXT = {"type": "string"}
_OBJECT = {"type": "object"}


@dataclass(frozen=True, slots=True)
class Payload:
    """The `body` argument."""

    body: Body
    shape: Shape
    kind: media.Kind

    @property
    def with_files(self) -> bool:
        return self.kind in ("multipart", "binary")


class Inputs:
    def __init__(self, endpoint: Endpoint, shapes: Shapes, secret: Collection[Place]) -> None:
        """`secret` holds the places of credentials, which no argument may fill."""
        self._shapes = shapes
        self._secret = secret
        self.payload = _payload(endpoint, shapes)
        self.parameters = _named(offered_parameters(endpoint, secret), {BODY} if self.payload else set())
        """By the name of the argument."""

    def shape(self, argument: str) -> Shape:
        return self._shapes.of(self.parameters[argument].schema)

    def declared_members(self, parameter: Parameter) -> Collection[str]:
        return self._shapes.of(parameter.schema).members()

    def portable_schema(self) -> Schema:
        schemas = PortableSchemas()
        limit = 400 if len(self.parameters) < 20 else 160
        properties = {
            name: schemas.add(self.shape(name), self._description(name, limit), parameter.example)
            for name, parameter in self.parameters.items()
        }
        if payload := self.payload:
            description = brief(payload.body.description or payload.shape.description, 240)
            if payload.kind in ("text", "binary") and media.kind(payload.body.media_type) != "any":
                description = sentences(description, f"Sent as {brief(payload.body.media_type, 80)}.")
            elif payload.kind == "json" and not (description or payload.shape.types or payload.shape.choices):
                description = "Any JSON."
            properties[BODY] = schemas.add(payload.shape, description, with_files=payload.with_files)
        schemas.fill()
        return self._root(properties, {})

    def full_schema(self) -> Schema:
        schemas = FullSchemas()
        properties = {name: schemas.convert(self.shape(name)) for name in self.parameters}
        if payload := self.payload:
            properties[BODY] = schemas.convert(payload.shape, with_files=payload.with_files)
        definitions = schemas.definitions()
        return self._root(properties, definitions)

    def _root(self, properties: Schema, definitions: Schema) -> Schema:
        required = [name for name, parameter in self.parameters.items() if parameter.required]
        if payload := self.payload:
            if payload.kind in ("form", "multipart"):
                _leave_out(properties[BODY], [place.name for place in self._secret if place.location == "form"])
            if media.essence(payload.body.media_type) == merge_patch.MEDIA_TYPE:
                for schema in (properties[BODY], *definitions.values()):
                    merge_patch.loosen(schema)
            required += [BODY] if payload.body.required else []
        rest = {"required": required, "$defs": definitions}
        return {"type": "object", "properties": properties} | {key: value for key, value in rest.items() if value}

    def _description(self, argument: str, limit: int) -> str:
        parameter = self.parameters[argument]
        return sentences(
            "Deprecated." if parameter.deprecated and "deprecated" not in parameter.description.lower() else "",
            brief(parameter.description or self.shape(argument).description, limit),
            f'Sent as the {parameter.location} parameter "{parameter.name}".' if argument != parameter.name else "",
        )


def offered_parameters(endpoint: Endpoint, secret: Collection[Place]) -> list[Parameter]:
    offered = []
    for parameter in endpoint.parameters:
        place = parameter.place
        if place.location == "header" and place.name == "accept":
            offered.append(replace(parameter, required=False))
        elif place not in secret and not (place.location == "header" and place.name in _OWN_HEADERS | {"cookie"}):
            offered.append(parameter)
    return offered


def _named(parameters: list[Parameter], taken: set[str]) -> dict[str, Parameter]:
    """A parameter keeps its name if it can, and those of the path have the first claim."""
    taken = taken | _RESERVED
    names: dict[int, str] = {}
    for index, parameter in enumerate(parameters):
        if parameter.name not in taken and _PORTABLE.fullmatch(parameter.name):
            taken.add(names.setdefault(index, parameter.name))
    for index, parameter in enumerate(parameters):
        if index not in names:
            taken.add(names.setdefault(index, next(name for name in _aliases(parameter) if name not in taken)))
    return {names[index]: parameter for index, parameter in enumerate(parameters)}


def _aliases(parameter: Parameter) -> Iterable[str]:
    spelt = "".join(_SIGNS.get(character, character) for character in parameter.name)
    bare = re.sub(r"[^a-zA-Z0-9_.-]+", "_", spelt).strip("_")[:52] or "value"
    return bare, f"{bare}_{parameter.location}", distinct(bare, f"{parameter.location} {parameter.name}")


def _payload(endpoint: Endpoint, shapes: Shapes) -> Payload | None:
    if (body := endpoint.body) is None:
        return None
    shape = shapes.of(body.schema)
    if endpoint.method in ("GET", "HEAD") and not (body.required or shape.members() or shape.element()):
        return None
    kind = bodies.kind_of(body, shape)
    if kind == "binary" and not shape.is_structured:
        shape = shapes.of(_FILE)
    elif kind == "text" and not shape.types:
        shape = shapes.of(body.schema, _TEXT)
    elif kind in ("form", "multipart") and not shape.is_structured:
        shape = shapes.of(_OBJECT)
    return Payload(body, shape, kind)


def _leave_out(schema: Schema, names: list[str]) -> None:
    for name in names:
        schema.get("properties", {}).pop(name, None)
        if name in schema.get("required", ()):
            schema["required"].remove(name)
