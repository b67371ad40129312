"""The policy holds while the database changes under a running bridge."""

import asyncio
import json
from contextlib import closing

import pytest

from spanway.errors import ConfigError
from spanway_adapters.sql.watch import SchemaWatch
from tests.harness import DECLINE, bridge, person, until
from tests.sql.scope.shop import governed, rows, shop
from tests.sql.scope.test_accounts import account, as_account

_ADD_PHONE = "alter table product add phone varchar(9) default 'canary'"


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    """On a busy machine a look at the schema can take so long that the next is left out."""
    monkeypatch.setattr(SchemaWatch, "_cost", 0.0)


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
@pytest.mark.parametrize("policy", [{"mask": {"columns": ["pay.amount"]}}, {"exclude": ["pay"]}])
async def test_a_policy_may_be_edited_right_after_its_migration(engine, tmp_path, caplog, policy):
    caplog.set_level("INFO")
    database, file = shop(engine), tmp_path / "spanway.yaml"

    def save(policy):
        roles = {"staff": {"sources": {"db": policy}}}
        file.write_text(json.dumps({"audit": False, "sources": {"db": {"database": database.url}}, "roles": roles}))

    save({})
    async with bridge(file, role="staff") as client:
        database.run("create table pay (amount text)", "insert into pay values ('canary')")
        save(policy)
        await until(lambda: "Reloaded" in caplog.text or "stays in force" in caplog.text)
        assert "canary" not in (await client.call("db_query", sql="select * from pay")).text
        assert await rows(client, "select count(*) from product") == [[4]]


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
@pytest.mark.parametrize(
    ("tool", "arguments"), [("db_query", {"sql": "select * from wages"}), ("db_describe_table", {"table": "wages"})]
)
async def test_a_renamed_table_does_not_slip_its_exclusion(engine, tool, arguments):
    database = shop(engine)
    async with governed(database, mask={}, row_rules={}, exclude=["payroll", "explain"]) as client:
        assert await rows(client, "select count(*) from product") == [[4]]
        database.run("alter table payroll rename to wages")
        assert "no longer fits" in (await client.error(tool, **arguments))["message"]


@pytest.mark.engines("sqlite")
async def test_a_file_may_be_replaced_by_another(engine):
    old = shop(engine, "alter table product add note text default 'old'")
    new = shop(engine, _ADD_PHONE)
    async with governed(old) as client:
        assert await rows(client, "select * from product where id = 1") == [[1, "nail", 1, "old"]]
        (engine.folder / f"{new.name}.db").replace(engine.folder / f"{old.name}.db")
        assert await rows(client, "select * from product where id = 1") == [[1, "nail", 1, "***"]]


async def _behind(migration, database, client, tool, sql):
    """The reply to a call that has to wait until the migration commits."""
    with closing(database.engine.connect(database.name)) as connection:
        connection.execute("begin")
        connection.execute(migration)
        call = asyncio.create_task(client.call(tool, sql=sql))
        if database.engine.name == "postgresql":
            await until(lambda: database.rows("select 1 from pg_locks where not granted"))
        else:
            await asyncio.sleep(0.5)
        connection.execute("commit")
    return await call


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("sql", ["select * from product", "select phone::int from product"])
async def test_a_read_that_waits_for_a_migration_is_judged_again(engine, sql):
    database = shop(engine)
    async with governed(database) as client:
        reply = await _behind(_ADD_PHONE, database, client, "db_query", sql)
        assert reply.error["code"] == "unavailable"
        assert "canary" not in reply.text


@pytest.mark.engines("postgresql")
async def test_a_count_that_waits_for_a_migration_is_judged_again(engine):
    database, asked = shop(engine), []

    async with governed(database, person=person(DECLINE, asked), writes="confirm") as client:
        await _behind(_ADD_PHONE, database, client, "db_execute", "delete from product where phone like 'c%'")
        assert not asked
        unrelated = "lock table product; create table shelf (id integer)"
        await _behind(unrelated, database, client, "db_execute", "delete from product where id = 1")
        assert "It would change 1 row." in asked[0]


