"""Writes under masks and row rules, judged by what the database holds afterwards."""

import asyncio
import contextlib

import pytest
from mcp_types import ElicitResult

from tests.harness import until
from tests.sql.scope.shop import COLUMNS, RULES, affected, governed, rows, shop

REFUSED = [
    "update customer set rep_id = rep_id + 1 where id = 3",
    "update invoice set customer_id = 5 where id in (1, 2)",
    "insert into customer (id, name, rep_id) values (20, 'Ed', 3), (21, 'Flo', 4)",
    "insert into invoice (id, customer_id, total) select 20, 2 + 3, 1",
    "update customer set name = email where id = 1",
    "update customer c set name = c.EMAIL where id = 1",
    "update customer as at set name = at.email where id = 1",
    "update customer set name = (select max(email) from product) where id = 1",
    "update customer set country = 'X' where email like 'a%'",
    "update customer set email = '***' where id = 1",
    "delete from supplier where phone < '2'",
    "delete from payroll where id = 1",
    "update customer set name = null where id = 1",
    "insert into customer (id, name, rep_id) values (5, 'Ivy', 3)",
]
_UPSERT = "insert into customer (id, name, rep_id) values (5, 'Ivy', 3) on "
_RETURNING = "update customer set country = 'X' where id = 1 returning *"
_MYSQL = [
    "update supplier set name = 'x' where id > 0 limit 1",
    "update supplier set name = rand(1) where id > 0",
    "delete from supplier where id = 1 returning *",
    "insert ignore into invoice values (30, 1, 1, null)",
    _UPSERT + "duplicate key update rep_id = 3",
    "update product p join customer c on c.id = p.id set p.name = c.email where p.id = 1",
    "delete c from product p join customer c on c.id = p.id where p.id = 5",
    "update supplier set name = 'x' where id > 0 order by phone limit 1",
    "update supplier force index (supplier_phone) set name = 'x' where id > 0 limit 1",
]
REFUSED_ON = {
    "postgresql": [
        "update invoice set memo = ctid::text where id = 1",
        _UPSERT + "conflict (id) do update set rep_id = 3",
        _RETURNING,
        "update customer set name = right(customer::text, 30) where id = 1",
        "update customer c set name = right(c.concat, 30) where id = 1",
        "update customer c set name = right(row(c.*)::text, 30) where id = 1",
        "update only (customer) set name = email from product where product.id = 1",
        "update customer set name = p.name from product p where p.id = customer.id",
    ],
    "duckdb": [
        "update invoice set total = rowid where id = 1",
        _RETURNING,
        "update customer set name = right(customer::text, 30) where id = 1",
        "update customer set name = concat(*columns(*)) where id = 1",
        "update customer set name = #5 where id = 1",
        "update customer set name = (select x from (select 1 z, 2 y)"
        " pivot (max(z) for y in (2) group by 'email') as q (x)) where id = 1",
        "update customer set country = 'X' where columns('^em') like 'a%'",
    ],
    "sqlite": [
        _RETURNING,
        "update or ignore customer set name = 'x' where id = 1",
        "update customer set name = customer.'email' where id = 1",
        "update customer set 'email' = 'x' where id = 1",
        "update invoice set total = invoice.'rowid' where id = 1",
        "update customer set (name, 'email') = ('a', 'x') where id = 1",
        "update customer as 'c' set name = c.email where id = 1",
        "insert or replace into customer (id, name, rep_id) values (5, 'Jo', 3)",
    ],
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
}


def state(database):
    return {table: database.rows(f"select * from {table} order by id") for table in COLUMNS}


