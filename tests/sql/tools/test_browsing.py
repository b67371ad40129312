import pytest

SHOP = (
    "create table customer (id integer primary key, name varchar(200) not null, email varchar(40), unique (email))",
    "create table invoice (id integer primary key, customer_id integer, total decimal(9, 2) default 0,"
    " foreign key (customer_id) references customer (id))",
    "create index by_total on invoice (total, id)",
    "create view spend as select customer_id, sum(total) as amount from invoice group by customer_id",
    f"insert into customer (id, name) values (4, 'Di'), (1, '{'A' * 200}'), (2, 'Bo'), (3, 'Cy')",
)


async def test_a_table_is_described_with_keys_indexes_size_and_samples(engine, serving):
    async with serving(engine.create(*SHOP)) as client:
        customer = await client.data("db_describe_table", table="CUSTOMER")
        invoice = await client.data("db_describe_table", table="invoice")
        view = await client.data("db_describe_table", table="spend")
    assert [column.split()[0] for column in customer["columns"]] == ["id", "name", "email"]
    assert customer["columns"][1].endswith("not null")
    assert (customer["primary_key"], customer["referenced_by"]) == ("id", ["invoice(customer_id) -> id"])
    assert (customer["indexes"], customer["row_estimate"]) == (["unique (email)"], 4)
    assert customer["sample"]["rows"] == [[1, "A" * 100 + "…", None], [2, "Bo", None], [3, "Cy", None]]
    assert invoice["references"] == ["customer_id -> customer(id)"]
    assert "(total, id)" in invoice["indexes"]
    assert "default 0" in invoice["columns"][2]
    assert (view["kind"], len(view["columns"]), "sample" in view) == ("view", 2, False)


async def test_a_composite_foreign_key_keeps_its_order(engine, serving):
    database = engine.create(
        "create table a (x integer, y integer, primary key (y, x))",
        "create table b (p integer, q integer, foreign key (q, p) references a (y, x))",
    )
    async with serving(database) as client:
        described = await client.data("db_describe_table", table="a")
    assert (described["primary_key"], described["referenced_by"]) == ("y, x", ["b(q, p) -> y, x"])


@pytest.mark.engines("postgresql", "mysql", "mariadb", "duckdb")
async def test_comments_and_enum_values_are_shown_and_searched(engine, serving):
    choices = "enum ('sad', 'it''s fine')"
    if engine.name in ("mysql", "mariadb"):
        statements = [f"create table t (m {choices} comment 'Temper') comment 'Diary entries'"]
    else:
        statements = [f"create type mood as {choices}", "create table t (m mood)"]
        statements += ["comment on table t is 'Diary entries'", "comment on column t.m is 'Temper'"]
    async with serving(engine.create(*statements, "create table other (n integer)")) as client:
        described = await client.data("db_describe_table", table="t")
        for words in ("diary", "temper", "sad"):
            assert (await client.data("db_search_schema", query=words))["tables"][0]["name"] == "t"
    assert described["comment"] == "Diary entries"
    assert all(part in described["columns"][0] for part in ("'sad'", "s fine", "-- Temper"))


@pytest.mark.engines("postgresql", "duckdb")
async def test_a_table_outside_the_default_schema_is_qualified(engine, serving):
    database = engine.create(
        "create schema archive", "create table archive.report (former integer)", "create table archive.old (n integer)",
        "create table report (latest integer)",
    )  # fmt: skip
    async with serving(database) as client:
        listed = await client.data("db_search_schema", query="")
        assert [table["name"] for table in listed["tables"]] == ["report", "archive.old", "archive.report"]
        assert (await client.data("db_read_archive_report"))["columns"] == ["former"]
        assert (await client.error("db_query", sql="select * from old"))["hint"] == 'Did you mean "archive.old"?'


@pytest.mark.engines("postgresql")
async def test_partitions_are_folded_into_their_parent(engine, serving):
    database = engine.create(
        "create table visit (id integer primary key) partition by range (id)",
        "create table visit_low partition of visit for values from (0) to (100000)",
        "create table visit_rest partition of visit default",
        "create table note (visit_id integer references visit)",
        "insert into visit select generate_series(1, 120000)",
        "create table ticket (id integer primary key)",
        "alter table visit_low add foreign key (id) references ticket not valid",
        "analyze",
    )
    async with serving(database) as client:
        assert [name for name in await client.tools() if "visit" in name] == ["db_read_visit"]
        visit = await client.data("db_describe_table", table="visit")
    assert visit["references"] == ["id -> ticket(id)"]
    assert (visit["partitions"], visit["row_estimate"], visit["referenced_by"]) == (2, 120000, ["note(visit_id) -> id"])


@pytest.mark.engines("sqlite")
async def test_a_broken_view_does_not_spoil_the_rest(engine, serving):
    database = engine.create(
        *SHOP, "create table gone (n)", "create view stale as select n from gone", "drop table gone"
    )
    async with serving(database) as client:
        assert (await client.data("db_describe_table", table="spend"))["columns"][0].startswith("customer_id")
        assert (await client.error("db_read_stale"))["code"] == "invalid_arguments"


@pytest.mark.engines("sqlite")
async def test_search_ranks_and_lists_tables(engine, serving):
    async with serving(engine.create(*SHOP)) as client:
        found = await client.data("db_search_schema", query="What is the total of each invoice?", limit=1)
        listing = await client.call("db_search_schema", limit=2)
    assert [table["name"] for table in found["tables"]] == ["invoice"]
    assert ([table["name"] for table in listing.data["tables"]], listing.notices["total"]) == (
        ["customer", "invoice"],
        3,
    )


async def test_a_hidden_table_is_never_named(engine, serving):
    async with serving(engine.create(*SHOP), exclude=["invoice"]) as client:
        replies = [
            await client.call("db_describe_table", table="customer"),
            await client.call("db_describe_table", table="invoce"),
            await client.call("db_search_schema", query="invoice total"),
            await client.call("db_search_schema"),
            await client.call("db_query", sql="select * from invoce"),
        ]
        assert not any("invoice" in reply.text for reply in replies)
        assert "invoice" not in str(await client.tools())
