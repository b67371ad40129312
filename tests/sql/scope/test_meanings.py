"""A stand-in leaves each name and each group of a statement as the engine would take it."""

import pytest

from tests.sql.scope.shop import governed, rows

_RULED = ["create table box (id integer primary key, rep integer)", "insert into box values (1, 3), (2, 3)"]
_MASKED = [
    "create table shelf (id integer primary key, card integer)",
    "create table card (id integer primary key, pin varchar(4))",
    "insert into shelf values (1, 1), (2, 9)",
    "insert into card values (1, '1234')",
]


def ruled(database, *tables):
    return governed(database, mask={}, exclude=[], row_rules=dict.fromkeys(tables, "rep = :employee"))


def masked(database):
    return governed(database, mask={"columns": ["card.pin"]}, exclude=[], row_rules={})


@pytest.mark.engines("postgresql", "duckdb")
async def test_a_table_is_not_taken_for_its_namesake_in_another_schema(engine):
    own = "public" if engine.name == "postgresql" else "main"
    database = engine.create(*_RULED, "create schema old", "create table old.box as select 1 as id")
    async with ruled(database, "box") as client:
        sql = "select id from old.box where exists (select 1 from box where old.box.id = 1 and id = 2)"
        assert await rows(client, sql) == [[1]]
        sql = f"select id from box where not exists (select 1 from old.box where old.box.id = {own}.box.id)"
        assert "alias" in (await client.error("db_query", sql=sql))["hint"]


@pytest.mark.engines("duckdb")
async def test_a_struct_is_not_taken_for_a_table(engine):
    database = engine.create(*_RULED, "create table crate as select 1 as id, {'id': 2} as box, 3 as rep")
    async with ruled(database, "box", "crate") as client:
        assert await rows(client, "select box.id from crate join box using (id) where crate.box.id = 2") == [[1]]
        assert await rows(client, "select main.crate.box.id from crate") == [[2]]


@pytest.mark.engines("postgresql")
async def test_groups_are_split_by_no_key_that_they_do_not_follow(engine):
    database = engine.create(
        *_RULED,
        "create table tin () inherits (box)",
        "insert into tin values (1, 3)",
        "create table visit (date timestamp primary key, rep integer, n integer)",
        "insert into visit values ('2020-01-01 10:00', 3, 1), ('2020-01-01 11:00', 3, 2)",
        "alter table box add n serial",
    )
    async with ruled(database, "box", "tin", "visit") as client:
        assert await rows(client, "select id, count(n) from box where id = 1 group by id") == [[1, 2]]
        assert await rows(client, "select id, rep from only box where id = 1 group by id") == [[1, 3]]
        assert await rows(client, "select date(date), sum(n) from visit group by 1") == [["2020-01-01", 3]]
        assert await rows(client, "select date isnull, sum(n) from visit group by 1") == [[False, 3]]


async def test_a_mask_is_null_where_an_outer_join_finds_no_row(engine):
    sql = "select s.id, max(c.pin) from shelf s left join card c on c.id = s.card group by s.id order by 1"
    async with masked(engine.create(*_MASKED)) as client:
        assert await rows(client, sql) == [[1, "***"], [2, None]]
        sql = "select s.id, c.pin from shelf s left join card c on c.id = s.card order by 1"
        assert await rows(client, sql) == [[1, "***"], [2, None]]


async def test_a_masked_column_may_go_by_two_names(engine):
    sql = "select c.pin as one, c.pin as other from card c join shelf s on c.id = s.card"
    async with masked(engine.create(*_MASKED)) as client:
        assert (await client.data("db_query", sql=sql))["columns"] == ["one", "other"]


async def test_a_cte_in_another_letter_case_hides_a_table_only_where_the_engine_says_so(engine):
    database, sql = engine.create(*_MASKED), "with CARD as (select 9 as id) select id from card"
    async with masked(database) as client:
        assert await rows(client, sql) == database.rows(sql)


@pytest.mark.engines("duckdb")
async def test_a_view_is_not_judged_by_its_namesake_in_a_nested_schema(engine):
    schemas = [f"create schema {name}" for name in ("shop", "old", "old.shop")]
    views = ["create view shop.pins as from main.card", "create view old.shop.pins as select 1"]
    async with masked(engine.create(*_MASKED, *schemas, *views)) as client:
        assert (await client.error("db_query", sql="from shop.pins"))["code"] == "denied"


@pytest.mark.engines("mysql", "mariadb")
async def test_a_default_without_backticks_still_reads_a_masked_column(engine, monkeypatch):
    database = engine.create(
        "set session sql_quote_show_create = 0",
        "create table card (pin varchar(4), copy varchar(4) default (pin), made varchar(4) default (lower('X')))",
        "insert into card (pin) values ('1234')",
    )
    monkeypatch.setattr(
        engine, "url", lambda name, url=engine.url: f"{url(name)}?init_command=set+sql_quote_show_create=0"
    )
    async with masked(database) as client:
        assert await rows(client, "select * from card") == [["***", "***", "x"]]


@pytest.mark.engines("sqlite", "mysql", "mariadb")
async def test_a_column_may_be_named_end(engine):
    async with ruled(engine.create(*_RULED, "alter table box add end integer default 5"), "box") as client:
        sql = "select id from box where case when end > 9 and id = 1 and rep = 3 then 0 else 1 end"
        assert await rows(client, sql) == [[1], [2]]
        assert await client.data("db_query", sql="select (select count(*) from box) end") == {
            "columns": ["end"],
            "rows": [[2]],
        }


@pytest.mark.engines("postgresql", "mariadb", "duckdb")
async def test_joins_may_nest_without_brackets(engine):
    async with ruled(engine.create(*_RULED), "box") as client:
        sql = """select b.id, c.id from box a right join box b left join box c on c.rep = b.rep
            on a.id = 1 and a.id = c.id and b.id = c.id where b.id = 1 order by 2"""
        assert await rows(client, sql) == [[1, 1], [1, 2]]