async def test_a_write_reaches_own_rows_only(engine):
    database = shop(engine)
    async with governed(database, writes="allow") as client:
        assert await affected(client, "update customer set country = 'DK' where id = :id or id > 3", id=1) == 2
        assert await affected(client, "update customer set rep_id = 3 where id = 6") == 0
        assert await affected(client, "update invoice as i set total = total + 1 where i.total + 0 >= 100") == 1
        assert await affected(client, "delete from invoice where id in (select id + 3 from product)") == 1
        assert await affected(client, "insert into product (id, name) select id + 10, email from customer") == 4
        assert (await client.data("db_update_customer", where={"id": 5}, set={"name": "X"}))["affected"] == 0
        await client.data("db_insert_customer", rows=[{"id": 20, "name": "Ed", "rep_id": 3, "email": "new"}])
    assert database.rows("select id from customer where country = 'DK' order by id") == [[1], [4]]
    assert database.rows("select id, total from invoice where id in (1, 4, 5) order by id") == [[1, 101], [5, 900]]
    assert database.rows("select distinct name from product where id > 10") == [["***"]]
    assert database.rows("select email from customer where id = 20") == [["new"]]


async def test_a_write_that_would_cross_the_policy_changes_nothing(engine):
    database = shop(engine)
    before = state(database)
    async with governed(database, writes="allow") as client:
        for sql in REFUSED + REFUSED_ON[engine.name]:
            error = await client.error("db_execute", sql=sql)
            assert "canary" not in str(error).lower(), sql
    assert state(database) == before


async def test_the_condition_of_a_write_never_meets_a_hidden_row(engine):
    mysql = ["id = 5 and memo = 1", "exp(total) > 0 and total < 0", "id = 5 and total = 'x'"]
    conditions = {
        "postgresql": ["id = 5 and memo::integer = 1", "1 / (total - 900) = 1"],
        "duckdb": [
            "id = 5 and memo = 1",
            "exists (select 1 from product p where p.id - 50 = memo::integer + p.supplier_id)",
        ],
        "sqlite": ["id = 5 and json(memo)"],
    }
    async with governed(shop(engine), writes="allow") as one, governed(shop(engine, world=1), writes="allow") as other:
        for condition in conditions.get(engine.name, mysql):
            replies = [
                await client.call("db_execute", sql=f"delete from invoice where {condition}") for client in (one, other)
            ]
            assert replies[0].text == replies[1].text, condition


async def test_a_foreign_key_does_not_tell_which_hidden_rows_exist(engine):
    table = "create table visit (id int primary key, who int, foreign key (who) references customer (id))"
    rules = RULES | {"visit": "who in (select id from customer where rep_id = :employee)"}
    async with governed(shop(engine, table), writes="allow", row_rules=rules, limits={"affected_rows": 1}) as client:
        errors = [
            await client.error("db_execute", sql=f"insert into visit values (1, {key}), (2, 1)") for key in (5, 99)
        ]
    assert errors[0] == errors[1]


@pytest.mark.parametrize("policy", [{"row_rules": {"staff": "dept = 1"}}, {"row_rules": {}}])
@pytest.mark.parametrize("key", ["primary key (id)", "primary key (dept, id)", "check (id > 0)"])
async def test_a_sub_select_sees_no_row_that_its_write_has_changed(engine, policy, key):
    table = f"create table staff (id integer not null, dept integer not null, phone integer, floor integer, {key})"
    index, fill = "create index by_dept on staff (dept, phone)", "insert into staff values (1, 1, 1, 0), (2, 1, 2, 0)"
    update = "update staff set floor = 9 where dept = 1 and (id = 1 or (select max(s.floor) from staff s) = 0)"
    delete = "delete from staff where dept = 1 and (id = 1 or (select count(*) from staff s) = 2)"
    async with governed(shop(engine, table, index, fill), writes="allow", **policy) as client:
        for sql in (update, delete):
            if engine.name in ("mysql", "mariadb") and "check" in key:
                assert "several rows" in (await client.error("db_execute", sql=sql))["message"]
            else:
                assert await affected(client, sql) == 2


async def test_a_sub_select_sees_no_change_through_a_rule_or_a_cte(engine):
    database = shop(engine)
    async with governed(database, writes="allow") as client:
        sql = "with c as (select total from invoice) update invoice set total = (select max(total) from c) where id > 3"
        if engine.name in ("sqlite", "mysql"):
            assert "several rows" in (await client.error("db_execute", sql=sql))["message"]
        sql = (
            "update customer set country = (select max(memo) from invoice where customer_id = customer.id) where id > 2"
        )
        if engine.name != "mysql":
            assert await affected(client, sql) == 2
        assert await affected(client, "delete from customer where id = 1 or (select count(*) from invoice) = 4") == 4
    assert database.rows("select id from customer order by id") == [[5], [6]]


