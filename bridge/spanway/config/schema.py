"""The config's JSON Schema, for editors. `python -m spanway.config.schema` prints it, with every installed adapter."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from spanway.config.models import Config
from spanway.config.plugins import installed, plugin_named

_REFERENCE = {"type": "string", "pattern": r"\$\{"}


class _AsWritten(GenerateJsonSchema):
    """Describes the file and not the models: a `${NAME}` may stand for any scalar, and a section may be empty."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        made = super().generate_inner(schema)
        if schema["type"] in ("int", "float", "bool", "literal"):
            return {"anyOf": [made, _REFERENCE]}
        return made

    def model_schema(self, schema: Any) -> dict[str, Any]:
        made = super().model_schema(schema)
        return made if made.get("required") else made | {"type": ["object", "null"]}


def json_schema() -> dict[str, Any]:
    kinds = [plugin_named(key).settings for key in sorted(installed())]
    models: list[type[BaseModel]] = [Config, *kinds]
    references, schema = models_json_schema([(model, "validation") for model in models], schema_generator=_AsWritten)
    root = schema["$defs"].pop(Config.__name__) | {"title": "Spanway config"}
    root["properties"]["sources"]["additionalProperties"] = {
        "anyOf": [references[kind, "validation"] for kind in kinds]
    }
    free: dict[str, Any] = {"patternProperties": {r"^(x-|\$schema$)": {}}}
    return {"$schema": GenerateJsonSchema.schema_dialect, **root, **free, **schema}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
