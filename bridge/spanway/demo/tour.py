"""What an assistant might do in the shop, sent by a real MCP client to a real `spanway serve`."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio

from spanway.audit import reading
from spanway.audit.location import Location
from spanway.errors import SpanwayError
from spanway.onboarding.launch import own_command
from spanway.protocol.client import Command, Connection, connect

_BEST_CUSTOMERS = """\
select customer.name, email, sum(quantity * price) as spent
from purchase join customer on customer.id = customer_id
join product on product.id = product_id
group by customer.id order by spent desc limit 3"""
_ENDLESS = "with recursive n(i) as (select 1 union all select i from n)\nselect max(i) from n"
_PATIENCE = 1.0


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Tools:
    names: Mapping[str, Sequence[str]]
    """By source."""


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Question:
    text: str


@dataclass(frozen=True)
class Answer:
    value: Any


@dataclass(frozen=True)
class Stopped:
    why: str


Event = Heading | Tools | Call | Question | Answer | Stopped
Show = Callable[[Event], None]


async def tour(config: Path, show: Show) -> None:
    """Raises SpanwayError if anything goes otherwise than it is told."""

    def approve(question: str) -> bool:
        show(Question(question))
        return True

    async with connect(Command([*own_command(), "serve", "--config", str(config)]), approve) as server:
        names: dict[str, list[str]] = {}
        for tool in await server.listing("tools"):
            names.setdefault(tool["name"].partition("_")[0], []).append(tool["name"])
        show(Heading("An OpenAPI document and a SQLite file become tools"))
        show(Tools(names))

        show(Heading("Read from the API, and keep only what is wanted"))
        await _call(server, show, "store_listProducts", {"_select": "[?stock < `10`].{name: name, stock: stock}"})

        show(Heading("Ask the database anything; masked columns stay masked"))
        await _call(server, show, "sales_query", {"sql": _BEST_CUSTOMERS})

        show(Heading("The database is read-only"))
        await _call(server, show, "sales_query", {"sql": "delete from customer"}, refused=True)

        show(Heading("A write to the API waits for a person"))
        refund = {"id": 107, "body": {"reason": "Arrived damp"}, "_select": "status"}
        await _call(server, show, "store_refundOrder", refund)

        show(Heading("Cancelling a call stops its query"))
        await _cancel(server, show)

    show(Heading("Every call is on record"))
    show(Answer(_records(config.with_name("audit.db"))))


async def _call(server: Connection, show: Show, tool: str, arguments: dict[str, Any], *, refused: bool = False) -> None:
    show(Call(tool, arguments))
    reply = await server.call(tool, arguments)
    if reply.failed != refused:
        raise SpanwayError(f"The demo did not expect this of {tool}: {reply.texts[0]}")
    value = json.loads(reply.texts[0])
    show(Stopped(f"{value['error']['code']}: {value['error']['message']}") if refused else Answer(value))


async def _cancel(server: Connection, show: Show) -> None:
    show(Call("sales_query", {"sql": _ENDLESS}))
    with anyio.move_on_after(_PATIENCE):
        reply = await server.call("sales_query", {"sql": _ENDLESS})
        raise SpanwayError(f"The demo's endless query ended: {reply.texts[0]}")
    show(Stopped(f"cancelled by the client after {_PATIENCE:g} s"))


def _records(file: Path) -> dict[str, Any]:
    """In the 2026 era the question before a write is a call of its own, which is left out here."""
    records = [one for one in reading.records(Location(file), reading.Filter()) if one["verdict"] != "asked"]
    columns = ["tool", "verdict", "bytes"]
    return {"columns": columns, "rows": [[one[column] for column in columns] for one in records]}