@pytest.mark.engines("postgresql")
async def test_a_default_that_counts_is_found_inside_its_expression(engine):
    more = ["create sequence s", "alter table invoice alter memo set default 'B-' || nextval('s')"]
    async with governed(shop(engine, *more), writes="allow") as client:
        error = await client.error("db_execute", sql="update invoice set memo = default where id > 0")
    assert "several rows" in error["message"]


@pytest.mark.engines("sqlite")
async def test_an_index_on_an_expression_and_a_trigger_that_ignores_do_not_stop_a_write(engine):
    more = [
        "create unique index once on customer (lower(name))",
        "create trigger seen after update on customer begin insert or ignore into product (id) values (1); end",
    ]
    async with governed(shop(engine, *more), writes="allow") as client:
        assert await affected(client, "update customer set country = lower(country) where id > 2") == 2
        error = await client.error("db_execute", sql="update customer set name = country where id > 0")
    assert "unique key" in error["message"]


@pytest.mark.engines("duckdb")
async def test_a_schema_before_the_target_does_not_reach_its_real_rows(engine):
    table = "create table address (id integer, address text, phone text)"
    async with governed(shop(engine, table), writes="allow") as client:
        for sql in (
            "delete from invoice where main.invoice.id = 5 and main.invoice.memo::int = 1",
            "update address set address = main.address::text where id = 1",
        ):
            assert "schema" in (await client.error("db_execute", sql=sql))["message"]
        assert await affected(client, "update main.address set address = address.address where id = 1") == 0


@pytest.mark.engines("duckdb")
async def test_a_method_call_is_not_the_column_of_that_name(engine):
    table = "create table card (id integer, phone text, json text)"
    async with governed(shop(engine, table), writes="allow") as client:
        error = await client.error("db_execute", sql="update card set json = card.json() where id = 1")
        assert "as a whole" in error["hint"]


@pytest.mark.engines("sqlite")
async def test_a_table_that_replaces_on_conflict_keeps_its_hidden_rows(engine):
    table = "create table slot (id integer primary key on conflict replace, rep integer)"
    database = shop(engine, table, "insert into slot values (1, 4)")
    async with governed(database, writes="allow", row_rules={"slot": "rep = :employee"}) as client:
        await client.error("db_execute", sql="insert into slot values (1, 3)")
    assert database.rows("select * from slot") == [[1, 4]]


async def test_the_count_for_an_approval_never_meets_a_hidden_row(engine):
    asked = []

    async def decline(context, params):
        asked.append(params.message.splitlines()[0])
        return ElicitResult(action="decline")

    fails = "json(memo)" if engine.name == "sqlite" else "exp(total) > 0"
    async with governed(shop(engine), person=decline, writes="confirm") as client:
        for condition in (fails, f"exists (select 1 from product where {fails})"):
            error = await client.error("db_execute", sql=f"delete from invoice where id = 5 and {condition}")
            assert error["code"] == "declined", error
        await client.error("db_execute", sql="update invoice as i set total = 1 where i.total + 0 >= 100")
    assert [line.rpartition("change ")[2].split()[0] for line in asked] == ["0", "0", "1"], asked


@pytest.mark.engines("mysql", "mariadb")
async def test_an_index_that_is_switched_off_is_not_named_in_a_hint(engine):
    off = "invisible" if engine.name == "mysql" else "ignored"
    async with governed(shop(engine, f"create index dormant on supplier (phone, id) {off}"), writes="allow") as client:
        assert await affected(client, "update supplier set name = 'x' where id = 1") == 1
        assert await rows(client, "select name from supplier where id = 1") == [["x"]]


