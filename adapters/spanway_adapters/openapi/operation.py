"""One endpoint as a tool. A document has thousands, so whatever costs anything waits until it is needed."""

import re
from functools import cached_property
from typing import Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from spanway.adapter import Arguments, CallError, Claims, Context, Entry, Grant, Operation, Result, Schema
from spanway_adapters.openapi import indexing, naming, paths, urls
from spanway_adapters.openapi.document.model import Endpoint, Place
from spanway_adapters.openapi.http import results
from spanway_adapters.openapi.paging.pager import Pager, mentions_next
from spanway_adapters.openapi.request.building import Builder
from spanway_adapters.openapi.request.inputs import Inputs
from spanway_adapters.openapi.request.plan import Request
from spanway_adapters.openapi.schemas import replies
from spanway_adapters.openapi.schemas.shapes import Shape
from spanway_adapters.openapi.service import Service
from spanway_adapters.openapi.settings import PagingSettings

READS = {"GET", "HEAD", "OPTIONS", "QUERY"}
# A POST may do anything, so it counts as destructive unless it says that it only adds.
_ADDS = re.compile(r"(?<![A-Za-z])(?i:create|add|insert|new|upload)s?(?![a-z])|(?<=[a-z])(Create|Add)(?![a-z])")
_REMOVES = re.compile(r"delet|remov|updat|replac|overwrit|cancel|revok|reset|refund|merg", re.IGNORECASE)


class ApiOperation(Operation[Request]):
    open_world = True
    selectable = True

    def __init__(
        self, name: str, endpoint: Endpoint, service: Service, effect: str | None, paging: PagingSettings | None
    ) -> None:
        self.name = name
        self.endpoint = endpoint
        self.service = service
        self._paging = paging
        self.locator = naming.locator(endpoint)
        self.labels = naming.labels(name, endpoint)
        self.writes = effect == "write" if effect else endpoint.method not in READS
        self.idempotent = not self.writes or endpoint.method in ("PUT", "DELETE")

    @cached_property
    def title(self) -> str:  # type: ignore[override]
        return naming.title(self.endpoint)

    @cached_property
    def description(self) -> str:  # type: ignore[override]
        return naming.description(self.endpoint)

    @cached_property
    def destructive(self) -> bool:  # type: ignore[override]
        said = f"{self.name} {self.endpoint.summary}"
        return self.writes and not (self.endpoint.method == "POST" and _ADDS.search(said) and not _REMOVES.search(said))

    @cached_property
    def paged(self) -> bool:  # type: ignore[override]
        if self.writes:
            return False
        if self._paging:
            return self._paging.style != "none" and not self.pager.lacks
        if self.pager.has_slots or "link" in self.endpoint.success.headers or "array" in self.reply.types:
            return True
        members = self.reply.members()
        nested = (each.properties for name, each in members.items() if "link" in name or "pag" in name)
        return any(map(mentions_next, (members, *nested)))

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.endpoint, self.service.shapes, self.service.secret)

    @cached_property
    def pager(self) -> Pager:
        secret = [place.name for place in self.service.secret if place.location == "query"]
        return Pager(self.inputs, self._builder, secret, self._paging)

    @property
    def reply(self) -> Shape:
        return self.service.shapes.of(self.endpoint.success.schema)

    @cached_property
    def origin(self) -> str:
        return urls.origin(self.endpoint.server)

    @property
    def may_log_in(self) -> bool:
        """A fetched document does not get to choose where a credential goes."""
        return not self.service.home or urls.stays_home(self.service.home, self.endpoint.server)

    def forget_arguments(self) -> None:
        """The places of credentials have changed, so what was built on them is out of date."""
        for name in ("inputs", "pager", "_builder"):
            self.__dict__.pop(name, None)

    def input_schema(self) -> Schema:
        return self.inputs.portable_schema()

    def full_schema(self) -> Schema:
        return self.inputs.full_schema()

    def output_schema(self) -> Schema | None:
        return replies.schema(self.reply) if self.reply.is_structured else None

    def outline(self) -> Any:
        return replies.outline(self.reply) if self.reply.is_structured else None

    def entry(self) -> Entry:
        return indexing.entry(self)

    async def plan(self, arguments: Arguments, grant: Grant, claims: Claims) -> Request:
        if not self.origin:
            message = "The document does not say where the API is."
            raise CallError("unavailable", message, "The operator must set base_url, or pass --base-url.")
        request = self._builder.build(arguments)
        if barred := self._barred_paths(grant):
            path = unquote(urls.shown(request.url).removeprefix(self.endpoint.server)).rstrip("/")
            if any(pattern.fullmatch(path) for pattern in barred):
                raise CallError("denied", "These arguments make the path of another operation, which is not offered.")
        return request

    async def execute(self, plan: Request, context: Context) -> Result:
        if context.credential and not self.may_log_in:
            message = f"The document sends this operation to {self.origin}, where the credential may not go."
            raise CallError("denied", message, "The operator can set base_url.")
        reply, login = await self.service.client.call(
            plan, self.origin, self._key_places if context.credential else (), context
        )
        if results.failed(plan, reply):
            raise results.error_of(plan, reply, login)
        result = results.result_of(plan, reply, login)
        linked = "link" in reply.headers and not (self.writes or self._paging)
        return self.pager.paged(result, plan, reply) if self.paged or linked else result

    @cached_property
    def _key_places(self) -> tuple[Place, ...]:
        """Where an API key goes, and then every other place that the document has for one."""
        return tuple(filter(None, [self.endpoint.key_place or self.service.key_place, *self.service.api.key_places]))

    @cached_property
    def _builder(self) -> Builder:
        return Builder(self.endpoint, self.inputs, self.service.secret, writes=self.writes)

    def _barred_paths(self, grant: Grant) -> list[re.Pattern[str]]:
        """The paths that arguments must not make: that of a hidden `/users/admin`, for `/users/{name}`."""
        if (barred := self._barred.get(grant)) is None:
            own = self.endpoint
            barred = self._barred[grant] = [
                paths.pattern(other.endpoint.path.rstrip("/"), re.IGNORECASE)
                for other in (self.service.guarded(grant) if "{" in own.path else ())
                if other.endpoint.method == own.method
                and paths.shadows(other.endpoint.path, own.path)
                and (other.writes > self.writes or not other.offered(grant))
            ]
        return barred

    @cached_property
    def _barred(self) -> WeakKeyDictionary[Grant, list[re.Pattern[str]]]:
        return WeakKeyDictionary()
