"""A mask on a view's column follows that column to its table, and to the view's other columns."""

import pytest

from tests.sql.scope.shop import governed, rows

_TABLES = [
    "create table person (id integer primary key, org_id integer, contact varchar(20))",
    "create table org (id integer primary key, email varchar(20))",
    "insert into person values (1, 1, 'canary')",
    "insert into org values (1, 'info')",
    "create view staged as select id, contact as email from person",
]
_JOIN = "from person p join org o on o.id = p.org_id"


def _people(engine, view):
    database = engine.create(*_TABLES, f"create view people {view}")
    return governed(database, exclude=[], row_rules={}, mask={"columns": ["people.email"]})


async def _is_shut(client, table):
    return (await client.call("db_query", sql=f"select * from {table}")).failed


@pytest.mark.parametrize(
    "view",
    [
        f"as select p.id, p.contact as email {_JOIN}",
        f"as select p.id, lower(contact) email {_JOIN}",
        f"(id, email) as select p.id, contact {_JOIN}",
        "as select * from staged",
        f"as select t.* from (select p.id, contact as email {_JOIN}) t",
        f"as with c (id, x) as (select p.id, contact {_JOIN}) select id, x as email from c",
        "as select id, (select contact from person where person.id = 1) as email from org",
        "as select * from (select id, 'none' as email from org union all select id, contact from person) t",
    ],
)
async def test_the_table_that_holds_the_column_is_shut_and_no_other(engine, view):
    async with _people(engine, view) as client:
        assert [await _is_shut(client, table) for table in ("person", "staged", "org")] == [True, True, False]


@pytest.mark.engines("sqlite")
async def test_a_column_is_followed_through_a_hidden_view_and_a_function(engine):
    view = "as select j.value as email from staged s, json_each(json_array(s.email)) j"
    database = engine.create(*_TABLES, f"create view people {view}")
    async with governed(database, exclude=["staged"], row_rules={}, mask={"columns": ["people.email"]}) as client:
        assert await _is_shut(client, "person")


@pytest.mark.parametrize(
    "view",
    [
        "as select id, contact as email, upper(contact) as login from person",
        "as select s.id, s.email, (select max(contact) from person) as login from staged s",
        "as select * from (select id, email, email as login from staged) t",
    ],
)
async def test_a_column_made_of_the_masked_one_is_masked(engine, view):
    async with _people(engine, view) as client:
        assert await rows(client, "select * from people") == [[1, "***", "***"]]


_COPIES = {
    "sqlite": [
        "select id, contact as email, rank() over w as x from person window w as (order by contact)",
        "select id, contact as email, (select count(*) from org where org.email < contact) as x from person",
        "with recursive r (id, email, x, n) as (select id, contact, '', 0 from person"
        " union all select id, email, email, 1 from r where n = 0) select id, email, x from r where n = 1",
    ],
    "postgresql": [
        "select id, email, upper(email) as x from (person join org on true) j (id, o, email, a, b)",
        "select id, contact as email, x from person, lateral (values (upper(contact))) v (x)",
    ],
    "duckdb": [
        *(
            f"select id, contact as email, {value} as x from person"
            for value in ("upper(email)", "(select upper(email))", "contact.upper()", "#3", "columns('cont.*')")
        ),
        "select * replace (x as email) from (select id, 0 as email, contact as x from person)",
    ],
}


@pytest.mark.engines("sqlite", "postgresql", "duckdb")
async def test_a_copy_is_found_however_it_is_spelt(engine):
    for view in _COPIES[engine.name]:
        async with _people(engine, f"as {view}") as client:
            assert await rows(client, "select email, x from people") == [["***", "***"]], view
            assert await _is_shut(client, "person"), view
