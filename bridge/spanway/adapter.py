"""The seam between the core and a kind of backend.

An adapter discovers operations, plans a call and executes a plan. Roles, approval, audit, deadlines,
masks on JSON and result budgets are the core's job, so an adapter gets them without doing anything.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from spanway.catalog.names import portable_names
from spanway.catalog.search import Entry
from spanway.config.sources import Credential, Policy, Section, SourceSettings
from spanway.errors import CallError, ConfigError, KeyPath
from spanway.policy.grants import Caller, Claims, Grant
from spanway.results import Arguments, Binary, Json, Page, Result, Text

__all__ = [
    "Adapter",
    "Arguments",
    "Binary",
    "CallError",
    "Caller",
    "Claims",
    "ConfigError",
    "Context",
    "Credential",
    "Entry",
    "Finding",
    "Grant",
    "Inventory",
    "Json",
    "Lookup",
    "Operation",
    "Page",
    "Plan",
    "Plugin",
    "Policy",
    "Result",
    "Schema",
    "Section",
    "Source",
    "SourceSettings",
    "Template",
    "Text",
    "portable_names",
]

Schema = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a call would do: a pure value without secrets. Adapters extend it with what `execute` needs."""

    statement: str
    """The SQL, or the method and URL. The audit keeps it."""
    writes: bool = False
    atomic: bool = False
    """A write that leaves no trace when it is cancelled. The outcome of any other is then unknown."""

    def describe(self) -> str:
        """The whole request, for an approval and a dry run. Equal text must mean an equal effect."""
        return self.statement


@dataclass(frozen=True, slots=True)
class Context:
    """What joins a plan when it is executed."""

    caller: Caller
    grant: Grant
    credential: Credential | None
    """Already chosen by role and by whether the plan writes."""
    deadline: float
    """When the call will be cancelled, on the event loop's clock."""
    progress: Callable[[str], Awaitable[None]]
    """Tells the client how it is going. Call it freely: the core thins the messages out."""
    trace: Mapping[str, str]
    """W3C trace headers to pass on; empty when nobody is tracing."""


P = TypeVar("P", bound=Plan)


class Operation(ABC, Generic[P]):
    """One tool. There may be thousands, so anything costly is built on demand; the core caches schemas."""

    name: str
    """Without the source's prefix, and unique in the source: see `portable_names`."""
    title: str
    description: str
    locator: str = ""
    """Where it lives in the backend, such as `GET /pets/{id}`."""
    labels: Sequence[str] = ()
    """What `include` and `exclude` match."""

    writes: bool = False
    destructive: bool = False
    idempotent: bool = True
    open_world: bool = False

    general: bool = False
    """Listed in search mode too."""
    selectable: bool = False
    """Takes `_select`."""
    paged: bool = False
    """Takes `_pages`, and may return a `Page`."""

    @abstractmethod
    def input_schema(self) -> Schema:
        """The portable schema that clients see, without `_select`, `_pages` and `_cursor`."""

    def full_schema(self) -> Schema:
        """The JSON Schema 2020-12 that arguments must meet. It may refer to its own `$defs`.

        The core refuses an argument that is not among its `properties`.
        """
        return self.input_schema()

    def output_schema(self) -> Schema | None:
        """A portable schema of the reply, for the tools whose config asks for one."""
        return None

    def outline(self) -> Any:
        """A short JSON sketch of the reply, from which a model can write `_select`."""
        return None

    def entry(self) -> Entry:
        """What search knows of it. Called off the event loop."""
        return Entry(key=self.name, name=self.name, summary=self.title, description=self.description)

    def offered(self, grant: Grant) -> bool:
        """Whether `include` and `exclude` let it through. The core deals with `writes`."""
        return grant.admits(self.labels or [self.name])

    @abstractmethod
    async def plan(self, arguments: Arguments, grant: Grant, claims: Claims) -> P:
        """Turn validated arguments into a plan, or raise CallError. It may look up metadata, and nothing else."""

    async def preview(self, plan: P, context: Context) -> str:
        """What a person should know, beyond the plan, before approving a write. It must change nothing."""
        return ""

    @abstractmethod
    async def execute(self, plan: P, context: Context) -> Result:
        """Carry a plan out, or raise CallError.

        This runs in a task of its own. A cancel notification, a deadline and a client that has gone all arrive
        as one plain asyncio cancellation, after which there are a few seconds to stop the backend. A write that
        turns out to have completed returns its result instead.
        """


