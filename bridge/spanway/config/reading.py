"""Reads a YAML or JSON config into plain data, and remembers the line of every key."""

import codecs
import re
from pathlib import Path
from typing import Any

import yaml

from spanway.errors import ConfigError, KeyPath

MOST_BYTES = 4_000_000
MOST_VALUES = 200_000
DEEPEST = 40

_STANDARD_TAG = "tag:yaml.org,2002:"
_MERGE = f"{_STANDARD_TAG}merge"
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,40})(\.\d+)?")
_QUOTED_WORD = re.compile(r" '[^'<]{2,}'")
_BOMS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}

Lines = dict[KeyPath, int]


def read_text(file: Path) -> str:
    """The text of a small file, in whichever Unicode encoding an editor chose."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}.", "Check the path.") from None
    if len(data) > MOST_BYTES:
        raise ConfigError(f"{file} is larger than {MOST_BYTES:,} bytes.", "Check that it is the right file.")
    try:
        return data.decode(_BOMS.get(data[:2], "utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{file}:{line}: This is not UTF-8 text.", "Save the file as UTF-8.") from None


def read(file: Path) -> tuple[Any, Lines]:
    text = read_text(file)
    if text.lstrip().startswith("{"):
        text = text.replace("\t", " ")  # JSON may be indented with tabs, and YAML may not.
    try:
        root = yaml.compose(text, _Composer)
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a password.
        problem = _QUOTED_WORD.sub("", (error.problem or "").removeprefix("but "))
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "Check the indentation (spaces, not tabs), and quote a value that holds *, {, # or a colon."
        if "\xa0" in "".join(text.splitlines()[max(line - 2, 0) : line]):
            hint = "There is a no-break space here, as from a web page. Type a plain space in its place."
        raise ConfigError(f"{file}:{line}: This is not valid YAML: {problem}.", hint) from None
    except yaml.YAMLError:
        raise ConfigError(f"{file} holds a control character.", "Save it as plain UTF-8 text.") from None
    builder = _Builder(file)
    return None if root is None else builder.build(root, ()), builder.lines


class _Composer(yaml.SafeLoader):
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > DEEPEST:
            raise yaml.MarkedYAMLError(problem=f"it is nested over {DEEPEST} deep", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class _Builder:
    def __init__(self, file: Path) -> None:
        self.lines: Lines = {}
        self._file = file
        self._values = 0

    def build(self, node: yaml.Node, path: KeyPath) -> Any:
        self._count(node, len(path))
        if not node.tag.startswith(_STANDARD_TAG):
            raise self._error(node, "YAML tags are not read.", "Write ${NAME} for a variable, or quote a leading !.")
        self.lines.setdefault(path, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*path, index)) for index, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return _scalar(node)
        built = {}
        for name, (key, value) in self._members(node, len(path)).items():
            self.lines[*path, name] = key.start_mark.line + 1
            built[name] = self.build(value, (*path, name))
        return built

    def _members(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        self._count(node, depth)
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, "<< merges mappings only.", "Point it at an anchor on a mapping.")
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._members(part, depth + 1) | merged
            elif not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "A key must be plain text.", "Quote a value that starts with { or [.")
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise self._error(key, f'The key "{key.value}" is repeated from line {first}.', "Keep one of them.")
            else:
                own[key.value] = (key, value)
        return merged | own

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._values += 1
        if self._values > MOST_VALUES or depth > DEEPEST:
            limit = f"{MOST_VALUES:,} values or {DEEPEST} levels"
            raise self._error(node, f"The config expands to more than {limit}.", "Look for aliases that nest.")

    def _error(self, node: yaml.Node, message: str, hint: str) -> ConfigError:
        return ConfigError(f"{self._file}:{node.start_mark.line + 1}: {message}", hint)


def _scalar(node: Any) -> Any:
    """Only what reads back the same becomes a number, so that `no`, `007` and `1.10` stay what was typed."""
    text: str = node.value
    if node.style or (node.tag.endswith(":str") and _NUMBER.fullmatch(text)):
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins JSON's \ud83d\ude00.
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _NUMBER.fullmatch(text) and str(number := float(text) if "." in text else int(text)) == text:
        return number
    return text
