"""Makes a path template and its parameters agree."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import quote

from spanway_adapters.openapi.document.model import PLACEHOLDER, Parameter, Style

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
    fixed, placeholders = [], {name: name for name in optional}
    declared = {each.name for each in parameters if each.location == "query"}
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if found := PLACEHOLDER.search(value):
            placeholders[found[1]] = name
        elif name not in declared:
            fixed.append(quote(pair, safe="%=/:,$[]"))
    kept = [each for each in parameters if not (each.location == "path" and each.name in placeholders)]
    misplaced = {each.name: each for each in parameters if each.location == "path"}
    for placeholder, name in placeholders.items():
        if name not in declared:
            known = misplaced.get(placeholder) or Parameter(name=name, location="query", style=Style(), schema=_TEXT)
            kept.append(replace(known, name=name, location="query", style=Style()))
    return "&".join(fixed), kept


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
