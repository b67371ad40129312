"""The config keys of an `openapi` source."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from spanway.config.sources import Section, SourceSettings
from spanway_adapters.openapi import urls


class PagingSettings(Section):
    style: Literal["link", "cursor", "last_id", "offset", "page", "none"] = Field(
        description="How the next page is asked for; none turns paging off."
    )
    argument: str | None = Field(None, description="The argument that moves on; body.NAME for a member of the body.")
    next: str | None = Field(
        None, description="Where the reply has the next URL or cursor, such as meta.next; for last_id, an item's id."
    )
    items: str | None = Field(None, description="Where the reply has its list, such as data.rows.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.argument is None and self.style not in ("link", "none"):
            raise ValueError(f"The style {self.style} needs an argument")
        return self


class OpenApiSettings(SourceSettings):
    openapi: str = Field(min_length=1, description="The path or URL of a Swagger 2.0 or OpenAPI 3 document.")
    base_url: str | None = Field(None, description="Where the API is; replaces the document's servers and basePath.")
    effects: dict[str, Literal["read", "write"]] = Field(
        {}, description="Whether an operation reads or writes, where its HTTP method misleads; globs work."
    )
    paging: dict[str, PagingSettings] = Field(
        {}, description="How an operation is paged, where inference fails; globs work."
    )
    follow_origins: tuple[str, ...] = Field(
        (), description="Other origins that a $ref or a redirect may lead to. No credential goes there."
    )

    @field_validator("openapi")
    @classmethod
    def _locatable(cls, location: str) -> str:
        return _checked(location) if urls.is_remote(location) else location

    @field_validator("base_url")
    @classmethod
    def _usable_base(cls, url: str | None) -> str | None:
        if url is not None and ("?" in url or "#" in url):
            raise ValueError("A base URL has no query or fragment")
        return None if url is None else _checked(url)

    @field_validator("follow_origins")
    @classmethod
    def _bare_origins(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(urls.origin(_checked(url)) for url in given)


def _checked(url: str) -> str:
    if not urls.origin(url):
        raise ValueError("Expected a URL that starts with http:// or https://, such as https://api.example.com")
    if urls.has_login(url):
        raise ValueError("Give the login as credential.username and credential.password, not inside the URL")
    return url
