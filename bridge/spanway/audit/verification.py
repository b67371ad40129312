"""Finds records that were edited, removed or added by someone without the secret."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, select

from spanway.audit.chain import Mark, Sealer
from spanway.audit.location import Location
from spanway.audit.reading import snapshot
from spanway.audit.tables import calls, chains


@dataclass(slots=True)
class Report:
    chains: int = 0
    links: int = 0
    expired: int = 0
    """Links that the retention removed."""
    problems: list[str] = field(default_factory=list)


def verify(location: Location, secret: bytes) -> Report:
    report, sealer = Report(), Sealer(secret)
    with snapshot(location) as connection:
        if connection is None:
            report.problems.append(f"There is no audit store at {location}.")
            return report
        known = connection.execute(select(chains).order_by(chains.c.id)).all()
        report.chains = len(known)
        report.problems += _missing_chains(chain.id for chain in known)
        for chain in known:
            report.problems += _check_chain(connection, sealer, chain, report)
        strays = select(calls.c.chain).distinct().where(calls.c.chain.not_in(select(chains.c.id)))
        report.problems += (f"Chain {chain} has records, but is not in chains." for chain in connection.scalars(strays))
    return report


def _missing_chains(numbers: Iterable[int]) -> Iterator[str]:
    expected = 1
    for number in numbers:
        if number > expected:
            yield f"{_span('Chain', expected, number - 1)} missing."
        expected = number + 1


def _check_chain(connection: Connection, sealer: Sealer, chain: Row[Any], report: Report) -> Iterator[str]:
    if chain.key_id != sealer.key_id:
        yield f"Chain {chain.id} cannot be checked: another secret sealed it, or it was edited."
        return
    tail, head = sealer.read_mark("tail", chain.id, chain.tail), sealer.read_mark("head", chain.id, chain.head)
    if tail is None or head is None:
        yield f"Chain {chain.id}: its entry in chains was edited."
        return
    report.expired += tail.position
    query = select(calls).where(calls.c.chain == chain.id).order_by(calls.c.position).execution_options(yield_per=2000)
    for problem in _check_links(connection.execute(query), sealer, tail, head, report):
        yield f"Chain {chain.id}: {problem}."


def _check_links(links: Iterable[Row[Any]], sealer: Sealer, tail: Mark, head: Mark, report: Report) -> Iterator[str]:
    position, seal = tail.position, tail.seal
    for link in links:
        report.links += 1
        if not isinstance(link.position, int) or not position < link.position <= head.position:
            yield f"record {link.position} does not belong to it"
            continue
        if link.position > position + 1:
            # The link after a gap cannot be checked, as its seal covers the one that is gone.
            yield f"{_span('record', position + 1, link.position - 1)} missing"
        elif not sealer.follows(seal, link) or (link.position == head.position and link.seal != head.seal):
            yield f"record {link.position} was edited"
        position, seal = link.position, link.seal
    if position < head.position:
        yield f"{_span('record', position + 1, head.position)} missing"


def _span(noun: str, first: int, last: int) -> str:
    return f"{noun} {first} is" if first == last else f"{noun}s {first} to {last} are"
