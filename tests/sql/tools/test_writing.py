import pytest

from tests.harness import DECLINE, bridge, person

ITEMS = (
    "create table item (id integer primary key, name varchar(20) not null, stock integer default 10)",
    "insert into item (id, name) values (1, 'nail'), (2, 'nut'), (3, 'bolt')",
)
UNTOUCHED = [[1, "nail", 10], [2, "nut", 10], [3, "bolt", 10]]
REFUSED = [
    ("delete_item", {"where": {}}, "denied"),
    ("delete_item", {"where": {"id": {}}}, "invalid_arguments"),
    ("delete_item", {"where": {"id": {"gt": 0}}}, "denied"),
    ("update_item", {"where": {"id": 1}, "set": {}}, "invalid_arguments"),
    ("update_item", {"where": {"id": 1}, "set": {"stock": 1, "STOCK": 2}}, "invalid_arguments"),
    ("update_item", {"where": {"id": 1}, "set": {"name": None}}, "invalid_arguments"),
    ("insert_item", {"rows": [{"id": n, "name": "x"} for n in (7, 8, 9)]}, "denied"),
    ("insert_item", {"rows": [{"id": 7, "name": "x"}, {"id": 1, "name": "twin", "stock": 1}]}, "invalid_arguments"),
    ("execute", {"sql": "update item set stock = 0"}, "denied"),
    ("execute", {"sql": "update item set stock = 10 where id > 0"}, "denied"),
    ("execute", {"sql": "insert into item select id + 10, name, stock from item"}, "denied"),
    ("execute", {"sql": "drop table item"}, "denied"),
]


async def test_rows_are_inserted_updated_and_deleted(engine, serving):
    database = engine.create(*ITEMS)
    async with serving(database, writes="allow") as client:
        rows = [{"id": 4, "name": "it's; 100%"}, {"name": "pin", "id": 5}, {"id": 6, "name": "tack", "stock": None}]
        assert await client.data("db_insert_item", rows=rows) == {"affected": 3}
        assert await client.data("db_update_item", where={"id": {"in": [1, 2]}}, set={"stock": 3}) == {"affected": 2}
        assert await client.data("db_delete_item", where={"name": "nut"}) == {"affected": 1}
        assert await client.data("db_execute", sql="delete from item where id = :id", params={"id": 3}) == {
            "affected": 1
        }
        assert await client.data("db_delete_item", where={"id": 99}) == {"affected": 0}
    assert database.rows("select * from item order by id") == [
        [1, "nail", 3],
        [4, "it's; 100%", 10],
        [5, "pin", 10],
        [6, "tack", None],
    ]


async def test_a_refused_or_failed_write_changes_nothing(engine, serving):
    database = engine.create(*ITEMS)
    async with serving(database, writes="allow", pool_size=1, limits={"affected_rows": 2}) as client:
        for tool, arguments, code in REFUSED:
            assert (await client.error(f"db_{tool}", **arguments))["code"] == code, arguments
        assert await client.data("db_update_item", where={"id": {"lt": 3}}, set={"stock": 10}) == {"affected": 2}
    assert database.rows("select * from item order by id") == UNTOUCHED


@pytest.mark.engines("postgresql", "sqlite", "duckdb", "mariadb")
async def test_returning_gives_rows_and_is_counted(engine, serving):
    database = engine.create(*ITEMS)
    async with serving(database, writes="allow", limits={"affected_rows": 2, "rows": 1}) as client:
        assert (await client.error("db_execute", sql="delete from item where id > 0 returning id"))["code"] == "denied"
        data = await client.data("db_execute", sql="delete from item where id = 1 returning name")
    assert data == {"affected": 1, "columns": ["name"], "rows": [["nail"]]}


@pytest.mark.engines("postgresql", "sqlite", "duckdb")
async def test_a_write_after_a_cte_is_counted(engine, serving):
    sql = "with doomed as (select id from item) delete from item where id in (select id from doomed)"
    async with serving(engine.create(*ITEMS), writes="allow", limits={"affected_rows": 2}) as client:
        assert "3 rows" in (await client.error("db_execute", sql=sql))["message"]


