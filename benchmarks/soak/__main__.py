"""Soaks a server on loopback with mixed calls while things go wrong. Exits with 1 if anything did not hold."""

import argparse
import asyncio
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple

import uvloop
from msgspec import json

from benchmarks.rig.process import BenchmarkError
from benchmarks.soak import findings
from benchmarks.soak.setting import TIMEOUT, prepared
from benchmarks.soak.traffic import Traffic

_CALLS_AN_EDIT, _CALLS_A_RESTART = 2_000, 20_000


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000, metavar="N", help="how many (default: 100000)")
    parser.add_argument("--minutes", type=float, default=20, metavar="N", help="give up after this (default: 20)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="for the mix of calls")
    options = parser.parse_args()
    if options.calls < 1:
        parser.error("--calls must be 1 or more")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped too.
    try:
        with prepared() as (setting, server):
            traffic = Traffic(setting, server, options.calls, random.Random(options.seed))
            faults = [*_drive(traffic, options.minutes), *_examine(traffic)]
    except BenchmarkError as error:
        faults = [str(error)]
    print("", *(f"FAILED: {fault}" for fault in faults) if faults else ["Everything held."], sep="\n")
    return 1 if faults else 0


def _drive(traffic: Traffic, minutes: float) -> list[str]:
    setting, started, faults = traffic.setting, time.monotonic(), []
    edits, restarts = max(traffic.total // _CALLS_AN_EDIT, 5), max(traffic.total // _CALLS_A_RESTART, 1)
    try:
        uvloop.run(asyncio.wait_for(traffic.run(edits=edits, restarts=restarts), minutes * 60))
    except* (OSError, BenchmarkError) as errors:
        faults.append(str(traffic.server.failure(f"The run ended early with {errors.exceptions[0]!r}")))
    print(
        f"{len(traffic.calls):,} calls in {time.monotonic() - started:.0f} s,"
        f" with {setting.edits - 1} edits of the config and {setting.restarts} restarts of the database."
    )
    _print_counts("Outcomes", Counter(call.outcome.partition(":")[0] for call in traffic.calls))
    return faults


def _examine(traffic: Traffic) -> Iterator[str]:
    yield from findings.wrong_answers(traffic.calls)
    if len(traffic.calls) < traffic.total:
        return
    yield from _examine_server(traffic)
    setting = traffic.setting
    records = [json.decode(line) for line in setting.audit("--json").stdout.splitlines()]
    _print_counts(f"{len(records):,} audit records", Counter(record["verdict"] for record in records))
    yield from findings.audit_mismatches(traffic.calls, records)
    stored = {id for (id,) in setting.database.rows("select id from note")}
    yield from findings.write_mismatches(traffic.calls, records, stored)
    if (verified := setting.audit("verify")).returncode:
        yield f"The audit does not verify: {(verified.stdout + verified.stderr).decode()}"


def _examine_server(traffic: Traffic) -> Iterator[str]:
    server, setting = traffic.server, traffic.setting
    time.sleep(TIMEOUT + 3)  # For the last cancelled calls to end, and idle connections to the API to close.
    print("\n| | memory, MB | threads | sockets and files | database connections |\n| --- |" + " ---: |" * 4)
    names = ("peak of the first third", "peak of the second", "peak of the last", "at rest")
    for name, vitals in zip(names, [*findings.peaks_by_third(traffic.vitals), setting.vitals(server)], strict=True):
        print(f"| {name} |", *(f"{value:.0f} |" for value in astuple(vitals)))
    yield from findings.growth(traffic.vitals)
    if running := [statement for statement in setting.database.sessions() if "pg_sleep" in (statement or "")]:
        yield f"{len(running)} statements still run, such as {running[0]}"
    if status := server.stop():
        yield f"The server exited with {status}."
    log = server.log()
    print(f"\nThe server reloaded {log.count('Reloaded')} times.")
    if "Traceback" in log:
        first = log[max(log.index("Traceback") - 300, 0) :][:4000]
        yield f"The server logged {log.count('Traceback')} tracebacks:\n{first}"


def _print_counts(title: str, counts: Counter[str]) -> None:
    print(f"{title}: {', '.join(f'{count:,} {name}' for name, count in counts.most_common())}.")


if __name__ == "__main__":
    sys.exit(main())
