"""Makes a path template and its parameters agree."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import quote

from spanway_adapters.openapi.document.model import PLACEHOLDER, Parameter, Place, Style

_QUERY_EXPRESSION = re.compile(r"\{[?&]([^{}]*)\}")
_TEXT = {"type": "string"}


@dataclass(frozen=True, slots=True)
class Route:
    path: str
    fixed_query: str
    parameters: list[Parameter]


def route(key: str, parameters: list[Parameter], repaired: Callable[[str], None]) -> Route:
    """Authors put a query or a fragment into a key to tell two operations on one path apart."""
    in_query = [name.rstrip("*") for names in _QUERY_EXPRESSION.findall(key) for name in names.split(",")]
    path, _, query = _QUERY_EXPRESSION.sub("", key).partition("#")[0].strip().partition("?")
    fixed, parameters = _split_query(query, in_query, parameters)
    path, parameters = _match_placeholders(path if path.startswith("/") else f"/{path}", parameters, repaired)
    return Route(path, fixed, parameters)


def _split_query(query: str, optional: list[str], parameters: list[Parameter]) -> tuple[str, list[Parameter]]:
    """What is constant in a key's query, and the parameters with those that fill the rest."""
    if not query and not optional:
        return "", parameters
    declared = {each.name for each in parameters if each.location == "query"}
    constant: dict[str, str] = {}
    variable = {name: f"{{{name}}}" for name in optional}
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if PLACEHOLDER.search(value):
            variable[name] = value
        elif value or name not in declared:
            constant[pair] = name
    in_path = {each.name: each for each in parameters if each.location == "path"}
    taken = {Place("path", name) for value in variable.values() for name in PLACEHOLDER.findall(value)}
    taken |= {Place("query", name) for name in constant.values()}
    kept = [each for each in parameters if each.place not in taken]
    kept += [_filling(name, value, in_path) for name, value in variable.items() if name not in declared]
    return "&".join(quote(pair, safe="%=/:,$[]") for pair in constant), kept


def _filling(name: str, template: str, in_path: dict[str, Parameter]) -> Parameter:
    """The query parameter for `name={placeholder}`. With other text around that, the whole value is the argument."""
    whole = PLACEHOLDER.fullmatch(template)
    if whole and whole[1] in in_path:
        return replace(in_path[whole[1]], name=name, location="query", style=Style())
    description = "" if whole else f"Of the form {template}"
    return Parameter(
        name=name, location="query", style=Style(), schema=_TEXT, required=not whole, description=description
    )


def _match_placeholders(
    path: str, parameters: list[Parameter], repaired: Callable[[str], None]
) -> tuple[str, list[Parameter]]:
    declared = {each.name: each for each in parameters if each.location == "path"}
    if "/:" in path:
        path = re.sub(r"(?<=/):(\w+)", lambda found: f"{{{found[1]}}}" if found[1] in declared else found[0], path)
    path = PLACEHOLDER.sub(lambda found: f"{{{_declared_as(found[1], declared)}}}", path)
    used = dict.fromkeys(PLACEHOLDER.findall(path))
    for name in [name for name in declared if name not in used]:
        repaired(f'The path has no place for its parameter "{name}", which is left out.')
    for name in [name for name in used if name not in declared]:
        repaired(f'The placeholder "{name}" is not declared; it is taken as text.')
        declared[name] = Parameter(
            name=name, location="path", style=Style("simple", False), required=True, schema=_TEXT
        )
    return path, [declared[name] for name in used] + [each for each in parameters if each.location != "path"]


def _declared_as(placeholder: str, declared: dict[str, Parameter]) -> str:
    """Routers leave their own marks in a placeholder: `{+name}`, `{key+}`, `{id:int}`, `{name=projects/*}`."""
    if placeholder in declared:
        return placeholder
    bare = re.split("[:=]", placeholder)[0].strip("+* ") or placeholder
    return next((name for name in declared if name.lower() == bare.lower()), bare)
