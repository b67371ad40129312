"""A governed table keeps its indexes, as the engine's own plan shows."""

import contextlib
import re

from spanway.adapter import Grant, Policy, Source
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.rows import UNBOUNDED
from spanway_adapters.sql.settings import DatabaseSettings

_DIGITS = "(" + " union all ".join(f"select {digit} as d" for digit in range(10)) + ")"
_MILLION = "select " + " + ".join(f"{10**place} * d{place}.d" for place in range(6)) + " as n from "
_MILLION += ", ".join(f"{_DIGITS} d{place}" for place in range(5, -1, -1))
SETUP = [
    "create table big (id integer primary key, rep integer, secret integer)",
    f"insert into big select n, n % 2, n from ({_MILLION}) numbers order by n",
    "create table small (id integer primary key, big_id integer)",
    "insert into small values (1, 7), (2, 9)",
]
LOOKUPS = [
    "select * from big where id = 7",
    "select abs(rep), secret from big b where b.id = :key and rep * 2 > 0",
    "with one as (select * from big where 7 = id) select count(*) from one",
    "select abs(b.rep) from small s join big b on b.id = s.big_id where s.big_id = 7",
]
JOINS = [
    "select b.rep from small s join big b on b.id = s.big_id where s.id = 1",
    "select abs(b.rep) from small s left join big b on b.id = s.big_id where s.id = 1",
]
WRITES = ["update big set rep = 1 where id = :key", "delete from big where id = 7 and rep * 2 > 0"]
# How each engine's plan tells of a lookup in `big` by its key.
BY_KEY = {
    "postgresql": r"Index Scan using big_pkey",
    "sqlite": r"SEARCH (main\.)?big USING INTEGER PRIMARY KEY",
    "mariadb": r"'big', '(const|eq_ref|range)'",
    "mysql": r"^(?!.*scan on big)",  # A row that it finds by a constant key is read while planning, and not shown.
    "duckdb": r"Index Scan|Row Groups Scanned: 1 /",
}


async def test_a_key_lookup_in_a_million_rows_uses_the_index(engine):
    analyze = "analyze table big, small" if engine.name in ("mysql", "mariadb") else "analyze"
    url = engine.create(*SETUP, analyze).url
    grant = Grant.of(Policy(row_rules={"big": "rep = :rep"}, mask={"columns": ["big.secret"]}))
    explain = {"mysql": "explain format=tree ", "duckdb": "explain analyze "}
    async with contextlib.aclosing(Database(Source("db", DatabaseSettings(database=url)))) as database:
        gate = await database.gate(grant)
        statements = [gate.read(sql, {"key": 7}, {"rep": 1}) for sql in LOOKUPS]
        if engine.name != "duckdb":
            statements += [gate.read(sql, {}, {"rep": 1}) for sql in JOINS]
        if engine.name in ("postgresql", "sqlite"):
            statements += [gate.write(sql, {"key": 7}, {"rep": 1}).statement for sql in WRITES]
        for statement in statements:
            asked = statement.after(explain.get(engine.name, gate.dialect.explain))
            plan = await database.ask(lambda connection, asked=asked: connection.run(asked, UNBOUNDED), None)
            assert re.search(BY_KEY[engine.name], str(plan.rows)), (statement.text, plan.rows)
