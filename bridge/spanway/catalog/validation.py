"""Checks arguments against an operation's full schema, and forgives the ways clients misspell a value."""

import json
import logging
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NoReturn

from jsonschema_rs import Draft202012Validator, ValidationError

from spanway import exactjson
from spanway.adapter import Arguments, Operation, Schema
from spanway.errors import CallError, did_you_mean

logger = logging.getLogger(__name__)

_ROUNDS = 4  # A string may hold an object that holds a number in a string, and so on.
_MOST_FLAWS = 1000
_REPORTED = 3
_ABSENT: Any = object()
_TYPES: dict[str, type | tuple[type, ...]] = {
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}

Repair = tuple[Sequence[str | int], Any]


class Validator:
    def __init__(self, operation: Operation[Any], fixed: Arguments) -> None:
        schema = operation.full_schema()
        self._fixed = fixed
        self._known = dict.fromkeys(name for name in schema.get("properties", ()) if name not in fixed)
        self._required = [name for name in schema.get("required", ()) if name not in fixed]
        try:
            self._compiled = _compile(schema)
        except ValueError as error:
            logger.warning("%s is checked against its listed schema alone: %s", operation.name, str(error)[:200])
            self._compiled = _compile(operation.input_schema())

    def validate(self, arguments: Arguments) -> Arguments:
        """The arguments as the operation should get them, or CallError."""
        for name in arguments:
            if name not in self._known:
                raise self._unknown(name)
        repaired, flaws = self._repaired({**arguments, **self._fixed})
        if flaws:
            raise self._refusal(flaws)
        return repaired

    def flaw_in_fixed(self) -> tuple[str, str] | None:
        """The name of a fixed argument whose value would fail every call, and what is wrong with it."""
        _, flaws = self._repaired(dict(self._fixed))
        return next(((str(flaw.instance_path[0]), _said(flaw)) for flaw in flaws if flaw.instance_path), None)

    def _repaired(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], list[ValidationError]]:
        flaws: list[ValidationError] = []
        for _ in range(_ROUNDS):
            try:
                flaws = self._flaws(arguments)
            except ValueError:  # The validator takes plain floats only, and an exact one is of a subclass.
                flaws = self._flaws(json.loads(exactjson.encode(arguments)))
            repairs = [repair for flaw in flaws for repair in _repairs(flaw, arguments)]
            if not repairs:
                break
            arguments = exactjson.loads(exactjson.encode(arguments))  # A copy: the audit keeps the original.
            for path, value in {tuple(path): value for path, value in repairs}.items():
                _put(arguments, path, value)
        return arguments, flaws

    def _flaws(self, arguments: Arguments) -> list[ValidationError]:
        if self._compiled.is_valid(arguments):
            return []
        return [flaw for flaw in islice(self._compiled.iter_errors(arguments), _MOST_FLAWS) if _matters(flaw)]

    def _unknown(self, name: str) -> CallError:
        takes = f"It takes {_some(self._known)}." if self._known else "It takes no arguments."
        if "body" in self._known:
            takes += " What belongs in the request body goes inside body."
        return CallError("invalid_arguments", f'No argument "{name[:80]}".', did_you_mean(name, self._known, takes))

    def _refusal(self, flaws: Sequence[ValidationError]) -> CallError:
        message = "; ".join(dict.fromkeys(_said(flaw) for flaw in flaws[:_REPORTED]))
        lacking = any(flaw.kind.name == "required" and not flaw.instance_path for flaw in flaws)
        hint = f"Required: {_some(self._required)}." if lacking else "Correct this and call again."
        return CallError("invalid_arguments", f"{message}.", hint)


def _compile(schema: Schema) -> Draft202012Validator:
    return Draft202012Validator(schema, validate_formats=False, retriever=_nothing_remote)


def _nothing_remote(uri: str) -> NoReturn:
    raise ValueError(f"{uri} is outside the schema")


def _matters(flaw: ValidationError) -> bool:
    """Documents often say `oneOf` of choices that overlap, and their APIs take a value that fits several."""
    branches = _branches(flaw)
    return not branches or all(any(map(_matters, branch)) for branch in branches)


def _branches(flaw: ValidationError) -> list[list[ValidationError]]:
    branches: list[list[ValidationError]] = getattr(flaw.kind, "context", [])
    return branches


def _repairs(flaw: ValidationError, arguments: Arguments) -> list[Repair]:
    path = flaw.instance_path
    value = _at(arguments, path)  # The flaw's own copy may have lost digits.
    if value is None and len(path) == 1:
        return [(path, _ABSENT)]  # Some clients send null for every argument that the model left out.
    for branch in _branches(flaw):
        repairs = [_repairs(part, arguments) for part in branch]
        if all(repairs):
            return [repair for some in repairs for repair in some]
    return [(path, other) for other in _other_spellings(value) if path and _fits(other, flaw)]


def _other_spellings(value: Any) -> list[Any]:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return [exactjson.dumps(value)]
    try:
        return [exactjson.loads(value)] if isinstance(value, str) else []
    except ValueError:
        return []


def _fits(value: Any, flaw: ValidationError) -> bool:
    wanted = flaw.kind.as_dict()
    if flaw.kind.name == "enum":
        return any(type(option) is type(value) and option == value for option in wanted["options"])
    if flaw.kind.name != "type":
        return False
    if isinstance(flaw.instance, str):
        names = ["boolean"] if isinstance(value, bool) else list(_TYPES)
        return any(name in names and isinstance(value, _TYPES[name]) for name in wanted["types"])
    return "string" in wanted["types"]


def _at(value: Any, path: Sequence[str | int]) -> Any:
    for step in path:
        value = value[int(step)] if isinstance(value, list) else value[str(step)]
    return value


def _put(arguments: Arguments, path: Sequence[str | int], value: Any) -> None:
    holder = _at(arguments, path[:-1])
    last = path[-1] if isinstance(holder, list) else str(path[-1])
    if value is _ABSENT:
        del holder[last]
    else:
        holder[last] = value


def _said(flaw: ValidationError) -> str:
    """Of several choices, the complaint of the one that came nearest is the one that a model can act on."""
    while branches := _branches(flaw):
        nearest = min(branches, key=lambda branch: (_wrong_kind(branch, flaw), len(branch)))
        flaw = nearest[0]
    message = flaw.message if len(flaw.message) < 400 else f"{flaw.message[:100]} ... {flaw.message[-250:]}"
    if flaw.kind.name == "enum":
        message = f"{exactjson.dumps(flaw.instance)[:80]} is not one of {_some(flaw.kind.as_dict()['options'])}"
    return f"{'.'.join(map(str, flaw.instance_path))}: {message}" if flaw.instance_path else message


def _wrong_kind(branch: list[ValidationError], whole: ValidationError) -> bool:
    return any(part.kind.name == "type" and part.instance_path == whole.instance_path for part in branch)


def _some(values: Iterable[Any], most: int = 30) -> str:
    shown = [str(value)[:64] for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
