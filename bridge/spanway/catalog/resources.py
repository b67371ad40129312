"""Resources of a view. Each is a read of some tool, so it meets the same policy as a call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from spanway import exactjson
from spanway.adapter import Arguments, Lookup, Template, Text
from spanway.catalog import guidance
from spanway.catalog.finder import account
from spanway.catalog.tools import Tool
from spanway.catalog.view import Offer, View
from spanway.errors import NotFoundError

SCHEME = "spanway://"
_OPERATIONS = "operations/"
_OPERATION = _OPERATIONS + "{name}"


@dataclass(frozen=True, slots=True)
class Listed:
    uri: str
    name: str
    description: str

    @property
    def is_template(self) -> bool:
        return "{" in self.uri


def listed(view: View) -> Iterator[Listed]:
    for source, offer in view.offers.items():
        base = f"{SCHEME}{source}/"
        yield Listed(base + "overview", offer.prefix + "overview", f"What {source} holds, and how to go about it")
        yield Listed(base + _OPERATION, offer.prefix + "operations", "A tool's input and an outline of its reply")
        for template in _templates(offer):
            yield Listed(base + template.path, offer.prefix + template.name, template.description)


async def resolve(view: View, uri: str) -> Text | tuple[Tool, Arguments]:
    """The resource itself where the catalog holds it, else the call that reads it."""
    source, path = _split(view, uri)
    offer = view.offers[source]
    if path == "overview":
        return Text(await guidance.overview(view, source), "text/markdown")
    if path.startswith(_OPERATIONS):
        name = unquote(path.removeprefix(_OPERATIONS))
        for tool in filter(None, map(view.tools.get, (name, offer.prefix + name))):
            if tool.source == source:
                return Text(exactjson.dumps(account(tool)), "application/json")
    # A hidden template takes part too, or its path could fall to a wider one that is offered.
    for template in offer.inventory.templates:
        if lookup := await template.resolve(path, offer.access.grant):
            if template.offered(offer.access.grant) and (call := as_call(offer, lookup)):
                return call
            break
    raise _unknown(uri)


async def complete(view: View, uri: str, argument: str, prefix: str, given: Arguments) -> Sequence[str] | Lookup:
    source, path = _split(view, uri)
    if path == _OPERATION:
        return starting_with(prefix, [tool.name for tool in view.tools.values() if tool.source == source])
    offer = view.offers[source]
    for template in _templates(offer):
        if template.path == path:
            return await template.complete(argument, prefix, given, offer.access.grant)
    raise _unknown(uri)


def offer_of(view: View, uri: str) -> Offer:
    return view.offers[_split(view, uri)[0]]


def as_call(offer: Offer, lookup: Lookup) -> tuple[Tool, Arguments] | None:
    """None when the policy hides the read, or the config has fixed one of its arguments to another value."""
    operation = lookup.operation
    tool = next((tool for tool in offer.tools if tool.operation is operation), None)
    tool = tool or Tool(offer.prefix + operation.name, offer.adapter.source.name, operation)
    fixed = tool.settings.arguments
    clashes = any(str(value) != str(fixed.get(name, value)) for name, value in lookup.arguments.items())
    if operation.writes or offer.reason_to_hide(tool) or clashes:
        return None
    return tool, {name: value for name, value in lookup.arguments.items() if name not in fixed}


def starting_with(prefix: str, values: Sequence[str]) -> list[str]:
    return [value for value in values if value.casefold().startswith(prefix.casefold())]


def _templates(offer: Offer) -> list[Template]:
    return [template for template in offer.inventory.templates if template.offered(offer.access.grant)]


def _split(view: View, uri: str) -> tuple[str, str]:
    source, _, path = uri.removeprefix(SCHEME).partition("/")
    if not uri.startswith(SCHEME) or source not in view.offers:
        raise _unknown(uri)
    return source, path


def _unknown(uri: str) -> NotFoundError:
    return NotFoundError(f"Unknown resource: {uri[:200]}")
