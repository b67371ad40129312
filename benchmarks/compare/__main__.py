"""Measures Spanway beside its peers on loopback, and writes a table and a chart. Exits with 1 on a missed target."""

import argparse
import signal
import sys
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import json

from benchmarks.compare import calls, chart, installing, load, scaling, startup, table
from benchmarks.compare.figures import Measure
from benchmarks.compare.stage import Stage
from benchmarks.rig.process import CHECKOUT, BenchmarkError

ROWS = {
    "api": calls.api_call,
    "query": calls.free_sql,
    "tools": calls.ready_sql,
    "http": load.stateless,
    "sessions": load.sessions,
    "github": startup.github,
    "stripe": startup.stripe,
    "operations": scaling.operations,
    "tables": scaling.tables,
    "rows": scaling.rows,
    "reply": scaling.reply,
}


def main() -> int:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped too.
    installing.compile_spanway()
    fine = True
    with TemporaryDirectory(prefix="spanway-bench-") as folder, ExitStack() as stack:
        stage = Stage(stack, Path(folder), options.rounds, options.documents, not options.no_peers)
        for row in options.rows or ROWS:
            try:
                measures = ROWS[row](stage)
            except BenchmarkError as error:
                print(f"The row {row} was not run: {error}", file=sys.stderr)
                fine = False
                continue
            print(table.markdown(measures), flush=True)
            _keep(options.output, row, measures)
            fine &= all(map(_is_fine, measures))
    print(f"The table and the chart are in {options.output}")
    return 0 if fine else 1


def _is_fine(measure: Measure) -> bool:
    compared = [target for target in measure.targets if measure.ratio(target) is not None]
    return not measure.failures and all(map(measure.meets, compared))


def _keep(folder: Path, row: str, measures: list[Measure]) -> None:
    """A row that is run alone replaces its own figures and leaves the others."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "samples.json"
    kept = json.decode(file.read_bytes(), type=dict[str, list[Measure]]) if file.exists() else {}
    kept[row] = measures
    file.write_bytes(json.encode(kept))
    rows = [kept[name] for name in ROWS if name in kept]
    (folder / "table.md").write_text(table.markdown(chain(*rows)), "utf-8")
    (folder / "chart.svg").write_text(chart.svg(rows), "utf-8")


def _options() -> argparse.Namespace:
    rows = "rows:\n" + "\n".join(f"  {name:<12}{row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        "benchmarks/run", description=__doc__, epilog=rows, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the rows to run (default: all)")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="turns for each server (default: 5)")
    parser.add_argument("--no-peers", action="store_true", help="measure Spanway alone")
    parser.add_argument("--documents", type=Path, metavar="DIR", help="a folder with github.json and stripe.json")
    parser.add_argument(
        "--output", type=Path, default=CHECKOUT / "benchmarks" / "results", metavar="DIR", help="where to write"
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if sys.platform != "linux":
        parser.error("the measurements read /proc, so they need Linux")
    return options


if __name__ == "__main__":
    sys.exit(main())
