"""What the operations of one source have in common."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from spanway.adapter import Grant
from spanway_adapters.openapi.document.model import Api, Place
from spanway_adapters.openapi.http.client import Client
from spanway_adapters.openapi.schemas.shapes import Shapes
from spanway_adapters.openapi.suppliers import Suppliers

if TYPE_CHECKING:
    from spanway_adapters.openapi.operation import ApiOperation


@dataclass(eq=False)
class Service:
    api: Api
    shapes: Shapes
    client: Client
    secret: Collection[Place]
    """The places that carry a credential."""
    key_place: Place | None
    """Where an API key goes when no security scheme says."""
    home: str
    """The only origin that a credential may go to; empty when the operator has chosen the servers."""
    operations: list["ApiOperation"] = field(default_factory=list)
    _hidden: WeakKeyDictionary[Grant, set["ApiOperation"]] = field(default_factory=WeakKeyDictionary)

    def hidden_from(self, grant: Grant) -> set["ApiOperation"]:
        if grant not in self._hidden:
            self._hidden[grant] = {each for each in self.operations if not each.offered(grant)}
        return self._hidden[grant]

    @cached_property
    def suppliers(self) -> Suppliers:
        return Suppliers(self.operations)
