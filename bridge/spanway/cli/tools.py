"""`spanway tools`"""

from typing import Annotated, Any

import typer

from spanway.catalog import report
from spanway.cli import options as shared
from spanway.cli import output
from spanway.cli.options import SourceOptions, with_source_options
from spanway.config.loading import Loaded
from spanway.deployment import Deployment
from spanway.observing import logs
from spanway.policy.grants import Caller


@with_source_options
def tools(
    options: SourceOptions,
    source: shared.Source = None,
    search: Annotated[str | None, typer.Option(metavar="WORDS", help="Show what search_tools would find.")] = None,
    as_json: shared.AsJson = False,
    role: shared.Role = None,
) -> None:
    """List the tools, with what is hidden and why."""
    logs.configure()
    loaded = options.load(source)
    caller = None if role is None else shared.caller(loaded, role, None)
    with output.working("Reading the sources"):
        found = shared.run(_report(loaded, caller, search, schemas=as_json))
    if as_json:
        output.json(found)
    else:
        _print(found)
    for name, why in found["down"].items():
        output.complain(f"The source {name} is down. {why}")
    raise typer.Exit(1 if found["down"] else 0)


async def _report(loaded: Loaded, caller: Caller | None, search: str | None, *, schemas: bool) -> dict[str, Any]:
    async with Deployment(loaded).opened() as deployment:
        catalog = deployment.catalog
        view = catalog.view(caller) if caller else catalog.whole()
        found = await report.of_search(view, search) if search else report.of_catalog(catalog, view, schemas=schemas)
        attempts = deployment.sources.attempts
        warnings = [warning for attempt in attempts.values() for warning in attempt.warnings]
        for warning in (*warnings, *(finding.message for finding in catalog.findings())):
            output.complain(f"warning: {warning}")
        return found | {"down": {name: str(attempt.trouble) for name, attempt in attempts.items() if attempt.trouble}}


def _print(found: dict[str, Any]) -> None:
    rows = [(one["name"], one["effect"], one["operation"], one["title"]) for one in found["tools"]]
    output.table(("tool", "effect", "operation", "title"), rows)
    if found.get("hidden"):
        output.say()
        output.table(("hidden", "because"), [(one["name"], one["reason"]) for one in found["hidden"]])
    if found.get("findings"):
        output.say()
        rows = [(one["source"], one["kind"], one["subject"], one["message"]) for one in found["findings"]]
        output.table(("source", "finding", "subject", "why"), rows)
    if "mode" in found:
        output.note(f"{len(found['tools'])} tools in {found['mode']} mode; clients list {len(found['listed'])}.")
