"""An engine that Spanway has no module for: SQLAlchemy's SQLite dialect, registered under another name."""

import pytest
from sqlalchemy.dialects import registry

from spanway.errors import ConfigError
from tests.harness import bridge

SHOP = (
    "create table maker (id integer primary key, name varchar(20))",
    'create table item (id integer primary key, "50% :off" varchar(9), maker_id integer references maker (id))',
    "create index by_maker on item (maker_id)",
    "create view names as select name from maker",
    "insert into maker values (1, 'Acme')",
    "insert into item values (1, 'a', 1), (2, 'b', 1), (3, 'c', null)",
)


@pytest.fixture
def shop(engines):
    registry.register("otherbase", "sqlalchemy.dialects.sqlite.pysqlite", "dialect")
    return engines("sqlite").create(*SHOP)


def served(shop, **settings):
    return bridge({"sources": {"db": {"database": shop.url.replace("sqlite:", "otherbase:"), **settings}}})


async def test_it_gets_table_tools_and_no_free_sql(shop):
    async with served(shop) as client:
        reads = {"db_read_item", "db_read_maker", "db_read_names"}
        assert set(await client.tools()) == {"db_search_schema", "db_describe_table", *reads}
        first = await client.call("db_read_item", where={"50% :off": {"in": ["a", "b"]}}, limit=1)
        assert first.data["rows"] == [[1, "a", 1]]
        assert (await client.data("db_read_item", **first.notices["next"]))["rows"] == [[2, "b", 1]]
        described = await client.data("db_describe_table", table="item")
    assert described["references"] == ["maker_id -> maker(id)"]
    assert (described["indexes"], described["row_estimate"]) == (["(maker_id)"], 3)


async def test_free_sql_can_be_accepted_and_is_guarded(shop):
    async with served(shop, free_sql=True) as client:
        sql = "select name, ':text' from maker where id = :id"
        assert (await client.data("db_query", sql=sql, params={"id": 1}))["rows"] == [["Acme", ":text"]]
        assert (await client.error("db_query", sql="delete from item where id = 1"))["code"] == "denied"


async def test_writes_are_transactions_within_the_limit(shop):
    async with served(shop, writes="allow", limits={"affected_rows": 2}) as client:
        assert (await client.error("db_delete_item", where={"id": {"gt": 0}}))["code"] == "denied"
        assert (await client.error("db_insert_item", rows=[{"id": 7}, {"id": 1, "maker_id": 1}]))[
            "code"
        ] == "invalid_arguments"
        assert await client.data("db_update_item", where={"id": 3}, set={"50% :off": "z"}) == {"affected": 1}
    assert shop.rows("select * from item") == [[1, "a", 1], [2, "b", 1], [3, "z", None]]


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("mssql+pymssql://me@127.0.0.1:1/x", "pip install pymssql"),
        ("nosuchbase://me@127.0.0.1:1/x", "sqlalchemy-nosuchbase"),
    ],
)
async def test_a_missing_driver_is_named_with_its_install_command(url, said):
    with pytest.raises(ConfigError, match=said):
        async with bridge({"sources": {"db": {"database": url}}}):
            pass
