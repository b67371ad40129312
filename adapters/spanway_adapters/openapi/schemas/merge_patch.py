"""A merge patch (RFC 7396) has the schema of what it patches, but may leave a member out or clear it with null."""

from spanway.adapter import Schema

MEDIA_TYPE = "application/merge-patch+json"


def loosen(schema: Schema) -> None:
    """In place. The items of a list are left alone, since a list is replaced whole."""
    schema.pop("required", None)
    values = [schema["additionalProperties"]] if "additionalProperties" in schema else []
    for inner in (*schema.get("anyOf", ()), *schema.get("allOf", ())):
        loosen(inner)
    for member in (*schema.get("properties", {}).values(), *values):
        loosen(member)
        _allow_null(member)


def _allow_null(schema: Schema) -> None:
    if "$ref" in schema:
        schema["anyOf"] = [{"$ref": schema.pop("$ref")}]
    for group in (schema, *schema.get("allOf", ())):
        if "anyOf" in group and {"type": "null"} not in group["anyOf"]:
            group["anyOf"].append({"type": "null"})
    if isinstance(kinds := schema.get("type"), str | list) and "null" not in kinds:
        schema["type"] = [*([kinds] if isinstance(kinds, str) else kinds), "null"]
    if None not in schema.get("enum", [None]):
        schema["enum"] = [*schema["enum"], None]
