"""Measures what a row rule costs: each query under the rule, beside the same with the condition written into it.

usage: python -m benchmarks.row_rules [ENGINE...]

It exits with 1 if a lookup misses its target, or if the two ways give different rows.
"""

import asyncio
import sys
import time
from statistics import median

from tests.harness import bridge
from tests.servers.databases import ENGINES, Database, running_engine

ROUNDS = 5
LOOKUP_TARGET = 10
"""A lookup that lost its index would cost hundreds of times as much."""

_DIGITS = "(" + " union all ".join(f"select {digit} as d" for digit in range(10)) + ")"
_MILLION = "select " + " + ".join(f"{10**place} * d{place}.d" for place in range(6)) + " as n from "
_MILLION += ", ".join(f"{_DIGITS} d{place}" for place in range(5, -1, -1))
SETUP = [
    "create table sale (id integer primary key, rep integer, amount integer)",
    "create table line (id integer primary key, rep integer, sale_id integer, quantity integer)",
    f"insert into sale select n, n % 10, n % 997 from ({_MILLION}) numbers order by n",
    "insert into line select id, rep, id, id % 7 from sale order by id",
    "create index sale_rep on sale (rep)",
    "create index line_rep on line (rep)",
    "create index line_sale on line (sale_id)",
]
_JOIN = "{sale} s join {line} l on l.sale_id = s.id"
QUERIES = {
    "lookup": "select abs(amount) from {sale} s where id = 13",
    "joined lookup": f"select abs(s.amount) from {_JOIN} where l.id = 13",
    "first 50 rows": "select id, amount from {sale} s order by id limit 50",
    "grouping": "select amount % 3, count(*) from {sale} s group by 1 order by 1",
    "grouped join": f"select s.amount % 3, sum(l.quantity * 2) from {_JOIN} group by 1 order by 1",
}
TABLES = ("sale", "line")


async def ratios(database: Database) -> dict[str, float]:
    ruled = {"database": database.url, "row_rules": dict.fromkeys(TABLES, "rep = 3")}
    ways = {
        "ruled": {table: table for table in TABLES},
        "open": {table: f"(select * from {table} where rep = 3)" for table in TABLES},
    }
    found = {}
    async with bridge({"mode": "direct", "sources": {"ruled": ruled, "open": {"database": database.url}}}) as client:
        for name, sql in QUERIES.items():
            seconds: dict[str, list[float]] = {way: [] for way in ways}
            answers = set()
            for way, tables in [*ways.items()] * (ROUNDS + 1):
                started = time.perf_counter()
                answers.add(str((await client.data(f"{way}_query", sql=sql.format(**tables)))["rows"]))
                seconds[way].append(time.perf_counter() - started)
            if len(answers) != 1:
                sys.exit(f"{name}: the answers differ on {database.engine.name}")
            found[name] = median(seconds["ruled"][1:]) / median(seconds["open"][1:])
    return found


def main() -> int:
    print(f"| engine | {' | '.join(QUERIES)} |\n|{' --- |' * (len(QUERIES) + 1)}")
    worst = 0.0
    for name in sys.argv[1:] or ENGINES:
        with running_engine(name) as engine:
            analyze = "analyze table sale, line" if name in ("mysql", "mariadb") else "analyze"
            found = asyncio.run(ratios(engine.create(*SETUP, analyze)))
        print(f"| {name} | {' | '.join(f'{ratio:.1f}' for ratio in found.values())} |", flush=True)
        worst = max(worst, found["lookup"], found["joined lookup"])
    return int(worst > LOOKUP_TARGET)


if __name__ == "__main__":
    sys.exit(main())
