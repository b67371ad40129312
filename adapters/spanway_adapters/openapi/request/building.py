"""Puts each argument in its place. None can change the host or the path's shape, or stand in for another."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from spanway.adapter import Arguments, CallError
from spanway_adapters.openapi import media
from spanway_adapters.openapi.document.model import PLACEHOLDER, Endpoint, Parameter, Place
from spanway_adapters.openapi.request import bodies, styles
from spanway_adapters.openapi.request.inputs import BODY, Inputs
from spanway_adapters.openapi.request.plan import Request
from spanway_adapters.openapi.request.styles import Pair, UnwritableError

LONGEST_URL = 60_000
CURSOR = "_cursor"
"""The whole query of a next page, when the API's link cannot be put as arguments."""

# Some servers decode a path, or drop what follows a semicolon, before they resolve its dots.
_DOTS = re.compile(r"(?:^|[/\\])\.\.?(?:$|[/\\;])")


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
        self._secret = secret
        self._claimed = {
            Place(place.location, _stem(place.name))
            for place in (*secret, Place("query", "_method"), *(each.place for each in endpoint.parameters))
        }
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
        if parameter is None:
            if name == BODY and payload and (value is not None or payload.kind == "json"):
                if payload.kind in ("form", "multipart") and isinstance(value, dict):
                    self._refuse_secret_fields(value)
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
            secret = {_stem(place.name) for place in self._secret if place.location == location}
            for stem in (_stem(unquote(name)) for name, _ in pairs):
                foreign = stem != _stem(parameter.name) and stem not in declared
                if stem in secret or (foreign and Place(location, stem) in self._claimed):
                    raise UnwritableError(f'cannot have a member "{stem[:60]}", which is another parameter')
        return pairs

    def _refuse_secret_fields(self, form: dict[str, Any]) -> None:
        """Many servers read a form and a query as one."""
        declared = self._inputs.payload.shape.members() if self._inputs.payload else {}
        for name in form:
            if Place("form", name) in self._secret or (Place("query", name) in self._secret and name not in declared):
                raise UnwritableError(f'cannot have a member "{name}", which carries the credential')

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


def _stem(name: str) -> str:
    """Servers read `key[]`, `Key` and ` key` as `key`."""
    return name.partition("[")[0].strip().lower()
