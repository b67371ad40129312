"""Seeded properties over generated queries. SPANWAY_TEST_QUERIES sets how many."""

import contextlib

import pytest

from tests.sql.scope.generator import COUNT, TRAPS, Generator
from tests.sql.scope.shop import RULES, governed, rows, shop

pytestmark = pytest.mark.timeout(300 + COUNT // 5)
TABLES = ["customer", "invoice", "supplier", "product"]


async def test_no_reply_varies_with_what_is_withheld(engine):
    worlds = [shop(engine, world=world) for world in (0, 1)]
    generator, answered, differing = Generator(7, TABLES, TRAPS[engine.name]), 0, []
    async with governed(worlds[0]) as one, governed(worlds[1]) as other:
        for _ in range(COUNT):
            sql, seen = generator.query(), []
            for client, world in zip((one, other), worlds, strict=True):
                reply = await client.call("db_query", sql=sql, params={"n": 5})
                seen.append([block.text.replace(world.name, "shop") for block in reply.blocks])
            answered += not reply.failed
            differing += [(sql, *seen)] if seen[0] != seen[1] else []
    assert not differing, f"{len(differing)} differ, such as {min(differing, key=lambda each: len(each[0]))}"
    assert COUNT / 3 < answered < COUNT


@pytest.mark.engines("postgresql")
async def test_rows_are_those_of_row_level_security(engine):
    database = shop(engine)
    role = f"{database.name}_rep"
    database.run(f"create role {role}", f"grant select on all tables in schema public to {role}")
    for table, rule in RULES.items():
        policy = f"create policy own on {table} to {role} using ({rule.replace(':employee', '3')})"
        database.run(f"alter table {table} enable row level security", policy)
    generator, filled = Generator(11, TABLES), 0
    with contextlib.closing(engine.connect(database.name)) as native:
        native.execute(f"set role {role}")
        async with governed(database, mask={}) as client:
            for _ in range(COUNT):
                sql = generator.query()
                wanted = [list(row) for row in native.execute(sql.replace(":n", "5"))]
                assert await rows(client, sql, n=5) == wanted, sql
                filled += bool(wanted)
    assert filled > COUNT / 3


@pytest.mark.engines("sqlite", "duckdb", "mysql", "mariadb")
async def test_rows_are_those_of_a_copy_without_the_hidden_ones(engine):
    copy = shop(engine, "delete from invoice where customer_id > 4", "delete from customer where rep_id <> 3")
    generator = Generator(13, TABLES)
    async with governed(shop(engine), mask={}) as client, governed(copy, mask={}, row_rules={}, exclude=[]) as plain:
        for _ in range(COUNT // 4):
            sql = generator.query()
            assert await rows(client, sql, n=5) == await rows(plain, sql, n=5), sql