@pytest.mark.engines("postgresql", "sqlite")
async def test_a_write_that_waits_for_a_migration_is_judged_again(engine):
    database = shop(engine)
    async with governed(database, writes="allow") as client:
        reply = await _behind(
            _ADD_PHONE, database, client, "db_execute", "update product set name = phone where id = 1"
        )
        assert "is masked" in reply.error["message"]
    assert database.rows("select name from product where id = 1") == [["nail"]]


@pytest.mark.engines("postgresql")
async def test_a_migration_that_changes_no_verdict_costs_no_call(engine):
    database = shop(engine)
    async with governed(database) as client:
        reply = await _behind("alter table product add size int", database, client, "db_query", "select * from product")
        assert reply.data["columns"] == ["id", "name", "supplier_id", "size"]


@pytest.mark.engines("postgresql")
async def test_a_column_that_comes_with_a_role_is_masked(engine):
    database = shop(engine, _ADD_PHONE)
    readers = f"readers_{database.name}"
    database.run(f"create role {readers}", f"grant select on product to {readers}")
    grants = ("select on supplier", "select (id) on product")
    async with as_account(database, *grants, mask={"columns": ["*.phone"]}) as client:
        assert await rows(client, "select id from product where id = 1") == [[1]]
        database.run(f"grant {readers} to few_{database.name}")
        assert await rows(client, "select phone from product where id = 1") == [["***"]]


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
async def test_a_new_column_of_a_governed_table_is_not_said_to_be_missing(engine):
    database, sql = shop(engine), "select size from customer where id = 1"
    async with governed(database) as client:
        assert (await client.error("db_query", sql=sql))["code"] == "invalid_arguments"
        database.run("alter table customer add size integer default 7")
        first = await client.call("db_query", sql=sql)
        assert not first.failed or first.error["hint"] == "Send it again."
        assert await rows(client, sql) == [[7]]


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
@pytest.mark.parametrize(
    "rule",
    [
        "customer_id in (select id from customer where rep_id = :employee)",
        "exists (select 1 from customer where id = invoice.customer_id and rep_id = :employee)",
        "customer_id in (select id from (select * from customer) c where rep_id = :employee)",
        "customer_id in (with c as (select * from customer) select id from c where rep_id = :employee)",
        "exists (select 1 from customer where (id, rep_id) = (invoice.customer_id, :employee))",
        "exists (select 1 from customer where id in (select invoice.customer_id) and rep_id = :employee)",
    ],
)
async def test_a_rule_that_loses_a_column_does_not_take_that_of_its_own_table(engine, rule):
    database = shop(engine)
    async with governed(database, row_rules={"invoice": rule}) as client:
        assert await rows(client, "select count(*) from invoice") == [[4]]
        database.run("alter table customer rename column id to number")
        assert (await client.call("db_query", sql="select count(*) from invoice")).failed
    with pytest.raises(ConfigError, match='no column "id", and would take that of invoice'):
        async with governed(database, row_rules={"invoice": rule}):
            pass


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
@pytest.mark.parametrize("lifted", ["mask", "row_rules"])
async def test_a_renamed_table_is_shut_while_a_view_has_its_name(engine, lifted):
    database = shop(engine)
    database.run("alter table customer rename to client", "create view customer as select * from client")
    database.run("create view clients as select * from client")
    async with governed(database, **{lifted: {}}) as client:
        assert await rows(client, "select name from customer where id = 1") == [["Ada"]]
        assert "Query customer" in (await client.error("db_query", sql="select * from client"))["hint"]
        assert (await client.error("db_query", sql="select * from clients"))["code"] == "denied"
    async with governed(database, **{lifted: {}}, trusted=["client"]) as client:
        assert await rows(client, "select count(*) from client") == [[6]]


