"""What the operations of one source have in common."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from spanway.adapter import Grant, Policy
from spanway_adapters.openapi.document.model import Api, Place
from spanway_adapters.openapi.http.client import Client
from spanway_adapters.openapi.request import secrets
from spanway_adapters.openapi.schemas.shapes import Shapes
from spanway_adapters.openapi.suppliers import Suppliers

if TYPE_CHECKING:
    from spanway_adapters.openapi.operation import ApiOperation


@dataclass(eq=False)
class Service:
    api: Api
    shapes: Shapes
    client: Client
    secret: set[Place]
    """The places that carry a credential."""
    home: str
    """The only origin that a credential may go to; empty when the operator has chosen the servers."""
    operations: list["ApiOperation"] = field(default_factory=list)
    _guarded: WeakKeyDictionary[Grant, list["ApiOperation"]] = field(default_factory=WeakKeyDictionary)

    def make_room_for(self, policy: Policy) -> None:
        """Take the places that the source's or a role's credentials fill out of every tool's arguments."""
        if credentials := [each for each in (policy.credential, policy.write_credential) if each]:
            places = {*self._implied, *secrets.configured(credentials)}
            if not places <= self.secret:
                self.secret = self.secret | places
                for operation in self.operations:
                    operation.forget_arguments()

    @property
    def key_place(self) -> Place | None:
        """Where an API key goes when no security scheme says."""
        return next((place for place in self._implied if place.location != "form"), None)

    @cached_property
    def _implied(self) -> list[Place]:
        return secrets.implied(self.api, self.shapes)

    def guarded(self, grant: Grant) -> list["ApiOperation"]:
        """Those that another must not be turned into: the hidden, and writes that share their method with a read."""
        if grant not in self._guarded:
            reading = {each.endpoint.method for each in self.operations if not each.writes}
            self._guarded[grant] = [
                each
                for each in self.operations
                if not each.offered(grant) or (each.writes and each.endpoint.method in reading)
            ]
        return self._guarded[grant]

    @cached_property
    def suppliers(self) -> Suppliers:
        return Suppliers(self.operations)