@pytest.mark.engines("sqlite", "postgresql")
async def test_a_write_is_judged_by_the_schema_that_it_meets(engine):
    database, asked = shop(engine), []

    async def approve_late(context, params):
        asked.append(params)
        database.run("alter table customer rename column email to mail")
        return ElicitResult(action="accept", content=dict.fromkeys(params.requested_schema["properties"], True))

    async with governed(database, writes="allow") as client:
        assert await affected(client, "update supplier set name = 'x' where id = 1") == 1
        kind = "stored" if engine.name == "postgresql" else "virtual"
        database.run(f"alter table supplier add column low text generated always as (lower(phone)) {kind}")
        error = await client.error("db_execute", sql="update supplier set name = low where id = 1")
        assert "masked" in error["message"]
    async with governed(database, person=approve_late, writes="confirm") as client:
        await client.error("db_execute", sql="update customer set name = mail where id = 1")
    assert asked
    assert database.rows("select name from customer where id = 1") == [["Ada"]]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_row_that_comes_in_meanwhile_cannot_be_moved_out(engine):
    database = shop(engine)
    sql = "update invoice set customer_id = 6 where id = 20"
    async with governed(database, writes="allow") as client:
        with contextlib.closing(engine.connect(database.name)) as connection:
            other = connection.cursor()
            other.execute("begin")
            other.execute("update invoice set memo = 'busy' where id = 3")
            other.execute("insert into customer (id, name, rep_id) values (20, 'Ed', 3)")
            other.execute("insert into invoice values (20, 20, 1, null)")
            call = asyncio.create_task(client.call("db_execute", sql=sql))
            await until(lambda: any("count(*)" in (running or "") for running in database.sessions()))
            await asyncio.sleep(0.2)
            other.execute("commit")
        assert "outside its row rule" in (await call).text
    assert database.rows("select customer_id from invoice where id = 20") == [[20]]


@pytest.mark.engines("duckdb")
async def test_an_error_at_the_commit_quotes_no_masked_value(engine):
    index = "create index numeric on supplier ((case when name = 'n' then phone::int end))"
    async with governed(shop(engine, index), writes="allow") as client:
        error = await client.error("db_execute", sql="update supplier set name = 'n' where id = 1")
    assert (error["code"], "canary" in str(error)) == ("denied", False)


@pytest.mark.engines("postgresql")
async def test_a_write_takes_values_whose_type_the_engine_cannot_infer(engine):
    rules = {"product": "name like concat(:start, '%')"}
    async with governed(shop(engine), {"start": "n"}, writes="allow", row_rules=rules) as client:
        assert await affected(client, "update product set name = concat(name, :end) where id > 0", end="s") == 2
        assert await rows(client, "select name from product") == [["nails"], ["nuts"]]


@pytest.mark.engines("duckdb")
async def test_an_insert_by_name_reads_through_the_policy(engine):
    async with governed(shop(engine), writes="allow") as client:
        sql = "insert into product by name with c as (from customer) select id + 10 as id, email as name from c"
        assert await affected(client, sql) == 4


@pytest.mark.engines("mysql", "mariadb")
async def test_an_insert_cannot_copy_a_masked_default(engine):
    table = "create table card (id int primary key, phone varchar(70) default (sha2(rand(), 256)), note varchar(70))"
    copy = "create table stub (phone varchar(70) default (uuid()), twin varchar(70) default (phone), note varchar(70))"
    async with governed(shop(engine, table, copy), writes="allow") as client:
        await client.error("db_execute", sql="insert into stub values (default, default, twin)")
        for rest in ("set id = 1, phone = default, note = phone", "values (1, default, (select card.phone))"):
            assert "masked" in (await client.error("db_execute", sql=f"insert into card {rest}"))["message"]
        for rest in (
            "set id = 1, phone = 'a'",
            "(id, phone) values (2, 'a')",
            "select 3, 'a', max(phone) from supplier",
        ):
            assert await affected(client, f"insert into card {rest}") == 1


