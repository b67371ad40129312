"""How a file is given as an argument."""

from spanway.adapter import Schema

MEMBERS = ("base64", "text", "filename", "content_type")
NOTE = "A file: its text, or an object with base64 or text. Never a path."


def schema() -> Schema:
    return {
        "anyOf": [{"type": "string"}, {"type": "object", "properties": {name: {"type": "string"} for name in MEMBERS}}]
    }
