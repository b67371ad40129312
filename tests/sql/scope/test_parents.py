"""A new row of a table that a rule looks up must bring no other row into view."""

import asyncio
import contextlib

import pytest

from tests.harness import until
from tests.sql.scope.shop import affected, governed, rows

DOC = "create table doc (id integer primary key, org integer, root integer, dept integer)"
DEPT = "create table dept (id integer primary key, boss integer)"
BY_DEPT = {"doc": "dept in (select id from dept where boss = :employee)"}


def writer(database, rules, **settings):
    return governed(database, mask={}, exclude=[], row_rules=rules, writes="allow", **settings)


@pytest.mark.parametrize("own", [{}, {"dept": "boss > 0"}])
async def test_a_parent_that_is_inserted_anew_does_not_take_over_its_rows(engine, own):
    database = engine.create(DOC, DEPT, "insert into dept values (2, 4)", "insert into doc values (1, 1, 1, 2)")
    async with writer(database, BY_DEPT | own) as client:
        assert await affected(client, "delete from dept where id = 2") == 1
        error = await client.error("db_execute", sql="insert into dept values (5, 3), (2, 3)")
        assert "already point" in error["message"]
        assert await affected(client, "insert into dept values (5, 3), (6, 4)") == 2
        assert await rows(client, "select id from doc") == []


@pytest.mark.engines("sqlite")
async def test_a_foreign_key_that_was_not_enforced_is_not_relied_on(engine):
    linked = "create table doc (id integer primary key, dept integer references dept (id))"
    database = engine.create("pragma foreign_keys = off", DEPT, linked, "insert into doc values (1, 2)")
    async with writer(database, BY_DEPT) as client:
        assert "already point" in (await client.error("db_execute", sql="insert into dept values (2, 3)"))["message"]


async def test_a_parent_cannot_take_over_rows_before_the_rule_holds_for_it(engine):
    """It might do so later: by the clock, by another write, or for a caller with more claims."""
    database = engine.create(DOC, DEPT, "insert into doc values (1, 1, 1, 2), (2, 1, 1, null)")
    rules = {"doc": "dept in (select id from dept where boss in (select id from doc d where d.org = :org))"}
    async with writer(database, rules, claims={}) as client:
        assert (await client.error("db_execute", sql="insert into dept values (2, 9)"))["code"] == "denied"
        reply = await client.data("db_insert_dept", rows=[{"id": 3, "boss": 9}, {"id": 4}])
        assert reply["affected"] == 2


@pytest.mark.engines("postgresql")
async def test_the_foreign_key_of_one_partition_does_not_bind_another(engine):
    database = engine.create(
        DEPT,
        "create table doc (id integer, dept integer) partition by list (id)",
        "create table linked partition of doc (foreign key (dept) references dept) for values in (1)",
        "create table loose partition of doc default",
        "insert into doc values (2, 2)",
    )
    async with writer(database, BY_DEPT) as client:
        assert "already point" in (await client.error("db_execute", sql="insert into dept values (2, 3)"))["message"]


@pytest.mark.engines("postgresql")
async def test_a_trigger_may_give_a_new_parent_rows_along_a_foreign_key(engine):
    database = engine.create(
        DEPT,
        "create table doc (dept integer references dept) partition by list (dept)",
        "create table any_doc partition of doc default",
        "create function f() returns trigger language plpgsql as"
        " 'begin insert into doc select new.id; return new; end'",
        "create trigger first_doc after insert on dept for each row execute function f()",
    )
    async with writer(database, BY_DEPT) as client:
        assert await affected(client, "insert into dept values (2, 3)") == 1
        assert await rows(client, "select dept from doc") == [[2]]