@pytest.mark.engines("postgresql")
async def test_an_insert_that_overrides_an_identity_is_held_to_the_rule(engine):
    table = "create table slot (id integer generated always as identity, rep integer)"
    async with governed(shop(engine, table), writes="allow", row_rules={"slot": "rep = :employee"}) as client:
        assert await affected(client, "insert into slot (id, rep) overriding system value values (7, 3)") == 1
        error = await client.error("db_execute", sql="insert into slot overriding system value select 8, 4")
    assert "row rule" in error["message"]


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("words", ["read-only mode", "Referenced column x", "Table with name x does not exist"])
async def test_no_words_in_a_value_let_an_error_through(engine, words):
    tables = [
        "create table line (name text, phone text, primary key (name, phone))",
        "create table call (name text, phone text, foreign key (name, phone) references line (name, phone))",
        *(f"insert into {table} values ('a', 'canary')" for table in ("line", "call")),
    ]
    async with governed(shop(engine, *tables), writes="allow") as client:
        error = await client.error("db_execute", sql=f"update call set name = '{words}' where name = 'a'")
    assert "does not fit" in error["message"]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_name_cannot_be_disguised_by_a_letter_that_the_engine_folds(engine):
    table = "create table `größe` (phone int primary key default (floor(rand() * 1000)), `höhe` int)"
    async with governed(shop(engine, table), writes="allow") as client:
        assert await affected(client, "insert into `größe` (`höhe`) values (1)") == 1
        assert await affected(client, "update `größe` set Höhe = 2 where höhe = 1") == 1
        for sql in (
            "update `größe` set höhe = _row\u0130d where höhe = 2",
            "insert into `größe` values (default, _rowid)",
        ):
            assert (await client.error("db_execute", sql=sql))["code"] == "denied"


@pytest.mark.engines("mysql", "mariadb")
async def test_an_insert_cannot_read_a_masked_default_as_the_row_id(engine):
    table = "create table card (phone int not null unique default (floor(rand() * 1000)), note int)"
    async with governed(shop(engine, table), writes="allow") as client:
        assert (
            "masked" in (await client.error("db_execute", sql="insert into card values (default, _rowid)"))["message"]
        )


@pytest.mark.engines("duckdb")
async def test_a_row_id_cannot_be_reached_without_its_name(engine):
    async with governed(shop(engine), writes="allow") as client:
        for value in ("#1", "invoice['rowid']", "columns('^row')", "length(invoice::text)"):
            error = await client.error("db_execute", sql=f"delete from invoice where id = 1 and {value} = 0")
            assert "name each column" in error["message"], value


@pytest.mark.engines("sqlite")
async def test_an_insert_cannot_try_where_hidden_rows_are_stored(engine):
    database = engine.create("create table visit (rep integer)", "insert into visit values (3), (4)")
    async with governed(database, mask={}, exclude=[], row_rules={"visit": "rep = 3"}, writes="allow") as client:
        for head in ("visit (rowid, rep)", "main.visit as v ([OID], rep)", "visit ('rowid', rep)"):
            taken, free = [await client.error("db_execute", sql=f"insert into {head} values ({n}, 3)") for n in (2, 9)]
            assert taken == free
        assert await affected(client, "insert into visit (rep) values (3)") == 1


_NOTE = "create table note (id integer, rep integer)"
_ROUTE = """create function route() returns trigger language plpgsql
    as 'begin insert into {} values (new.*); return null; end'"""


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    "routing",
    [
        "create trigger t before insert on note for each row when (new.id > 1) execute function route()",
        "create rule r as on insert to note where new.id > 1 do instead insert into later values (new.*)",
    ],
)
async def test_an_insert_that_the_database_redirects_is_refused(engine, routing):
    database = shop(engine, _NOTE, "create table later () inherits (note)", _ROUTE.format("later"))
    rules = dict.fromkeys(("note", "later"), "rep = :employee")
    async with governed(database, writes="allow", row_rules=rules) as client:
        assert await affected(client, "insert into note values (0, 3)") == 1
        database.run(routing)
        error = await client.error("db_execute", sql="insert into note values (1, 3), (2, 4)")
        assert "redirects" in error["message"]
        assert await affected(client, "insert into later values (2, 3)") == 1
    assert database.rows("select rep from note") == [[3], [3]]


