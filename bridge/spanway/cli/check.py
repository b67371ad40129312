"""`spanway check`"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

import typer

from spanway.cli import options as shared
from spanway.cli import output
from spanway.cli.options import SourceOptions, with_source_options
from spanway.observing import logs
from spanway.onboarding.checkup import Remark, check_up
from spanway.redaction import scrub_value

_KINDS = ("ok", "repaired", "skipped", "warning", "failed")
_MOST_ROWS = {"repaired": 5, "skipped": 10}


@with_source_options
def check(options: SourceOptions, source: shared.Source = None, as_json: shared.AsJson = False) -> None:
    """Validate the config and documents, and try each connection and credential without writing."""
    logs.configure(level="error")
    loaded = options.load(source)
    with output.working("Opening the sources") as tell:
        remarks = shared.run(check_up(loaded, tell))
    counts = Counter(remark.kind for remark in remarks)
    if as_json:
        output.json(scrub_value({"ok": not counts["failed"], "findings": [asdict(remark) for remark in remarks]}))
    else:
        output.table(("result", "source", "subject", "finding"), _rows(remarks))
        output.note(", ".join(f"{counts[kind]} {kind}" for kind in _KINDS if counts[kind]) + ".")
    raise typer.Exit(1 if counts["failed"] else 0)


def _rows(remarks: Sequence[Remark]) -> Iterator[tuple[str | None, ...]]:
    for source, of_source in groupby(remarks, lambda remark: remark.source):
        ordered = sorted(of_source, key=lambda remark: _KINDS.index(remark.kind))
        for kind, of_kind in groupby(ordered, lambda remark: remark.kind):
            rows = [(kind, source, remark.subject, remark.message) for remark in of_kind]
            most = _MOST_ROWS.get(kind, len(rows))
            yield from rows[:most]
            if len(rows) > most:
                yield kind, source, f"{len(rows) - most:,} more", "--json lists them all."
