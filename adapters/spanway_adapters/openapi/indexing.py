"""What search knows of an operation."""

from itertools import islice
from typing import TYPE_CHECKING, Literal

from spanway.adapter import Entry
from spanway_adapters.openapi.prose import brief
from spanway_adapters.openapi.schemas.replies import member_names

if TYPE_CHECKING:
    from spanway_adapters.openapi.operation import ApiOperation

_MOST_NAMES = 60
_MOST_CHOICES = 12
_EFFECTS: dict[str, Literal["update", "delete"]] = {"PUT": "update", "PATCH": "update", "DELETE": "delete"}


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
        notes=_notes(operation),
        effect=_EFFECTS.get(endpoint.method, "create") if operation.writes else "read",
        secondary=endpoint.deprecated or endpoint.method in ("HEAD", "OPTIONS"),
        suppliers=[each.name for each in operation.service.suppliers.of(operation)],
    )


def _notes(operation: "ApiOperation") -> str:
    inputs = operation.inputs
    members = list(islice(inputs.payload.shape.members().values(), _MOST_NAMES)) if inputs.payload else []
    # Those of the path only repeat its nouns.
    described = {name: each for name, each in inputs.parameters.items() if each.location != "path"}
    said = [each.description for each in described.values()] + [each.description for each in members]
    shapes = [*map(inputs.shape, inputs.parameters), *members]
    choices = [choice for shape in shapes for choice in shape.enum[:_MOST_CHOICES] if isinstance(choice, str)]
    return " ".join([*(brief(text, 100) for text in said), *choices])
