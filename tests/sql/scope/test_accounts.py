"""What an account with few rights cannot see in the catalog is there all the same."""

import pytest

from tests.servers.databases import PASSWORD
from tests.sql.scope.shop import affected, governed, rows

OPEN = {"mask": {}, "exclude": [], "row_rules": {}}


def account(database, *grants, prefix="few"):
    name = f"{prefix}_{database.name}"
    if database.engine.name == "postgresql":
        user, create = name, f"create user {name} password '{PASSWORD}'"
    else:
        user = f"{name}@'127.0.0.1'"
        create = f"create user {user} identified by '{PASSWORD}'"
    database.run(create, *(f"grant {grant} to {user}" for grant in grants))
    return {"username": name, "password": PASSWORD}


def as_account(database, *grants, **policy):
    return governed(database, credential=account(database, *grants), **OPEN | policy)


@pytest.mark.engines("mysql", "mariadb")
async def test_a_cascade_is_known_to_an_account_that_may_only_read_the_child(engine):
    database = engine.create(
        "create table a (id int primary key)",
        "create table b (id int primary key)",
        "create table line (rep int, a int, b int, foreign key (a) references a (id) on delete cascade,"
        " foreign key (b) references b (id))",
    )
    grants = [f"select on {database.name}.*", "delete on a", "delete on b"]
    async with as_account(database, *grants, writes="allow", row_rules={"line": "rep = :employee"}) as client:
        assert "cascade" in (await client.error("db_execute", sql="delete from a where id = 1"))["message"]
        assert await affected(client, "delete from b where id = 1") == 0


@pytest.mark.engines("postgresql")
async def test_partitions_and_cascades_are_followed_through_ungranted_tables(engine):
    database = engine.create(
        "create table event (id int, year int, rep int, pay int) partition by list (year)",
        "create table middle partition of event default partition by range (pay)",
        "create table low partition of middle for values from (0) to (5)",
        "create table high partition of middle for values from (5) to (9)",
        "insert into event values (1, 24, 3, 8), (2, 24, 3, 1)",
        "create table a (id int primary key)",
        "create table b (id int primary key references a on delete cascade)",
        "create table c (rep int, b int references b on delete cascade)",
    )
    policy = {"writes": "allow", "mask": {"columns": ["event.pay"]}, "row_rules": {"c": "rep = :employee"}}
    async with as_account(database, "select, delete on event, low, a, c", **policy) as client:
        assert await rows(client, "select id from event") == [[1], [2]]
        assert (await client.error("db_query", sql="select * from low"))["code"] == "denied"
        assert "No table" in (await client.error("db_query", sql="select * from b"))["message"]
        assert "cascade" in (await client.error("db_execute", sql="delete from a where id = 1"))["message"]


@pytest.mark.engines("postgresql", "mariadb")
async def test_include_holds_even_if_it_lists_all_that_the_account_sees(engine):
    setup = ["create table t (id int)", "create table payroll (id int)", "create view wages as select * from payroll"]
    async with as_account(engine.create(*setup), "select on t", "select on wages", include=["t", "wages"]) as client:
        assert "trusted" in (await client.error("db_query", sql="select * from wages"))["hint"]
        assert "No table" in (await client.error("db_query", sql="select * from payroll"))["message"]


@pytest.mark.engines("mysql")
async def test_a_view_cannot_pass_an_unseen_function_off_as_a_built_in(engine):
    database = engine.create(
        "create table payroll (person text)",
        "create function nvl() returns text reads sql data return (select max(person) from payroll)",
        "create view v as select nvl() as x",
    )
    async with as_account(database, f"select, show view on {database.name}.*", exclude=["payroll"]) as client:
        assert "trusted" in (await client.error("db_query", sql="select * from v"))["hint"]


@pytest.mark.engines("postgresql")
async def test_rows_are_not_sorted_by_a_key_that_the_account_may_not_read(engine):
    database = engine.create("create table c (id int primary key, rep int)", "insert into c values (1, 3), (2, 4)")
    async with as_account(database, "select (rep), insert on c", row_rules={"c": "rep = :employee"}) as client:
        assert await rows(client, "select rep from c") == [[3]]


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_rule_is_followed_through_an_ungranted_view(engine):
    database = engine.create(
        *(f"create table {name} (team int)" for name in ("member", "doc")),
        "create view middle as select * from member",
        "create view teams as select * from middle",
    )
    grants = ["select, insert on member", "select, insert on doc", "all on teams"]
    rules = {"doc": "team in (select team from teams) or team = 0"}
    async with as_account(database, *grants, writes="allow", row_rules=rules) as client:
        assert "trusted" in (await client.error("db_execute", sql="insert into member values (2)"))["hint"]
        if engine.name == "postgresql":  # MariaDB does not say what such a view reads.
            assert await affected(client, "insert into doc values (0)") == 1


@pytest.mark.engines("postgresql", "mysql", "mariadb")
@pytest.mark.parametrize(("unlisted", "allowed"), [("ssn", False), ("memo", True)])
async def test_another_account_cannot_reach_a_masked_column_that_the_schema_lacks(engine, unlisted, allowed):
    database = engine.create(
        f"create table person (id int primary key, note text, {unlisted} text)",
        "create table applicant (id int primary key, ssn text)",
        "insert into person values (1, '', 'copied')",
    )
    writer = account(database, "select, update on person", prefix="writer")
    policy = {"mask": {"columns": ["*.ssn"]}, "writes": "allow", "write_credential": writer}
    async with as_account(database, "select (id, note) on person", "select on applicant", **policy) as client:
        reply = await client.call("db_execute", sql=f"update person set note = {unlisted} where id = 1")
        assert ("source's credential" not in reply.text) == allowed
        assert await rows(client, "select note from person") == [["copied" * allowed]]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("setting", ["search_path = public, app", "timezone = 'Asia/Tokyo'"])
async def test_an_account_that_would_read_the_policy_otherwise_is_refused(engine, setting):
    database = engine.create("create schema app", "create table doc (rep int, n int)", "insert into doc values (3, 0)")
    writer = account(database, "all on doc", "usage on schema app", prefix="writer")
    database.run(f"alter role {writer['username']} set {setting}")
    policy = {"row_rules": {"doc": "rep = :employee"}, "writes": "allow", "write_credential": writer}
    async with as_account(database, "select on doc", **policy) as client:
        error = await client.error("db_execute", sql="update doc set n = 1 where rep = 3")
        assert setting.split()[0] in error["message"].lower()
        assert await rows(client, "select n from doc") == [[0]]


@pytest.mark.engines("postgresql")
async def test_a_child_without_a_grant_cannot_show_a_masked_value_through_its_parent(engine):
    database = engine.create("create table person (ssn text, note text)")
    if int(database.rows("show server_version_num")[0][0]) >= 160000:
        pytest.skip("A child can no longer compute a column that its parent stores")
    database.run("create table kid (note text generated always as (lower(ssn)) stored) inherits (person)")
    async with as_account(database, "select on person", mask={"columns": ["person.ssn"]}) as client:
        assert (await client.error("db_query", sql="select note from person"))["code"] == "denied"
