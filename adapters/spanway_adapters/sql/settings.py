"""The keys of a `database` source."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import Field, StringConstraints, field_validator

from spanway import redaction
from spanway.config.sources import Section, SourceSettings

Scalar = Literal["string", "integer", "number", "boolean"]
ToolName = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z0-9_-]+$")]
ParameterName = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z][a-zA-Z0-9_]{0,63}$")]

_PASSWORDS = re.compile(r"^[^/]*//[^:/]*:(.*)@|[?&;](?:\w*password|passwd|pwd|\w*token)=([^&;]*)", re.IGNORECASE)


class Items(Section):
    type: Scalar = Field("string", description="The type of each item.")


class Parameter(Section):
    """A part of JSON Schema."""

    type: Literal[Scalar, "array"] = Field("string", description="An array stands for a list, as in `in (:ids)`.")
    description: str | None = Field(None, description="What the model is told about it.")
    default: Any = Field(None, description="Makes the parameter optional; null binds NULL.")
    enum: tuple[Any, ...] | None = Field(None, min_length=1, description="The only values allowed.")
    minimum: int | float | None = Field(None, description="The least value allowed.")
    maximum: int | float | None = Field(None, description="The greatest value allowed.")
    items: Items = Field(default_factory=Items, description="What an array holds.")

    @property
    def required(self) -> bool:
        return "default" not in self.model_fields_set


class NamedQuery(Section):
    description: str | None = Field(None, description="What it returns, and when to use it.")
    sql: str = Field(min_length=1, description="One statement, with :name for each parameter.")
    parameters: dict[ParameterName, Parameter] = Field({}, description="The tool's arguments, bound as values.")
    trusted: bool = Field(False, description="Run it without masks on columns, row rules, include and exclude.")


class DatabaseSettings(SourceSettings):
    database: str = Field(min_length=1, repr=False, description="A SQLAlchemy URL, or a SQLite or DuckDB file.")
    queries: dict[ToolName, NamedQuery] = Field({}, description="Statements of your own, each offered as a tool.")
    free_sql: bool | None = Field(
        None, description="Offer query, explain and execute. On by default for the engines with a read-only session."
    )
    table_tools: bool = Field(True, description="Offer read_, insert_, update_ and delete_ tools for each table.")
    safe_functions: tuple[str, ...] = Field((), description="User-defined functions that have no side effects.")
    trusted: tuple[str, ...] = Field((), description="Views and functions to allow in spite of masks and row rules.")
    pool_size: int = Field(10, gt=0, le=1000, description="Connections for each credential; further calls queue.")

    @field_validator("database")
    @classmethod
    def _password_remembered(cls, database: str) -> str:
        for found in _PASSWORDS.finditer(database):
            written = found[1] or found[2] or ""
            redaction.remember(written)
            redaction.remember(unquote(written))
        return database.strip()