async def test_many_rows_go_in_as_one_write(engine, serving):
    database = engine.create(*ITEMS)
    async with serving(database, writes="allow", limits={"affected_rows": 1000}) as client:
        rows = [{"id": n, "name": "x"} for n in range(10, 1010)]
        assert await client.data("db_insert_item", rows=rows) == {"affected": 1000}
    assert database.rows("select count(*) from item") == [[1003]]


async def test_a_row_may_be_all_defaults(engine, serving):
    database = engine.create("create table t (n integer default 7)")
    async with serving(database, writes="allow") as client:
        assert await client.data("db_insert_t", rows=[{}, {}]) == {"affected": 2}
    assert database.rows("select n from t") == [[7], [7]]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_table_without_transactions_takes_no_writes(engine, serving):
    database = engine.create("create table log (n integer) engine = MyISAM")
    async with serving(database, writes="allow") as client:
        assert "db_insert_log" not in await client.tools()
        assert "rolled back" in (await client.error("db_execute", sql="insert into log values (1)"))["message"]
    assert database.rows("select * from log") == []


@pytest.mark.engines("sqlite")
async def test_sqlite_enforces_foreign_keys(engine, serving):
    database = engine.create(*ITEMS, "create table sale (item_id integer references item)")
    async with serving(database, writes="allow") as client:
        assert "FOREIGN KEY" in (await client.error("db_insert_sale", rows=[{"item_id": 99}]))["message"]


async def test_an_approval_shows_the_statement_its_values_and_how_many_rows_it_touches(engine):
    database, shown = engine.create(*ITEMS), []

    config = {"sources": {"db": {"database": database.url, "writes": "confirm"}}}
    async with bridge(config, elicitation_callback=person(DECLINE, shown)) as client:
        await client.error("db_update_item", where={"name": {"like": "n%"}}, set={"stock": 4242})
        await client.error("db_execute", sql="delete from item where id = :id", params={"id": 3})
        await client.error("db_insert_item", rows=[{"id": n, "name": "x"} for n in (7, 8, 9)])
    for message, parts in zip(
        shown, [("UPDATE", "4242", "2 rows"), ("delete", "1 row."), ("INSERT", "3 rows")], strict=True
    ):
        assert all(part in message for part in parts), message
    assert database.rows("select * from item order by id") == UNTOUCHED


@pytest.mark.engines("mysql", "mariadb")
async def test_a_view_of_a_table_without_transactions_takes_no_writes(engine, serving):
    database = engine.create(
        *ITEMS,
        "create table log (n integer) engine = MyISAM",
        "create view entries as select * from log",
        "create view again as select * from entries",
        "create view goods as select * from item",
    )
    async with serving(database, writes="allow") as client:
        assert (await client.error("db_execute", sql="insert into again values (1)"))["code"] == "denied"
        assert await client.data("db_execute", sql="delete from goods where id = 1") == {"affected": 1}
    assert database.rows("select * from log") == []


@pytest.mark.engines("mysql", "mariadb")
async def test_a_rollback_that_leaves_changes_behind_says_so(engine, serving):
    database = engine.create(
        *ITEMS,
        "create table log (n integer) engine = MyISAM",
        "create trigger noted after delete on item for each row insert into log values (old.id)",
    )
    async with serving(database, writes="allow", pool_size=1, limits={"affected_rows": 2}) as client:
        every = {"id": {"gt": 0}}
        assert "could not be rolled back" in (await client.error("db_delete_item", where=every))["message"]
        assert "Nothing was changed" in (await client.error("db_update_item", where=every, set={"stock": 1}))["message"]
    assert database.rows("select count(*) from log") == [[3]]


@pytest.mark.engines("sqlite")
async def test_a_misspelt_quoted_column_is_not_taken_for_a_string(engine, serving):
    database = engine.create(*ITEMS, 'create table "a""`b" ("c d" text)')
    async with serving(database, writes="allow") as client:
        error = await client.error("db_execute", sql="delete from item where \"nmae\" <> 'nut'")
        await client.data("db_execute", sql="""insert into "a""`b" ("c d") values ('say "hi"')""")
    assert error["hint"] == 'Did you mean "name"?'
    assert database.rows("select * from item order by id") == UNTOUCHED
    assert database.rows('select * from "a""`b"') == [['say "hi"']]