@pytest.mark.engines("postgresql", "mariadb")
@pytest.mark.parametrize(
    ("lookup", "table", "allowed"),
    [
        ("team t join member m on m.team = t.id and m.id = t.head", "team", False),
        ("team t join member m on m.team = t.id and m.id = t.head", "member", False),
        ("team t join member m on m.team = t.id", "team", True),
        ("team t join member m on m.team = t.id", "member", False),
        ("team t where t.id = t.root", "team", False),
        ("team t where id = root", "team", False),
        ("team t where t.id = doc.root", "team", True),
        ("team t join team u on t.id = u.root and u.id = t.root", "team", False),
        ("team t, (select 9 as dept) d where t.id = d.dept", "team", False),
    ],
)
async def test_new_rows_cannot_vouch_for_themselves_or_each_other(engine, lookup, table, allowed):
    database = engine.create(
        DOC,
        "create table team (id integer primary key, org integer, head integer, root integer references team (id))",
        "create table member (id integer primary key, team integer references team (id))",
    )
    async with writer(database, {"doc": f"org in (select t.org from {lookup})"}) as client:
        reply = await client.call("db_execute", sql=f"insert into {table} (id) values (9)")
    assert ("trusted" not in reply.text, not reply.failed) == (allowed, allowed)


@pytest.mark.engines("sqlite")
async def test_a_column_is_not_taken_for_its_namesake_in_another_lookup(engine):
    database = engine.create(DOC, DEPT, "create table org (id integer primary key, boss integer, dept integer)")
    rules = {"doc": "org in (select o.id from org o join dept d on d.id = o.dept where d.boss = :employee)"}
    async with writer(database, rules) as client:
        assert await affected(client, "update org set boss = 3 where id = 1") == 0
        for sql in ("update dept set boss = 3 where id = 1", "update org set dept = 3 where id = 1"):
            assert "trusted" in (await client.error("db_execute", sql=sql))["hint"]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("org", ["integer", "integer not null"])
async def test_a_foreign_key_that_a_null_can_lift_is_not_relied_on(engine, org):
    database = engine.create(
        "create table dept (id integer primary key, boss integer, org integer, unique (org, id))",
        f"create table doc (org {org}, dept integer, foreign key (org, dept) references dept (org, id))",
    )
    async with writer(database, BY_DEPT) as client:
        assert (await client.call("db_execute", sql="insert into dept values (2, 3, 1)")).failed == (org == "integer")


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_parent_cannot_take_over_rows_through_a_view(engine):
    database = engine.create(DOC, DEPT, "create view unit as select * from dept", "insert into doc values (1, 1, 1, 2)")
    async with writer(database, BY_DEPT, trusted=["unit"]) as client:
        assert "Write to its table" in (await client.error("db_execute", sql="insert into unit values (2, 3)"))["hint"]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("rule", "allowed"),
    [
        ("dept in (select distinct id from dept)", True),
        ("exists (select 1 from dept d where d.id = doc.dept limit 1)", True),
        ("dept in (select id from dept limit 1)", False),
    ],
)
async def test_a_lookup_has_several_spellings(engine, rule, allowed):
    async with writer(engine.create(DOC, DEPT), {"doc": rule}) as client:
        assert (await client.call("db_execute", sql="insert into dept values (2, 3)")).failed != allowed


@pytest.mark.engines("sqlite", "postgresql")
async def test_a_row_that_a_trigger_adds_does_not_make_up_for_one_that_leaves(engine):
    copy = 'insert into "dept" select max(id) + 1, 3 from dept'
    trigger = {
        "sqlite": [f"create trigger keep after update on DEPT begin {copy}; end"],
        "postgresql": [
            f"create function spare() returns void language sql begin atomic {copy}; end",
            "create function keep() returns trigger language plpgsql as 'begin perform spare(); return new; end'",
            "create trigger keep after update on dept for each row execute function keep()",
        ],
    }
    database = engine.create(DEPT, "insert into dept values (1, 3)", *trigger[engine.name])
    async with writer(database, {"dept": "boss = :employee"}) as client:
        assert "trigger" in (await client.error("db_execute", sql="update dept set boss = 4 where id = 1"))["message"]
        assert await affected(client, "insert into dept values (5, 3)") == 1
        assert await rows(client, "select id from dept order by id") == [[1], [5]]


@pytest.mark.engines("postgresql", "duckdb")
async def test_a_column_that_a_rule_renames_is_not_taken_for_the_key(engine):
    rules = {"doc": "dept in (select d.id from dept d (own, id))"}
    async with writer(engine.create(DOC, DEPT), rules) as client:
        assert "trusted" in (await client.error("db_execute", sql="insert into dept values (7, 2)"))["hint"]