@pytest.mark.engines("sqlite")
async def test_a_look_that_waited_for_a_lock_does_not_put_off_the_next(engine):
    database = shop(engine)
    async with governed(database) as client:
        assert await rows(client, "select * from product where id = 1") == [[1, "nail", 1]]
        with closing(engine.connect(database.name)) as connection:
            connection.execute("begin exclusive")
            async with client.calling("db_query", sql="select * from product") as call:
                await asyncio.sleep(0.5)
                connection.execute("commit")
                await call
        database.run(_ADD_PHONE)
        assert await rows(client, "select * from product where id = 1") == [[1, "nail", 1, "***"]]


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_a_new_column_that_only_the_writing_account_sees_is_not_copied(engine):
    database, sql = shop(engine), "update product set name = {} where id = 1"
    writer = account(database, "select, update on product", prefix="writer")
    grants = ("select on supplier", "select (id, name, supplier_id) on product")
    policy = {"mask": {"columns": ["*.phone"]}, "writes": "allow", "write_credential": writer}
    async with as_account(database, *grants, **policy) as client:
        assert await client.data("db_execute", sql=sql.format("'tack'")) == {"affected": 1}
        database.run(_ADD_PHONE)
        assert (await client.error("db_execute", sql=sql.format("phone")))["code"] == "denied"
    assert database.rows("select name from product where id = 1") == [["tack"]]


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
@pytest.mark.parametrize("lifted", ["mask", "row_rules"])
@pytest.mark.parametrize(
    "views",
    [
        ["middle as select * from client", "customer as select * from middle"],
        ["customer as with product as (select * from client) select * from product"],
        ["customer as select c.* from client c left join invoice i on i.id = c.id"],
        ["customer as select id, name, rep_id, email as EMAIL, credit from client"],
    ],
)
async def test_a_renamed_table_is_shut_however_the_view_reaches_it(engine, lifted, views):
    database = shop(engine)
    database.run("alter table customer rename to client", *(f"create view {view}" for view in views))
    async with governed(database, **{lifted: {}}) as client:
        assert (await client.error("db_query", sql="select * from client"))["code"] == "denied"
        assert await rows(client, "select count(*) from supplier") == [[3]]
        if "invoice" not in views[0]:
            assert await rows(client, "select name from customer where id = 1") == [["Ada"]]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    ("view", "table"),
    [
        ("materialized view customer as select * from client", "client"),
        ("view customer as select *, one() from client", "client"),
        ("view customer as select * from old.customer", "old.customer"),
    ],
)
async def test_a_moved_table_is_shut_beneath_any_kind_of_view(engine, view, table):
    database = shop(engine, "create schema old", "create function one() returns int stable language sql as 'select 1'")
    move = "set schema old" if "." in table else "rename to client"
    database.run(f"alter table customer {move}", f"create {view}")
    async with governed(database, mask={}) as client:
        assert (await client.error("db_query", sql=f"select * from {table}"))["code"] == "denied"


@pytest.mark.engines("sqlite")
async def test_views_of_one_table_do_not_get_round_each_other(engine):
    views = ["create view own as select * from customer", "create view safe as select id, email as mail from customer"]
    policy = {"row_rules": {"own": "rep_id = :employee"}, "mask": {"columns": ["safe.mail"]}}
    async with governed(shop(engine, *views), **policy) as client:
        for name in ("customer", "own", "safe"):
            assert (await client.error("db_query", sql=f"select * from {name}"))["code"] == "denied"


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    "policy",
    [
        {"row_rules": {}, "mask": {"columns": ["*.label"]}},
        {"row_rules": {}, "mask": {"columns": ["offer.label", "supplier.phone"]}},
        {"row_rules": {"offer": "id = 1", "supplier": "id = 1"}},
        {"row_rules": {"offer": "id = 1"}, "exclude": ["supplier"], "trusted": ["offer"]},
    ],
)
async def test_a_policy_that_allows_for_a_view_leaves_its_other_tables_open(engine, policy):
    view = "create view offer as select s.id, s.phone as label from supplier s join product p on p.supplier_id = s.id"
    async with governed(shop(engine, view), **policy) as client:
        assert await rows(client, "select count(*) from product") == [[4]]
