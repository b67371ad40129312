"""What must hold after a soak. Each function yields a sentence for each thing that does not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields
from typing import Any

from msgspec import json

from benchmarks.rig.protocol import Message
from benchmarks.soak import mix
from benchmarks.soak.setting import Vitals
from benchmarks.soak.traffic import Call

# The counts swing with the calls in flight, and with pools that overlap during a reload.
_SWING = Vitals(memory_mb=8, threads=4, descriptors=40, database_connections=12)


def wrong_answers(calls: Sequence[Call]) -> Iterator[str]:
    wrong = [call for call in calls if call.outcome.startswith("wrong")]
    examples = {call.kind.name: call.outcome for call in wrong}
    for name, count in Counter(call.kind.name for call in wrong).items():
        yield f"{count} calls of the kind {name!r} went like this: {examples[name]}"


def peaks_by_third(vitals: Sequence[Vitals]) -> list[Vitals]:
    thirds = (vitals[len(vitals) * part // 3 : len(vitals) * (part + 1) // 3] for part in range(3))
    return [Vitals(*map(max, zip(*map(astuple, third), strict=True))) for third in thirds]


def growth(vitals: Sequence[Vitals]) -> Iterator[str]:
    """The first third is left out, since caches and pools fill in it."""
    _, middle, last = peaks_by_third(vitals)
    for vital in fields(Vitals):
        before, after = getattr(middle, vital.name), getattr(last, vital.name)
        if after > before + getattr(_SWING, vital.name):
            yield f"{vital.name} has not levelled off: it rose from {before:.0f} to {after:.0f}."


def audit_mismatches(calls: Sequence[Call], records: Sequence[Message]) -> Iterator[str]:
    """A call that was cancelled before the server had read it has no record."""
    recorded = Counter(_identity(record["tool"], record["arguments"]) for record in records)
    made, answered = _identities(calls), _identities([call for call in calls if call.outcome != "cancelled"])
    if missing := answered - recorded:
        yield f"{missing.total()} answered calls have no record, such as {min(missing)}."
    if extra := recorded - made:
        yield f"{extra.total()} records are repeated or belong to no call, such as {min(extra)}."


def write_mismatches(calls: Sequence[Call], records: Sequence[Message], stored: set[int]) -> Iterator[str]:
    """The table, the callers and the audit must agree on which inserts took effect."""
    verdicts = {r["arguments"]["rows"][0]["id"]: r["verdict"] for r in records if r["tool"] == mix.INSERT}
    done = {call.number for call in calls if call.kind.tool == mix.INSERT and call.outcome == "ok"}
    done |= {number for number, verdict in verdicts.items() if verdict == "ok"}
    if lost := done - stored:
        yield f"{len(lost)} inserts were reported as done and are not in the table, such as {min(lost)}."
    if denied := {number for number in stored if verdicts.get(number) not in ("ok", "unknown")}:
        yield f"{len(denied)} inserts are in the table though the audit does not say so, such as {min(denied)}."


def _identities(calls: Sequence[Call]) -> Counter[str]:
    return Counter(_identity(call.kind.tool, call.kind.arguments(call.number)) for call in calls)


def _identity(tool: str, arguments: Any) -> str:
    return f"{tool} {json.encode(arguments, order='sorted').decode()}"