async def test_a_write_cannot_read_what_it_opens_before_it_is_rolled_back(engine):
    database = engine.create(DOC, DEPT, "create table staff (id integer primary key, org integer, note integer)")
    rules = {"staff": "org = :employee", "doc": f"{BY_DEPT['doc']} or org in (select org from staff)"}
    async with writer(database, rules) as client:
        for sql in (
            "insert into dept values (9, 3), (10, (select count(*) from doc))",
            "update staff set org = 2, note = (select count(*) from doc) where id > 0",
        ):
            assert "cannot read doc" in (await client.error("db_execute", sql=sql))["message"]
        assert await affected(client, "update staff set note = (select count(*) from doc) where id > 0") == 0
        assert await affected(client, "insert into dept select coalesce(max(id), 0) + 1, 3 from dept") == 1
    async with writer(database, rules, trusted=["staff"]) as client:
        sql = "insert into staff values (1, 2, 0), (2, 3, (select count(*) from doc))"
        assert "cannot read doc" in (await client.error("db_execute", sql=sql))["message"]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("change", ["not valid", "; alter table dept disable trigger all"])
async def test_a_foreign_key_that_is_not_in_force_is_not_relied_on(engine, change):
    database = engine.create(DOC, DEPT, f"alter table doc add foreign key (dept) references dept {change}")
    database.run("set session_replication_role = replica", "insert into doc values (1, 1, 1, 2)")
    async with writer(database, BY_DEPT) as client:
        assert "already point" in (await client.error("db_execute", sql="insert into dept values (2, 3)"))["message"]


@pytest.mark.engines("postgresql")
async def test_a_delete_that_waits_spares_a_row_that_was_handed_over_meanwhile(engine):
    database = engine.create(DOC, DEPT, "insert into dept values (2, 3)", "insert into doc values (1, 1, 1, 2)")
    waiting = "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
    async with writer(database, BY_DEPT) as client:
        with contextlib.closing(engine.connect(database.name)) as other:
            other.execute("begin; update dept set boss = 4; update doc set org = 2")
            call = asyncio.ensure_future(client.call("db_execute", sql="delete from doc where id = 1"))
            await until(lambda: database.rows(waiting) == [[1]])
            other.execute("commit")
        assert (await call).failed
    assert database.rows("select id from doc") == [[1]]


_BY_TEAM = {"doc": "dept in (select t.id from team t where t.dept_id in (select id from dept where boss = :employee))"}


@pytest.mark.parametrize(
    ("rules", "policy"),
    [
        (BY_DEPT, {"mask": {"columns": ["doc.dept"]}}),
        (BY_DEPT, {"mask": {"columns": ["dept.id"]}}),
        (_BY_TEAM, {"mask": {"columns": ["doc.dept"]}}),
        (_BY_TEAM, {"exclude": ["team"]}),
    ],
)
async def test_rows_that_come_and_go_with_a_parent_do_not_show_a_withheld_link(engine, rules, policy):
    database = engine.create(DOC, DEPT, "create table team (id integer primary key, dept_id integer)")
    writes = ("insert into dept values (1, 3)", "delete from dept where boss = 3")
    async with writer(database, rules) as client:
        assert [await affected(client, sql) for sql in writes] == [1, 1]
    async with governed(database, row_rules=rules, writes="allow", **{"mask": {}, "exclude": [], **policy}) as client:
        for sql in writes:
            assert "declare the foreign key" in (await client.error("db_execute", sql=sql))["hint"]


async def test_a_foreign_key_keeps_a_masked_link_from_showing(engine):
    linked = "create table doc (id integer primary key, dept integer, foreign key (dept) references dept (id))"
    database = engine.create(DEPT, linked, "insert into dept values (1, 3)", "insert into doc values (1, 1)")
    async with governed(
        database, mask={"columns": ["doc.dept"]}, exclude=[], row_rules=BY_DEPT, writes="allow"
    ) as client:
        assert await affected(client, "insert into dept values (2, 3)") == 1
        assert await affected(client, "delete from dept where id = 2") == 1
        if engine.name == "sqlite":
            sql = "delete from dept where id = 1 returning (select count(*) from doc)"
            assert "cannot read doc" in (await client.error("db_execute", sql=sql))["message"]
