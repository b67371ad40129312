"""An API as a source."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar

from spanway.adapter import Adapter, ConfigError, Credential, Finding, Grant, Inventory, Policy, Source
from spanway.policy.grants import matches
from spanway_adapters.openapi import checking, naming, resources, urls
from spanway_adapters.openapi.document.loading import Loader
from spanway_adapters.openapi.document.model import Api, Place
from spanway_adapters.openapi.document.reading import Reader
from spanway_adapters.openapi.document.references import Document
from spanway_adapters.openapi.http.client import Client
from spanway_adapters.openapi.http.credentials import Logins
from spanway_adapters.openapi.http.fetching import Fetcher
from spanway_adapters.openapi.http.network import Network
from spanway_adapters.openapi.http.tokens import Tokens
from spanway_adapters.openapi.operation import ApiOperation
from spanway_adapters.openapi.overview import overview
from spanway_adapters.openapi.prose import brief
from spanway_adapters.openapi.schemas.replies import member_names
from spanway_adapters.openapi.schemas.shapes import Shapes
from spanway_adapters.openapi.service import Service
from spanway_adapters.openapi.settings import OpenApiSettings
from spanway_adapters.openapi.verification import verify_policy, verify_settings

T = TypeVar("T")


class OpenApiAdapter(Adapter[OpenApiSettings]):
    _document: Document
    _service: Service

    def __init__(self, source: Source[OpenApiSettings]) -> None:
        super().__init__(source)
        self._settings = source.settings
        self._network = Network(source.settings.tls, source.folder)
        self._tokens = Tokens(self._network)
        self._logins = Logins(self._tokens)

    async def discover(self) -> Inventory:
        settings = self._settings
        if settings.tls:
            await asyncio.to_thread(self._network.context)
        fetcher = Fetcher(settings, self._network, self._logins)
        loader = Loader(settings.openapi, self.source.folder, settings.follow_origins, fetcher.fetch)
        try:
            document = await loader.load()
        except ConfigError as error:
            remote = urls.is_remote(settings.openapi) and not error.at
            raise ConfigError(error.message, error.hint, at=error.at or ("openapi",), remote=remote) from None
        self._service, inventory = await asyncio.to_thread(self._read, document, loader.findings)
        self._document = document
        return inventory

    def _read(self, document: Document, findings: list[Finding]) -> tuple[Service, Inventory]:
        settings = self._settings
        reader = Reader(document, settings.base_url)
        api = reader.read()
        service = self._serve(api, Shapes(document))
        for name, endpoint in zip(naming.names(api.endpoints), api.endpoints, strict=True):
            labels = naming.labels(name, endpoint) if settings.effects or settings.paging else []
            effect, paging = _stated(settings.effects, labels), _stated(settings.paging, labels)
            service.operations.append(ApiOperation(name, endpoint, service, effect, paging))
        return service, Inventory(
            title=brief(api.title, 100),
            operations=service.operations,
            templates=resources.templates(service.operations),
            findings=[*findings, *reader.findings, *verify_settings(settings, service, document.name)],
        )

    def _serve(self, api: Api, shapes: Shapes) -> Service:
        settings = self._settings
        chosen_by_document = urls.is_remote(settings.openapi) and not settings.base_url
        service = Service(
            api=api,
            shapes=shapes,
            client=Client(self._network, self._logins, settings.follow_origins),
            secret={Place.of(place.location, place.name) for place in api.key_places},
            home=urls.origin(settings.openapi) if chosen_by_document else "",
        )
        service.make_room_for(settings)
        return service

    async def verify(self, policy: Policy) -> Sequence[Finding]:
        await super().verify(policy)
        await asyncio.to_thread(self._service.make_room_for, policy)
        presents_certificate = bool(self._settings.tls and self._settings.tls.cert)
        return await asyncio.to_thread(lambda: list(verify_policy(policy, self._service, presents_certificate)))

    async def overview(self, grant: Grant) -> str:
        usable = (each for each in self._service.operations if grant.writes != "deny" or not each.writes)
        return overview(self._service.api, [each.endpoint for each in usable if each.offered(grant)])

    async def check(self, grant: Grant, credential: Credential | None) -> Sequence[Finding]:
        return [await checking.try_credential(self._service.operations, grant, credential)]

    async def inspect(self) -> Sequence[Finding]:
        return await asyncio.to_thread(checking.validate, self._document)

    async def maskable(self) -> Mapping[Literal["fields", "columns"], Sequence[str]]:
        replies = (operation.reply for operation in self._service.operations)
        return {"fields": await asyncio.to_thread(lambda: list(member_names(replies)))}

    async def aclose(self) -> None:
        await self._tokens.aclose()
        await self._network.aclose()


def _stated(by_glob: Mapping[str, T], labels: Sequence[str]) -> T | None:
    """An entry that names the operation outright wins over a glob, and an earlier glob over a later one."""
    exact = (by_glob[label] for label in labels if label in by_glob)
    return next(exact, None) or next((value for glob, value in by_glob.items() if matches([glob], labels)), None)
