import json
import re
from pathlib import Path

import pytest
import typer
import yaml
from jsonschema_rs import Draft202012Validator

from spanway.cli.main import COMMANDS, build
from spanway.config.schema import json_schema

ROOT = Path(__file__).parents[2]
FILES = [
    file
    for folder in ("configs", "examples", "bridge")
    for file in sorted((ROOT / folder).rglob("*.yaml"))
    if re.search(r"(?m)^sources:", text := file.read_text()) and "jsonrpc:" not in text
]


def documented(page):
    """Every word that the page sets as code."""
    spans = re.findall(r"```.*?```|`[^`]+`", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return set(re.findall(r"[\w-]+", " ".join(spans)))


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "configs/spanway.schema.json").read_text())
    assert published == json_schema(), "run: python -m spanway.config.schema > configs/spanway.schema.json"


@pytest.mark.parametrize("file", FILES, ids=lambda file: str(file.relative_to(ROOT)))
def test_the_schema_accepts_the_configs_that_we_ship(file):
    Draft202012Validator(json_schema()).validate(yaml.safe_load(file.read_text()))


@pytest.mark.parametrize(
    ("settings", "valid"),
    [
        ({"limits": {"rows": "${ROWS}"}, "writes": "${WRITES:-deny}", "mask": None}, True),
        ({"limits": {"rows": "many"}}, False),
        ({"wirtes": "allow"}, False),
        ({"database": "shop.db"}, False),
    ],
)
def test_the_schema_judges_a_source_as_the_loader_does(settings, valid):
    config = {"x-anchors": 1, "sources": {"git": {"openapi": "api.json", **settings}}}
    assert Draft202012Validator(json_schema()).is_valid(config) == valid


def test_every_key_is_in_the_manual():
    schema = json_schema()
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())}
    assert keys - documented("configuration.md") == set()


def test_every_command_and_flag_is_in_the_manual():
    commands = list(typer.main.get_command(build(COMMANDS)).commands.values())
    commands += [inner for command in commands for inner in getattr(command, "commands", {}).values()]
    flags = {flag for command in commands for option in command.params for flag in option.opts if flag.startswith("--")}
    assert (flags | {command.name for command in commands}) - documented("cli.md") == set()
