"""Finds the places in a request that carry a credential, so that they are never arguments."""

from collections import Counter

from spanway.adapter import Credential
from spanway_adapters.openapi import media
from spanway_adapters.openapi.document.model import Api, Place
from spanway_adapters.openapi.prose import folded
from spanway_adapters.openapi.schemas.shapes import Shapes

_KEY_NAMES = ("token", "apikey", "accesskey", "authkey", "subscriptionkey")


def configured(credentials: list[Credential]) -> set[Place]:
    return {Place.of("header", name) for credential in credentials for name in credential.headers or ()}


def implied(api: Api, shapes: Shapes) -> list[Place]:
    """Some documents declare their key as an ordinary parameter. Only a key is asked for by most operations."""
    places: Counter[Place] = Counter()
    for endpoint in api.endpoints:
        named = [each.place for each in endpoint.parameters if each.location != "path"]
        if endpoint.body and media.kind(endpoint.body.media_type) in ("form", "multipart"):
            named += [Place("form", name) for name in shapes.of(endpoint.body.schema).properties]
        places.update(named)
    names: Counter[str] = Counter()
    for place, count in places.items():
        names[place.name] += count
    common = {name for name, count in names.items() if count > max(2, len(api.endpoints) / 2) and _is_key(name)}
    return [place for place, _ in places.most_common() if place.name in common]


def _is_key(name: str) -> bool:
    bare = folded(name).removeprefix("x")
    return bare in _KEY_NAMES or bare.endswith(("apikey", "accesstoken", "authtoken", "apitoken"))
