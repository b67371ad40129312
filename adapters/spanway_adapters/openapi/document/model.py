"""One model of an API for every version of OpenAPI. Schemas stay as the document has them until they are needed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Location = Literal["path", "query", "header", "cookie", "querystring"]

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
"""What HTTP allows as a method, or as the name of a header or a cookie."""


@dataclass(frozen=True, slots=True)
class Style:
    """How a value is written into a URL, a header or a form."""

    name: str = "form"
    explode: bool = True
    allow_reserved: bool = False
    items: "Style | None" = None
    """For Swagger's lists of lists."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Parameter:
    name: str
    location: Location
    style: Style
    required: bool = False
    schema: Any = None
    media_type: str = ""
    """Set for a `content` parameter, which is written as that type in place of a style."""
    description: str = ""
    deprecated: bool = False
    example: Any = None

    @property
    def place(self) -> "Place":
        return Place.of(self.location, self.name)


@dataclass(frozen=True, slots=True)
class Place:
    """A named spot in a request."""

    location: str
    name: str

    @classmethod
    def of(cls, location: str, name: str) -> "Place":
        """For comparing: the case of a header's name does not count."""
        return cls(location, name.lower() if location == "header" else name)


@dataclass(frozen=True, slots=True)
class Encoding:
    """How one member of a form is written."""

    style: Style | None = None
    media_type: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Body:
    media_type: str
    schema: Any = None
    required: bool = False
    description: str = ""
    encodings: Mapping[str, Encoding] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Success:
    """What the document promises of a call that goes well."""

    accept: str = "*/*"
    schema: Any = None
    headers: Sequence[str] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    method: str
    key: str
    """The path as the document spells it."""
    path: str
    """The template to fill: no query, no fragment, and a parameter for each placeholder."""
    fixed_query: str = ""
    server: str
    """Empty when the document does not say where the API is."""
    operation_id: str = ""
    summary: str = ""
    description: str = ""
    tags: Sequence[str] = ()
    deprecated: bool = False
    parameters: Sequence[Parameter] = ()
    body: Body | None = None
    success: Success = Success()
    key_place: Place | None = None
    """Where an API key goes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Api:
    title: str
    description: str
    tags: Mapping[str, str]
    """Descriptions by name."""
    endpoints: Sequence[Endpoint]
    key_places: Sequence[Place]
    """Every spot that a security scheme names."""
    joint_keys: Sequence[str]
    """The names of keys that some operation wants all at once."""