@pytest.mark.engines("postgresql", "sqlite")
async def test_a_views_trigger_stores_no_row_outside_the_rule(engine):
    trigger = "create trigger t instead of insert on notes for each row"
    routing = [f"{trigger} begin insert into note values (new.id, new.rep); end"]
    if engine.name == "postgresql":
        routing = [_ROUTE.format("note"), f"{trigger} execute function route()"]
    database = shop(engine, _NOTE, "create view notes as select * from note", *routing)
    policy = {"exclude": ["note"], "trusted": ["notes"], "row_rules": {"notes": "rep = :employee"}}
    async with governed(database, writes="allow", **policy) as client:
        await client.call("db_execute", sql="insert into notes values (1, 4)")
    assert database.rows("select * from note") == []


@pytest.mark.engines("duckdb")
async def test_a_column_may_be_called_columns(engine):
    database = shop(engine, 'alter table invoice add "columns" integer')
    async with governed(database, writes="allow") as client:
        assert await affected(client, 'update invoice set "columns" = 2 where id = 1') == 1
        for sql in (
            "update invoice set memo = 'a' where columns('id') = 1",
            "delete from invoice where \"columns\"('id') = 1",
        ):
            assert (await client.error("db_execute", sql=sql))["code"] == "denied"


@pytest.mark.engines("sqlite")
async def test_a_table_that_the_policy_does_not_touch_settles_its_own_conflicts(engine):
    database = shop(
        engine,
        "create table tag (name text unique on conflict ignore)",
        "alter table invoice add has_conflict integer",
        "create table seen (id integer primary key)",
        "create trigger saw after update on invoice begin insert or ignore into seen values (1); end",
    )
    async with governed(database, writes="allow") as client:
        assert await affected(client, "insert into tag values ('a'), ('a')") == 1
        assert await affected(client, "update invoice set total = 0 where id < 3") == 2


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_type_is_not_taken_for_a_masked_column_of_its_name(engine):
    database = shop(engine, "create table visit (id integer primary key, date date, due date)")
    async with governed(database, writes="allow", mask={"columns": ["visit.date"]}) as client:
        assert await affected(client, "update visit set due = cast('2020-01-01' as date) where id = 1") == 0
        error = await client.error("db_execute", sql="update visit set due = cast(date as date) where id = 1")
        assert "masked" in error["message"]


async def test_an_empty_list_picks_no_row_to_change(engine):
    async with governed(shop(engine), writes="allow") as client:
        reply = await client.data("db_update_invoice", where={"id": {"in": []}}, set={"memo": "x"})
        assert reply["affected"] == 0


@pytest.mark.engines("mysql", "mariadb")
async def test_an_insert_cannot_copy_a_masked_constant(engine):
    table = "create table card (phone varchar(9) default 'canary', note varchar(9))"
    async with governed(shop(engine, table), writes="allow") as client:
        assert "masked" in (await client.error("db_execute", sql="insert into card (note) values (phone)"))["message"]
        assert await affected(client, "insert into card (phone, note) values ('1', 'a')") == 1


@pytest.mark.engines("mysql", "mariadb")
async def test_an_insert_cannot_rank_a_row_of_its_target(engine):
    database = shop(engine, "create fulltext index by_phone on supplier (phone)")
    rank = "(select match(supplier.phone) against('can*' in boolean mode) from product limit 1)"
    async with governed(database, writes="allow") as client:
        for values in (f"(id, name) values (9, {rank})", f"set id = 9, name = {rank}"):
            assert "cannot use MATCH" in (await client.call("db_execute", sql=f"insert into supplier {values}")).text


@pytest.mark.engines("mysql", "mariadb")
async def test_a_write_leaves_the_sessions_random_numbers_alone(engine):
    more = ["create index mixed on customer (name, email)", "update customer set country = null where id = 5"]
    rules = {"customer": "rep_id = :employee or country = 'XX'"}
    top = 2**30 - 1

    async def draw():
        await affected(client, "update invoice set memo = cast(round(rand() * :top) as signed) where id = 1", top=top)
        return int((await rows(client, "select memo from invoice where id = 1"))[0][0])

    async with governed(shop(engine, *more), writes="allow", row_rules=rules) as client:
        first, second = await draw(), await draw()
        assert await affected(client, "update customer set name = upper(name) where id in (5, 6)") == 0
        # The engine's generator: each number follows from the two before it.
        assert await draw() == (3 * second + second + (second - 3 * first) + 33) % top
