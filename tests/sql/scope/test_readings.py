"""A table that the guard overlooked would be read without its policy."""

import pytest

from spanway.errors import CallError
from spanway_adapters.sql.guard import Guard, reader
from tests.sql.scope.shop import affected, governed, rows, shop

ODD_FROM = "from (select 1) a join (select 1) b on 1::union(n int) is not null"


@pytest.mark.engines("postgresql", "mysql", "mariadb", "duckdb")
async def test_a_column_named_conflict_does_not_end_a_from_list(engine):
    sql = """insert into product (id, name) select 900 + customer.id, customer.email
        from (select 1) a join (select true as conflict) b join (select 1) c on conflict on true, customer"""
    async with governed(shop(engine), writes="allow") as client:
        assert await affected(client, sql) == 4
        assert await rows(client, "select distinct name from product where id > 900") == [["***"]]


@pytest.mark.engines("duckdb")
async def test_a_union_type_ends_no_clause(engine):
    async with governed(shop(engine)) as client:
        assert await rows(client, f"select count(*), max(email) {ODD_FROM}, customer") == [[4, "***"]]
        assert await rows(client, "select count(*) from customer where id = 1 and 1::union(n int) is null or true") == [
            [4]
        ]


@pytest.mark.parametrize(
    "sql",
    [
        f"select email {ODD_FROM}, customer",
        f"select email {ODD_FROM}, 'customer'",
        f"select email {ODD_FROM}, dual",
        f"select email {ODD_FROM}, customer where exists (select 1 from product, lateral customer)",
        f"select email {ODD_FROM}, customer where hex('1', (select 1 from customer)) = ''",
        f"select hex('1', (select email {ODD_FROM}, customer))",
        f"select hex('1', ({ODD_FROM}, customer))",
        f"select hex('1', ((select 1) union {ODD_FROM}, customer))",
    ],
)
def test_the_second_reading_finds_a_table_that_the_first_overlooks(monkeypatch, sql):
    monkeypatch.setattr(reader, "starts_clause", lambda *_: True)
    with pytest.raises(CallError, match="may or may not be a table"):
        Guard("duckdb", declared=["hex"]).read(sql)
