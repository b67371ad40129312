"""Seeded properties over generated queries. SPANWAY_TEST_QUERIES sets how many."""

import contextlib
import random
import re

import pytest

from tests.sql.scope.generator import COUNT, Generator
from tests.sql.scope.shop import COLUMNS, RULES, crowded_shop, governed, rows, shop

pytestmark = pytest.mark.timeout(300 + COUNT // 5)
TABLES = ["customer", "invoice", "supplier", "product"]


@pytest.fixture
def worlds(engine, on_disk, one_thread):
    return [crowded_shop(engine, world) for world in (0, 1)]


async def assert_alike(worlds, tool, statements):
    answered, differing = 0, []
    async with governed(worlds[0], writes="allow") as one, governed(worlds[1], writes="allow") as other:
        for sql in statements:
            seen = []
            for client, world in zip((one, other), worlds, strict=True):
                reply = await client.call(tool, sql=sql, params={"n": 5})
                seen.append([block.text.replace(world.name, "shop") for block in reply.blocks])
            answered += not reply.failed
            differing += [(sql, *seen)] if seen[0] != seen[1] else []
    assert not differing, f"{len(differing)} differ, such as {min(differing, key=lambda each: len(each[0]))}"
    assert len(statements) / 3 < answered < len(statements)


async def test_no_reply_varies_with_what_is_withheld(engine, worlds):
    generator = Generator(7, TABLES, probing=engine.name)
    await assert_alike(worlds, "db_query", [generator.query() for _ in range(COUNT)])


async def test_no_write_varies_with_what_is_withheld_or_changes_it(engine, worlds):
    generator = Generator(5, TABLES, probing=engine.name)
    own = "select * from invoice where customer_id {} (select id from customer where rep_id = 3) order by id"
    hidden = [world.rows(own.format("not in")) for world in worlds]
    await assert_alike(worlds, "db_execute", [generator.update("invoice") for _ in range(COUNT // 4)])
    assert [world.rows(own.format("not in")) for world in worlds] == hidden
    assert worlds[0].rows(own.format("in")) == worlds[1].rows(own.format("in"))


@pytest.mark.engines("postgresql")
async def test_rows_are_those_of_row_level_security(engine):
    database = crowded_shop(engine, 1)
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
    whole, copy = crowded_shop(engine, 1), crowded_shop(engine, 1)
    for database in (whole, copy):
        database.run("update customer set country = upper(country)")  # On MySQL 'uk' and 'UK' would tie.
    copy.run("delete from customer where rep_id <> 3")
    copy.run("delete from invoice where customer_id not in (select id from customer)")
    generator = Generator(13, TABLES)
    async with governed(whole, mask={}) as client, governed(copy, mask={}, row_rules={}, exclude=[]) as plain:
        for _ in range(COUNT // 4):
            sql = generator.query()
            assert await rows(client, sql, n=5) == await rows(plain, sql, n=5), sql


def _squeezed(sql, quote):
    """With each table, alias and column in quotes, and no space beside a quote."""
    names = "|".join({*COLUMNS, *(name for table in COLUMNS.values() for name in table), "c", "label", r"t\d+"})
    return re.sub(rf"('[^']*')| ?\b({names})\b ?", lambda found: found[1] or f"{quote}{found[2]}{quote}", sql).replace(
        quote * 2, f"{quote} {quote}"
    )


async def test_no_answer_depends_on_the_spaces_around_a_name(engine):
    generator, quote = Generator(17, TABLES), "`" if engine.name in ("mysql", "mariadb") else '"'
    async with governed(shop(engine)) as client:
        for sql in (generator.query() for _ in range(COUNT // 4)):
            assert await rows(client, _squeezed(sql, quote), n=5) == await rows(client, sql, n=5), sql


_LINKED = [f"create table {name} (id integer primary key, x integer, y integer, rep integer)" for name in "abc"]


def _outer_joins(count):
    """Joins by several equalities, with constants that could travel along them."""
    draw = random.Random(3)

    def column(among):
        return f"t{draw.choice(among)}.{draw.choice(['id', 'x', 'y'])}"

    for _ in range(count):
        size, joined, sql = draw.choice([3, 3, 4]), [], f"{draw.choice('abc')} t0"
        for number in range(1, size):
            others = draw.sample(range(number), draw.choice([1, number]))
            pairs = [(column([number]), column([other])) for other in others]
            joined, on = [*joined, *draw.choice(pairs)], [" = ".join(pair) for pair in pairs]
            kind = draw.choice(["join", "left join", "left join", "right join"])
            sql += f" {kind} {draw.choice('abc')} t{number} on {' and '.join(on)}"
        where = [f"{draw.choice(joined)} = {draw.randint(1, 3)}" for _ in range(draw.choice([1, 1, 2]))]
        where += [f"{column(range(size))} = {column(range(size))}"] * (draw.random() < 0.2)
        ids = ", ".join(f"coalesce(t{number}.id, 0)" for number in range(size))
        yield f"select {ids} from {sql} where {' and '.join(where)}"


@pytest.mark.engines("sqlite", "postgresql")
async def test_an_outer_join_keeps_its_unmatched_rows(engine):
    draw = random.Random(1)
    fill = [
        f"insert into {name} values ({key}, {draw.randint(1, 3)}, {draw.randint(1, 3)}, 3)"
        for name in "abc"
        for key in range(1, 5)
    ]
    database = engine.create(*_LINKED, *fill)
    async with governed(database, mask={}, exclude=[], row_rules=dict.fromkeys("ab", "rep = :employee")) as client:
        for sql in _outer_joins(COUNT * 2):
            assert sorted(await rows(client, sql)) == sorted(database.rows(sql)), sql
