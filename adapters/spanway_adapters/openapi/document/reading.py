"""Reads a document into the model. A flawed operation is repaired or skipped, and never takes the rest down."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from spanway.adapter import Finding
from spanway_adapters.openapi import urls
from spanway_adapters.openapi.document import parts, swagger
from spanway_adapters.openapi.document.model import PLACEHOLDER, TOKEN, Api, Body, Endpoint, Parameter, Place, Success
from spanway_adapters.openapi.document.nodes import Node, flag, mapping, sequence, text, texts
from spanway_adapters.openapi.document.parts import FlawError
from spanway_adapters.openapi.document.references import DanglingError, Document
from spanway_adapters.openapi.document.routes import route
from spanway_adapters.openapi.document.syntax import thaw

_METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}
_LONGEST_VERSION = 20
"""A longer one is a timestamp or a commit, which tells a model nothing."""


class Reader:
    def __init__(self, document: Document, base_url: str | None) -> None:
        self._document = document
        self._base_url = base_url
        self._keys = self._key_schemes()
        self._shared: dict[str, Parameter] = {}
        self._joint_keys: list[str] = []
        self._subject = ""
        self.findings: list[Finding] = []

    def read(self) -> Api:
        info = mapping(self._document.member("info"))
        tags = map(mapping, sequence(self._document.member("tags")))
        version = text(info.get("version"))
        return Api(
            title=f"{text(info.get('title')) or 'API'} {version if len(version) <= _LONGEST_VERSION else ''}".strip(),
            description=text(info.get("description")),
            tags={text(tag.get("name")): text(tag.get("description")) for tag in tags},
            endpoints=list(self._endpoints()),
            key_places=list(self._keys.values()),
            joint_keys=self._joint_keys,
        )

    def _endpoints(self) -> Iterator[Endpoint]:
        for key, item in self._path_items():
            methods = {name.upper(): node for name, node in item.items() if name.lower() in _METHODS}
            for method, node in (methods | mapping(item.get("additionalOperations"))).items():
                self._subject = f"{method} {key}"
                try:
                    yield self._endpoint(method, key, item, node)
                except (FlawError, DanglingError) as flaw:
                    self.findings.append(Finding("skipped", self._subject, str(flaw)))

    def _path_items(self) -> Iterator[tuple[str, Node]]:
        # Azure keeps the paths that have a query under x-ms-paths.
        paths = self._lenient(self._document.member("paths")) | mapping(self._document.member("x-ms-paths"))
        for key, item in paths.items():
            try:
                if key.startswith("x-"):
                    continue
                if item and not isinstance(item, dict):
                    raise FlawError("The path item is not an object.")
                yield key, (item := self._document.resolve(item))
                if "x-amazon-apigateway-any-method" in item:
                    raise FlawError("An operation for any method cannot be told to read or to write.")
            except (FlawError, DanglingError) as flaw:
                self.findings.append(Finding("skipped", key, str(flaw)))

    def _endpoint(self, method: str, key: str, item: Node, node: Any) -> Endpoint:
        if not TOKEN.fullmatch(method) or method.upper() == "CONNECT":
            raise FlawError("This method cannot be sent.")
        if not isinstance(node, dict):
            raise FlawError("The operation is not an object.")
        operation = self._document.resolve(node)
        declared = [*self._listed(item.get("parameters")), *self._listed(operation.get("parameters"))]
        parameters, in_body = self._parameters(declared)
        found = route(key, parameters, self._repaired)
        if {".", ".."} & set(found.path.split("/")):
            raise FlawError("The path has a . or .. segment.")
        return Endpoint(
            method=method,
            key=key,
            path=found.path,
            fixed_query=found.fixed_query,
            server=(self._base_url or self._server(item, operation)).rstrip("/"),
            operation_id=text(operation.get("operationId")).strip(),
            summary=text(operation.get("summary")) or text(item.get("summary")),
            description=text(operation.get("description")) or text(item.get("description")),
            tags=texts(operation.get("tags")),
            deprecated=flag(operation.get("deprecated")),
            parameters=found.parameters,
            body=self._body(operation, in_body),
            success=self._success(operation),
            key_place=self._key_place(operation),
        )

    def _listed(self, parameters: Any) -> list[Any]:
        if isinstance(parameters, dict) and isinstance(parameters.get("$ref"), str):
            with suppress(DanglingError):
                parameters = self._document.target(parameters["$ref"])
        if parameters and not isinstance(parameters, list):
            self._repaired("The parameters are not a list, and are left out.")
        return sequence(parameters)

    def _parameters(self, declared: list[Any]) -> tuple[list[Parameter], list[Node]]:
        """The parameters proper, of which a later one replaces an earlier, and those that make up a Swagger body."""
        found: dict[Place, Parameter] = {}
        in_body: dict[str, Node] = {}
        for node in map(mapping, declared):
            reference = text(node.get("$ref")) if len(node) == 1 else ""
            try:
                if (parameter := self._shared.get(reference)) is None:
                    node = self._document.resolve(node)
                    if node.get("in") in ("body", "formData"):
                        in_body["" if node["in"] == "body" else text(node.get("name"))] = node
                        continue
                    parameter = parts.parameter(swagger.parameter(node))
                    if reference:
                        self._shared[reference] = parameter
                found[parameter.place] = parameter
            except (FlawError, DanglingError) as flaw:
                self._repaired(f"{flaw} That parameter is left out.")
        return list(found.values()), list(in_body.values())

    def _body(self, operation: Node, in_body: list[Node]) -> Body | None:
        try:
            node = self._document.resolve(operation.get("requestBody"))
        except DanglingError as flaw:
            self._repaired(f"{flaw} The body is taken as any JSON.")
            return Body(media_type="application/json")
        node = node or swagger.request_body(in_body, texts(self._inherited(operation, "consumes")))
        media_type, content = parts.preferred_content(node)
        if not media_type and (flag(node.get("required")) or "schema" in node):
            self._repaired("The body names no media type; it is sent as JSON.")
            media_type, content = "application/json", node
        return parts.body(node, media_type, self._lenient(content)) if media_type else None

    def _success(self, operation: Node) -> Success:
        responses = self._lenient(operation.get("responses"))
        status = min((status for status in responses if status.startswith("2")), default="default")
        node = swagger.response(self._lenient(responses.get(status)), texts(self._inherited(operation, "produces")))
        media_type, content = parts.preferred_content(node)
        return parts.success(node, media_type, self._lenient(content))

    def _server(self, item: Node, operation: Node) -> str:
        """The first of the nearest servers; empty unless that is a whole URL."""
        member = self._document.member
        if servers := sequence(operation.get("servers") or item.get("servers") or member("servers")):
            server = servers[0] if isinstance(servers[0], dict) else {"url": servers[0]}
            defaults = {name: mapping(each).get("default") for name, each in mapping(server.get("variables")).items()}
            url = PLACEHOLDER.sub(
                lambda found: found[0] if defaults.get(found[1]) is None else text(defaults[found[1]]),
                text(server.get("url")).strip() or "/",
            )
        else:
            schemes = self._inherited(operation, "schemes")
            url = swagger.server(member("host"), member("basePath"), schemes, self._document.url)
        url = urls.shown(urls.join(self._document.url or "https:", url)).partition("#")[0]
        return url if urls.origin(url) and "{" not in url else ""

    def _key_schemes(self) -> dict[str, Place]:
        schemes = {}
        for reference in ("#/securityDefinitions", "#/components/securitySchemes"):
            declared = self._lenient({"$ref": reference})
            for name in list(declared):
                scheme = self._lenient(thaw(declared, name))
                place = Place(text(scheme.get("in")).lower(), text(scheme.get("name")).strip())
                usable = place.location in ("header", "cookie") and TOKEN.fullmatch(place.name)
                if text(scheme.get("type")).lower() == "apikey" and (usable or place.location == "query"):
                    schemes[name] = place
        return schemes

    def _key_place(self, operation: Node) -> Place | None:
        """A header where there is a choice, since servers log their queries."""
        ways = [
            [self._keys[name] for name in mapping(each) if name in self._keys]
            for each in sequence(self._inherited(operation, "security"))
        ]
        if ways and min(map(len, ways)) > 1:
            self._joint_keys = [place.name for place in ways[0]]
        places = [place for way in ways for place in way] or list(self._keys.values())
        return min(places, key=lambda place: place.location != "header", default=None)

    def _inherited(self, operation: Node, key: str) -> Any:
        return operation[key] if key in operation else self._document.member(key)

    def _lenient(self, node: Any) -> Node:
        """For parts that a call can do without. The loader has reported what dangles."""
        try:
            return self._document.resolve(node)
        except DanglingError:
            return {}

    def _repaired(self, message: str) -> None:
        self.findings.append(Finding("repaired", self._subject, message))
