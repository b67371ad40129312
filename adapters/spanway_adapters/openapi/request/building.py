"""Puts each argument in its place. None can change the host or the path's shape, or stand in for another."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from spanway import exactjson
from spanway.adapter import Arguments, CallError
from spanway_adapters.openapi import media
from spanway_adapters.openapi.document.model import PLACEHOLDER, Endpoint, Parameter, Place
from spanway_adapters.openapi.request import bodies, styles
from spanway_adapters.openapi.request.inputs import BODY, Inputs, Payload
from spanway_adapters.openapi.request.plan import Request
from spanway_adapters.openapi.request.styles import Pair, UnwritableError
from spanway_adapters.openapi.schemas.shapes import Shape

LONGEST_URL = 60_000
CURSOR = "_cursor"
"""The whole query of a next page, when the API's link cannot be put as arguments."""

# Some servers decode a path, or drop what follows a semicolon, before they resolve its dots.
_DOTS = re.compile(r"(?:^|[/\\])\.\.?(?:$|[/\\;])")
_METHOD = Place("query", "_method")
"""Rails, Laravel and Symfony run a POST as the method that this names."""


@dataclass(slots=True)
class _Draft:
    path: dict[str, str] = field(default_factory=dict)
    query: list[str] = field(default_factory=list)
    headers: list[Pair] = field(default_factory=list)
    cookies: list[Pair] = field(default_factory=list)
    content: bodies.Content | None = None


class Builder:
    def __init__(self, endpoint: Endpoint, inputs: Inputs, secret: Collection[Place], *, writes: bool) -> None:
        self._endpoint = endpoint
        self._inputs = inputs
        self._writes = writes
        fixed = (Place("query", name) for name, _ in parse_qsl(endpoint.fixed_query, keep_blank_values=True))
        self._held = {Place(place.location, _stem(place.name)) for place in (*secret, *fixed, _METHOD)}
        self._claimed = self._held | {Place(each.location, _stem(each.name)) for each in endpoint.parameters}
        self._pieces = [
            piece if index % 2 else quote(piece, safe="%/:@!$&'()*+,;=")
            for index, piece in enumerate(PLACEHOLDER.split(endpoint.path))
        ]

    def build(self, arguments: Arguments) -> Request:
        endpoint, draft = self._endpoint, _Draft()
        for name, value in arguments.items():
            try:
                self._place(draft, name, value)
            except UnwritableError as error:
                raise CallError("invalid_arguments", f"{name} {error}.", "Correct this and call again.") from None
            except (UnicodeError, RecursionError):
                raise CallError("invalid_arguments", f"{name} is not valid text, or is nested too deeply.") from None
        query = arguments.get(CURSOR) or "&".join(filter(None, [endpoint.fixed_query, *draft.query]))
        url = endpoint.server + self._path(draft.path) + (f"?{query}" if query else "")
        if len(url) > LONGEST_URL:
            raise CallError("invalid_arguments", f"The URL would be over {LONGEST_URL:,} characters.", "Send less.")
        return Request(
            statement=f"{endpoint.method} {url}",
            writes=self._writes,
            method=endpoint.method,
            url=url,
            headers=self._headers(draft),
            body=draft.content.data if draft.content else None,
            arguments=arguments,
        )

    def _place(self, draft: _Draft, name: str, value: Any) -> None:
        parameter, payload = self._inputs.parameters.get(name), self._inputs.payload
        if parameter and parameter.media_type and media.kind(parameter.media_type) == "json":
            value = _unwrapped(value, self._inputs.shape(name))
        if parameter is None:
            if name == BODY and payload and (value is not None or payload.kind == "json"):
                value = _unwrapped(value, payload.shape) if payload.kind == "json" else value
                self._refuse_held_fields(value, payload)
                draft.content = bodies.write(value, payload.body, payload.shape, payload.kind)
        elif parameter.location == "path":
            draft.path[parameter.name] = _in_path(parameter, value)
        elif value is None:
            return
        elif parameter.location == "header":
            draft.headers.append((parameter.name, styles.in_header(parameter, value)))
        elif parameter.location == "cookie":
            draft.cookies += self._own(parameter, value, styles.in_cookie(parameter, value))
        elif parameter.location == "query":
            draft.query.append(bodies.query_string(self._own(parameter, value, styles.in_query(parameter, value))))
        elif media.kind(parameter.media_type) == "form":
            draft.query.append(bodies.query_string(self._own(parameter, value, bodies.form_pairs(value, {}))))
        else:
            draft.query += [text for _, text in styles.in_query(parameter, value)]

    def _own(self, parameter: Parameter, value: Any, pairs: list[Pair]) -> list[Pair]:
        """An exploded object names its own pairs, and could name those of a credential or a fixed argument."""
        if isinstance(value, dict):
            location = "cookie" if parameter.location == "cookie" else "query"
            declared = {_stem(name) for name in self._inputs.declared_members(parameter)}
            for stem in (_stem(unquote(name)) for name, _ in pairs):
                foreign = stem != _stem(parameter.name) and stem not in declared
                if Place(location, stem) in (self._claimed if foreign else self._held):
                    raise UnwritableError(f'cannot have a member "{stem[:60]}", which is another parameter')
        return pairs

    def _refuse_held_fields(self, body: Any, payload: Payload) -> None:
        """Many servers read a body and a query as one, so a body must not undo what the query is held to."""
        if not isinstance(body, dict) or payload.kind not in ("json", "form", "multipart"):
            return
        declared = set(map(_stem, payload.shape.members()))
        names = body if payload.kind == "json" else bodies.field_names(body, payload.body.encodings)
        for stem in map(_stem, names):
            held = stem == _METHOD.name or (payload.kind != "json" and Place("query", stem) in self._held)
            if (held and stem not in declared) or (payload.kind != "json" and Place("form", stem) in self._held):
                raise UnwritableError(f'cannot have a member "{stem}", which is not the caller\'s to set')

    def _path(self, values: dict[str, str]) -> str:
        path = "".join(values[piece] if index % 2 else piece for index, piece in enumerate(self._pieces))
        if "/." in path and _DOTS.search(path):
            raise CallError("invalid_arguments", "The path arguments together make a segment of . or ..")
        return path

    def _headers(self, draft: _Draft) -> tuple[Pair, ...]:
        headers = draft.headers
        if not any(name.lower() == "accept" for name, _ in headers):
            headers.append(("Accept", self._endpoint.success.accept))
        if draft.cookies:
            headers.append(("Cookie", "; ".join(f"{name}={text}" for name, text in draft.cookies)))
        if draft.content:
            headers.append(("Content-Type", draft.content.media_type))
        return tuple(headers)


def _in_path(parameter: Parameter, value: Any) -> str:
    text = styles.in_path(parameter, value)
    if not text or value is None:
        raise UnwritableError("is part of the path, so it cannot be empty")
    if "." in text and _DOTS.search(unquote(text)):
        raise UnwritableError('is part of the path, so it cannot be "." or "..", or hold one between slashes')
    return text


def _unwrapped(value: Any, shape: Shape) -> Any:
    """Clients send an argument that has no type as JSON in a string, and no validation can notice that."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[") and not (shape.types or shape.enum or shape.choices):
        with suppress(ValueError):
            return exactjson.loads(value)
    return value


def _stem(name: str) -> str:
    """Servers read `key[]`, `Key` and ` key` as `key`."""
    return name.partition("[")[0].strip().lower()