@dataclass(frozen=True, slots=True)
class Lookup:
    """A read that the dispatcher makes on behalf of a resource or a completion."""

    operation: Operation[Any]
    arguments: Arguments
    values: Callable[[Any], Sequence[str]] = list
    """For a completion: picks the suggestions out of the JSON result."""


class Template(ABC):
    """Resources at `spanway://<source>/<path>`. One whose path has no placeholder is listed as a resource."""

    path: str
    """An RFC 6570 template, such as `tables/{table}`."""
    name: str
    description: str = ""

    @abstractmethod
    def offered(self, grant: Grant) -> bool: ...

    @abstractmethod
    async def resolve(self, path: str, grant: Grant) -> Lookup | None:
        """The read behind `path`, which is still percent-encoded and may have a query; None if it is not ours."""

    async def complete(self, argument: str, prefix: str, given: Arguments, grant: Grant) -> Sequence[str] | Lookup:
        return ()


@dataclass(frozen=True, slots=True)
class Finding:
    """Something an operator should hear of. A `failed` one makes `spanway check` exit with 1."""

    kind: Literal["ok", "repaired", "skipped", "warning", "failed"]
    subject: str
    message: str
    at: KeyPath = ()
    """The setting that it is about, as in ConfigError."""


@dataclass(frozen=True, kw_only=True)
class Inventory:
    title: str
    """Such as `Gitea API 1.22` or `PostgreSQL database shop`."""
    operations: Sequence[Operation[Any]]
    templates: Sequence[Template] = ()
    """Tried in this order."""
    findings: Sequence[Finding] = ()
    labels: Sequence[str] = ()
    """What `include` and `exclude` may name besides the operations' own labels."""
    advice: str = ""
    """A sentence that tells a model how to go about this source. `{prefix}` stands before a tool's name."""


S = TypeVar("S", bound=SourceSettings)


@dataclass(frozen=True)
class Source(Generic[S]):
    name: str
    settings: S
    folder: Path = field(default_factory=Path.cwd)
    """What relative paths are relative to."""
    changed: Callable[[], None] = lambda: None
    """Call it on the event loop when `discover` would now answer otherwise."""


class Adapter(ABC, Generic[S]):
    """One source. Making it does no I/O."""

    def __init__(self, source: Source[S]) -> None:
        self.source = source

    @abstractmethod
    async def discover(self) -> Inventory:
        """Find the operations, writes included, without blocking the event loop.

        Raise ConfigError for what a person must mend, and CallError when the backend is down or refuses
        the login: then the other sources serve and this is tried again.
        """

    async def rediscover(self) -> Inventory | None:
        """Asked before an edited config is refused, by a source that may have changed without noticing yet."""
        return None

    async def verify(self, policy: Policy) -> Sequence[Finding]:
        """Raise ConfigError if the source's or a role's `mask`, `row_rules` or credentials cannot be applied.

        Called after each `discover`. The core has checked `include` and `exclude` against the labels.
        """
        if policy.row_rules or policy.mask.columns:
            at = ("row_rules",) if policy.row_rules else ("mask", "columns")
            raise ConfigError(f"{'.'.join(at)} needs a database.", "Use mask.fields or exclude here.", at=at)
        return ()

    async def overview(self, grant: Grant) -> str:
        """Markdown that helps a model find its way, showing only what `grant` admits."""
        return ""

    async def check(self, grant: Grant, credential: Credential | None) -> Sequence[Finding]:
        """For `spanway check`: try `credential` without writing, and say what it could do beyond `grant`."""
        return ()

    async def inspect(self) -> Sequence[Finding]:
        """For `spanway check`: whatever is slow to find and the same for every credential."""
        return ()

    async def maskable(self) -> Mapping[Literal["fields", "columns"], Sequence[str]]:
        """Every name that a mask could hold, from which `check` and `init` pick those that look personal."""
        return {}

    async def aclose(self) -> None:
        """Release connections. No call is in flight by then."""
        return


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What an entry point in the group `spanway.adapters` names. Its module must be quick to import.

    The entry point's name is the key that selects it in a source's settings, as in `openapi: PATH`.
    """

    settings: type[SourceSettings]
    open: Callable[[Source[Any]], Adapter[Any]]
    lone_name: str = "api"
    """The name of a source that is given on the command line."""
    recognises: Callable[[str], int] = lambda _: 0
    """How sure it is that a SOURCE on the command line is its own. The surest above 0 gets it."""
