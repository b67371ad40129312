"""Writes whose effect would spread: by a cascade, a formula, or a table that a rule reads."""

import pytest

from tests.sql.scope.shop import RULES, affected, governed, rows, shop


@pytest.mark.engines("postgresql", "mysql", "mariadb", "sqlite")
async def test_a_cascade_cannot_reach_hidden_rows(engine):
    database = shop(
        engine,
        "create table sale (rep integer, item integer, foreign key (item) references product (id) on delete cascade)",
        "insert into sale values (4, 1)",
    )
    settings = {"writes": "allow", "row_rules": {"sale": "rep = :employee"}}
    async with governed(database, **settings) as client:
        assert "trusted" in (await client.error("db_execute", sql="delete from product where id = 1"))["hint"]
        assert await affected(client, "update product set name = 'tack' where id = 1") == 1
    assert database.rows("select * from sale") == [[4, 1]]
    async with governed(database, trusted=["product"], **settings) as client:
        assert await affected(client, "delete from product where id = 1") == 1


@pytest.mark.engines("sqlite")
async def test_a_write_cannot_widen_the_callers_own_view(engine):
    database = shop(
        engine,
        "create table member (who integer, supplier_id integer, note text)",
        "create table staff (id integer primary key, boss integer)",
        "create table desk (id integer primary key)",
        "create table seat (phone integer references desk (id) on delete cascade)",
        "create table reason (id integer primary key)",
        "create table ban (supplier integer, reason integer references reason (id) on delete cascade)",
        "insert into member values (3, 1, null)",
    )
    rules = {
        "member": "who = :employee and supplier_id in (select id from supplier)",
        "supplier": "id not in (select supplier from ban)",
        "product": "supplier_id in (select supplier_id from member where who = :employee)",
        "staff": "boss = :employee or boss in (select id from staff where boss = :employee)",
    }
    async with governed(database, writes="allow", row_rules=rules) as client:
        for sql in (
            "insert into member values (3, 2, null)",
            "update member set supplier_id = 2 where who = 3",
            "update staff set boss = 3 where id = 2",
            "delete from desk where id = 1",
            "delete from reason where id = 1",
        ):
            assert "trusted" in (await client.error("db_execute", sql=sql))["hint"], sql
        assert await affected(client, "update member set note = 'a' where who = 3") == 1


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("rule", "sql", "allowed"),
    [
        ("id in (select item from own where who = :employee)", "insert into own values (2, 3)", False),
        ("supplier_id not in (select item from own where who = :employee)", "delete from own where item = 1", False),
        ("exists (select 1 from own o where o.item = product.id)", "insert into own values (2, 3)", False),
        ("supplier_id in (select who from own where item = :employee)", "insert into own values (3, 3)", False),
        ("supplier_id in (select item from own)", "update own set item = 2 where item = 1", False),
        ("supplier_id in (select item from own where who = :employee)", "update own set who = 3 where item = 1", True),
        ("exists (select 1 from own o where o.item = supplier_id)", "insert into own values (9, 3)", True),
        ("(supplier_id, :employee) in (select * from own)", "update own set item = 2 where item = 1", False),
        ("(supplier_id, :employee) in own", "update own set item = 2 where item = 1", False),
        ("not supplier_id in (select item from own)", "delete from own where item = 1", False),
        ("(supplier_id in (select item from own)) = 0", "delete from own where item = 1", False),
        ("(select count(*) from own o where o.item = supplier_id) = 0", "delete from own where item = 1", False),
        ("name in (select item from own)", "insert into own values (9, 3)", False),
        ("id < 0 or (id > 1 and supplier_id in (select item from own))", "insert into own values (9, 3)", True),
        ("supplier_id in (select item from mine)", "insert into own values (2, 3)", False),
        ("supplier_id in (select o.item from own o where o.who = :employee)", "insert into own values (9, 3)", True),
    ],
)
async def test_only_a_new_parent_may_be_added_to_a_table_that_a_rule_reads(engine, rule, sql, allowed):
    more = ["create table own (item integer primary key, who integer)", "create view mine as select * from own"]
    rules = {"own": "who = :employee and item is not null", "product": rule}
    async with governed(shop(engine, *more), writes="allow", row_rules=rules) as client:
        reply = await client.call("db_execute", sql=sql)
    assert ("trusted" not in reply.text, not reply.failed) == (allowed, allowed)


@pytest.mark.engines("postgresql", "mariadb")
async def test_an_error_at_the_end_of_a_cascade_does_not_name_a_hidden_table(engine):
    database = shop(
        engine,
        "create table part (id integer primary key, item integer references product (id) on delete cascade)",
        "create table payslip (part integer references part (id))",
        "insert into part values (1, 1)",
        "insert into payslip values (1)",
    )
    async with governed(database, writes="allow", exclude=["pay*"]) as client:
        assert "payslip" not in str(await client.error("db_execute", sql="delete from product where id = 1"))


@pytest.mark.engines("sqlite")
async def test_a_parent_may_be_added_where_its_key_has_the_same_name_in_both_tables(engine):
    tables = ["create table store (store_id integer primary key, rep integer)", "create table sale (store_id integer)"]
    rules = {"store": "rep = :employee", "sale": "store_id in (select store_id from store where rep = :employee)"}
    async with governed(shop(engine, *tables), writes="allow", row_rules=rules) as client:
        assert await affected(client, "insert into store values (1, 3)") == 1


@pytest.mark.engines("sqlite")
async def test_one_arm_of_an_or_does_not_pin_a_column(engine):
    rules = RULES | {"customer": "rep_id = :employee or id = :employee"}
    async with governed(shop(engine), writes="allow", row_rules=rules) as client:
        assert (
            "trusted" in (await client.error("db_execute", sql="update customer set rep_id = 3 where id = 3"))["hint"]
        )


@pytest.mark.engines("postgresql")
async def test_a_write_does_not_reach_round_by_inheritance_or_a_partition(engine):
    database = shop(
        engine,
        "create table sale (rep integer, item integer)",
        "create table old_sale (foreign key (item) references product on delete cascade) inherits (sale)",
        "create table lot (id int primary key, s int references supplier on delete cascade) partition by list (id)",
        "create table lot_1 partition of lot for values in (1)",
        "create table bid (rep integer, lot integer references lot_1 on delete cascade)",
        "create table former () inherits (customer)",
    )
    rules = RULES | dict.fromkeys(("sale", "bid"), "rep = :employee") | {"former": RULES["customer"]}
    async with governed(database, writes="allow", row_rules=rules) as client:
        for sql in (
            "delete from product where id = 1",
            "delete from supplier where id = 1",
            "insert into customer (id, name, rep_id) values (20, 'Ed', 3)",
        ):
            assert "trusted" in (await client.error("db_execute", sql=sql))["hint"], sql


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_write_cannot_feed_a_formula_that_reads_a_masked_column(engine):
    table = "create table line (id int, phone int, qty int, total int generated always as (phone * qty) stored)"
    async with governed(shop(engine, table), writes="allow") as client:
        assert "trusted" in (await client.error("db_execute", sql="update line set qty = 2 where id = 1"))["hint"]
        assert await affected(client, "update line set id = 2 where id = 1") == 0


@pytest.mark.engines("postgresql", "sqlite")
@pytest.mark.parametrize("child", ["char(9)", "varchar(20)"])
async def test_a_parent_with_a_text_key_may_be_added_only_if_it_cannot_be_a_twin(engine, child):
    tables = [
        "create table org (code varchar(9) primary key, rep int)",
        f"create table doc (org {child} references org)",
    ]
    rules = {"org": "rep = :employee", "doc": "org in (select code from org where rep = :employee)"}
    async with governed(shop(engine, *tables), writes="allow", row_rules=rules) as client:
        reply = await client.call("db_execute", sql="insert into org values ('acme ', 3)")
    assert ("trusted" not in reply.text) == (engine.name == "postgresql" and child != "char(9)")


@pytest.mark.engines("mysql", "mariadb")
async def test_a_column_that_updates_itself_counts_as_changed(engine):
    table = "create table pass (id int primary key, note text, seen timestamp null on update current_timestamp)"
    rules = {"product": "exists (select 1 from pass where seen > now() - interval 30 day)"}
    async with governed(shop(engine, table), writes="allow", row_rules=rules) as client:
        assert "trusted" in (await client.error("db_execute", sql="update pass set note = 'x' where id = 1"))["hint"]


@pytest.mark.engines("postgresql")
async def test_a_cascade_cannot_feed_a_formula_that_reads_a_masked_column(engine):
    table = """create table line (phone int, qty int references product on update cascade,
        total int generated always as (phone * qty) stored)"""
    async with governed(shop(engine, table), writes="allow") as client:
        assert "cascade" in (await client.error("db_execute", sql="update product set id = 9 where id = 1"))["message"]


async def test_the_star_of_an_exists_reads_no_column(engine):
    rules = {"invoice": "exists (select * from customer c where c.id = invoice.customer_id and c.rep_id = :employee)"}
    async with governed(shop(engine), writes="allow", row_rules=rules) as client:
        assert await affected(client, "update customer set country = 'X' where id = 1") == 1
        assert (
            "trusted" in (await client.error("db_execute", sql="update customer set rep_id = 3 where id = 5"))["hint"]
        )


@pytest.mark.engines("postgresql")
async def test_the_key_of_a_partition_is_not_that_of_its_parent(engine):
    more = [
        "create table firm (id integer, land text, rep integer) partition by list (land)",
        "create table firm_eu partition of firm (primary key (id)) for values in ('eu')",
    ]
    rules = {"invoice": "customer_id in (select id from firm where rep = :employee)"}
    async with governed(shop(engine, *more), writes="allow", row_rules=rules) as client:
        assert "trusted" in (await client.error("db_execute", sql="insert into firm_eu values (5, 'eu', 3)"))["hint"]


@pytest.mark.engines("postgresql")
async def test_a_row_that_changes_its_partition_counts_as_deleted(engine):
    database = shop(
        engine,
        "create table deal (id integer, state text, note text) partition by list (state)",
        "create table deal_open partition of deal (primary key (id)) for values in ('open')",
        "create table hold (rep integer, deal integer references deal_open on delete cascade)",
    )
    for rules in ({"hold": "rep = :employee"}, {"invoice": "id in (select id from deal_open)"}):
        async with governed(database, writes="allow", row_rules=rules) as client:
            error = await client.error("db_execute", sql="update deal set state = 'done' where id = 1")
            assert "trusted" in error["hint"]
            assert await affected(client, "update deal set note = 'x' where id = 1") == 0


@pytest.mark.engines("duckdb", "sqlite")
async def test_a_key_is_known_in_any_letter_case(engine):
    table = "create table head (item int, rep int, primary key (ITEM), foreign key (Item) references PRODUCT (Id))"
    database = shop(engine, table, "insert into head values (1, 4)")
    rules = {"invoice": "total in (select item from head where rep = :employee)"}
    async with governed(database, writes="allow", row_rules=rules) as client:
        assert "trusted" in (await client.error("db_execute", sql="insert into head values (2, 3)"))["hint"]
    async with governed(database, writes="allow", exclude=["head"]) as client:
        assert "item" not in str(await client.error("db_execute", sql="delete from product where id = 1")).lower()


async def test_a_rule_is_followed_through_views_and_formulas(engine):
    kind = "virtual" if engine.name == "duckdb" else "stored"
    database = shop(
        engine,
        "create table member (who integer, team integer)",
        "create view members as select * from member",
        f"create {'materialized' * (engine.name == 'postgresql')} view teams as select team from members",
        f"create table login (n integer, note text, twice integer generated always as (n * 2) {kind})",
    )
    rules = {"invoice": "total in (select team from teams) or total in (select twice from login)"}
    async with governed(database, writes="allow", row_rules=rules) as client:
        for sql in ("insert into member values (3, 900)", "update login set n = 450 where note = 'a'"):
            assert "trusted" in (await client.error("db_execute", sql=sql))["hint"]
        assert await affected(client, "update login set note = 'b' where n = 1") == 0
        assert await affected(client, "insert into product (id) values (20)") == 1


@pytest.mark.engines("sqlite")
async def test_a_rule_that_reads_the_rowid_reads_the_key(engine):
    async with governed(
        shop(engine), writes="allow", row_rules={"invoice": "id in (select rowid from product)"}
    ) as client:
        assert "trusted" in (await client.error("db_execute", sql="update product set id = 6 where id = 1"))["hint"]


@pytest.mark.engines("postgresql")
async def test_a_write_cannot_feed_the_formula_of_a_child(engine):
    if engine.version >= 16:
        pytest.skip("From version 16, a child's column is generated only if its parent's is.")
    tables = [
        "create table line (phone int, qty int, total int)",
        "create table old_line (total int generated always as (phone * qty) stored) inherits (line)",
    ]
    async with governed(
        shop(engine, *tables), writes="allow", mask={"columns": ["line.phone", "line.total"]}
    ) as client:
        assert "computed" in (await client.error("db_execute", sql="update line set qty = 2 where qty = 1"))["message"]


@pytest.mark.engines("postgresql", "mysql", "mariadb", "sqlite")
async def test_a_parent_comes_and_goes_where_its_foreign_key_sees_to_the_children(engine):
    database = shop(
        engine,
        "create table deal (id integer primary key, rep integer)",
        "create table share (id integer primary key, rep integer)",
        "create table item (deal integer, line integer, primary key (deal, line),"
        " foreign key (deal) references deal (id) on update cascade on delete restrict)",
        "create table note (deal integer, foreign key (deal) references deal (id))",
    )
    rules = {
        "item": "deal in (select id from deal where rep = :employee)",
        "note": "deal in (select id from share where rep = :employee)",
    }
    async with governed(database, writes="allow", row_rules=rules) as client:
        assert await affected(client, "insert into deal values (1, 3)") == 1
        assert "cascade" in (await client.error("db_execute", sql="update deal set id = 2 where id = 1"))["message"]
        assert "trusted" in (await client.error("db_execute", sql="insert into share values (1, 3)"))["hint"]
        assert await affected(client, "delete from deal where id = 1") == 1


@pytest.mark.engines("sqlite")
async def test_a_text_is_not_pinned_and_a_composite_key_shows_whose_child_a_row_is(engine):
    database = shop(
        engine,
        "create table account (id integer primary key, login text collate nocase)",
        "create table share (id integer primary key, rep integer)",
        "create table note (firm integer, buyer integer, foreign key (firm, buyer) references customer (rep_id, id))",
    )
    rules = {
        "account": "login = :me",
        "invoice": "memo in (select login from account where login = :me)",
        "note": "buyer in (select id from share where rep = 3)",
    }
    async with governed(database, {"me": "bob"}, writes="allow", row_rules=rules) as client:
        for sql in ("update account set login = 'Bob' where id = 1", "insert into share values (5, 3)"):
            assert "trusted" in (await client.error("db_execute", sql=sql))["hint"], sql


@pytest.mark.engines("postgresql")
async def test_a_cascade_does_not_record_the_order_of_a_masked_index(engine):
    database = engine.create(
        "create table person (id int primary key, team int not null, salary int)",
        "create index on person (team, salary)",
        "create table note (id int primary key, person_id int references person on delete set null)",
        "insert into person values (1, 3, 30), (2, 3, 10)",
        "insert into note values (1, 1), (2, 2)",
    )
    policy = {"mask": {"columns": ["person.salary"]}, "exclude": [], "row_rules": {}, "writes": "allow"}
    async with governed(database, **policy) as client:
        assert "primary key" in (await client.error("db_execute", sql="delete from person where team = 3"))["hint"]
        assert await affected(client, "update person set team = 4 where team = 3") == 2
        assert await affected(client, "delete from person where id = 1") == 1


async def test_a_row_cannot_be_claimed_by_a_unique_column(engine):
    database = engine.create(
        "create table doc (id integer primary key, code integer unique)",
        "create table owner (code integer primary key, rep integer)",
        "insert into doc values (1, 11)",
    )
    rules = {"doc": "code in (select code from owner where rep = :employee)"}
    async with governed(database, mask={}, exclude=[], row_rules=rules, writes="allow") as client:
        assert (await client.error("db_execute", sql="insert into owner values (11, 3)"))["code"] == "denied"
        assert await rows(client, "select id from doc") == []


@pytest.mark.engines("duckdb")
async def test_a_new_parent_cannot_take_the_children_of_one_that_a_collation_holds_equal(engine):
    database = engine.create(
        "create table firm (code varchar collate nocase primary key, rep integer)",
        "create table bill (id integer primary key, firm varchar references firm (code))",
        "insert into firm values ('acme', 4)",
        "insert into bill values (1, 'acme')",
    )
    rules = {"firm": "rep = 3", "bill": "firm in (select code from firm where rep = 3)"}
    async with governed(database, mask={}, exclude=[], row_rules=rules, writes="allow") as client:
        assert (await client.error("db_execute", sql="insert into firm values ('ACME', 3)"))["code"] == "denied"
        assert await rows(client, "select id from bill") == []


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_a_partition_key_cannot_be_used_to_measure_a_masked_column(engine):
    table = "create table line (id integer, quantity integer, price integer) partition by range ((quantity * price))"
    parts = [table, "create table small partition of line for values from (minvalue) to (1000)"]
    if engine.name != "postgresql":
        parts = [f"{table} (partition small values less than (1000))"]
    database = engine.create(*parts, "insert into line values (1, 1, 40)")
    async with governed(database, mask={"columns": ["line.price"]}, exclude=[], row_rules={}, writes="allow") as client:
        error = await client.error("db_execute", sql="update line set quantity = 2 where id = 1")
        assert "partition key" in error["message"]
        assert await affected(client, "update line set id = 2 where id = 1") == 1


@pytest.mark.engines("postgresql", "sqlite", "mysql", "mariadb")
async def test_a_cascade_does_not_point_out_a_masked_key(engine):
    database = engine.create(
        "create table person (id integer primary key, ssn integer unique)",
        "create table claim (ssn integer, foreign key (ssn) references person (ssn) on delete cascade)",
    )
    async with governed(database, mask={"columns": ["person.ssn"]}, exclude=[], row_rules={}, writes="allow") as client:
        assert "cascade" in (await client.error("db_execute", sql="delete from person where id = 1"))["message"]


@pytest.mark.engines("postgresql")
async def test_a_function_in_a_rule_may_read_any_table(engine):
    function = "create function sells(int) returns bool stable return $1 in (select supplier_id from product)"
    database, sql = shop(engine, function), "insert into product values (9, 'tack', 3)"
    settings = {"writes": "allow", "row_rules": {"supplier": "sells(id)"}}
    async with governed(database, **settings) as client:
        assert "trusted" in (await client.error("db_execute", sql=sql))["hint"]
    async with governed(database, trusted=["product"], **settings) as client:
        assert await affected(client, sql) == 1


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("rule", "allowed"),
    [
        ("name <> '' and supplier_id in (select id from supplier)", True),
        ("exists (select 1 from supplier s where s.id = product.supplier_id and product.name <> '')", True),
        ("name <> '' and supplier_id in (select id from supplier where name <> '')", False),
        ("supplier_id in (select id from supplier product where product.name <> '')", False),
        ("(id, name, name) in (select * from supplier)", False),
    ],
)
async def test_a_column_of_the_ruled_table_is_not_taken_for_its_namesake(engine, rule, allowed):
    async with governed(shop(engine), writes="allow", row_rules={"product": rule}) as client:
        assert (await client.call("db_execute", sql="update supplier set name = 'x' where id = 1")).failed != allowed


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("policy", [{"row_rules": {"sales": "rep = 3"}}, {"mask": {"columns": ["sales.item"]}}])
async def test_a_cascade_cannot_reach_the_table_beneath_a_governed_view(engine, policy):
    table = "create table sale (rep integer, item integer references product (id) on delete cascade)"
    async with governed(
        shop(engine, table, "create view sales as select * from sale"), writes="allow", **policy
    ) as client:
        assert "cascade" in (await client.error("db_execute", sql="delete from product where id = 1"))["message"]


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_view_that_is_trusted_to_be_read_does_not_grant_access(engine):
    database = shop(
        engine, "create table member (rep integer, item integer)", "create view mine as select * from member"
    )
    rules = {"mine": "rep = :employee", "product": "id in (select item from member where rep = :employee)"}
    policy, sql = {"writes": "allow", "row_rules": rules, "exclude": ["member"]}, "insert into mine values (3, 1)"
    async with governed(database, trusted=["mine"], **policy) as client:
        assert "member" not in str(error := await client.error("db_execute", sql=sql))
        assert "trusted" in error["hint"]
    async with governed(database, trusted=["mine", "member"], **policy) as client:
        assert await affected(client, sql) == 1


@pytest.mark.engines("sqlite")
async def test_two_new_rows_cannot_be_each_others_parent(engine):
    tables = [
        "team (id integer primary key, lead integer, item integer)",
        "person (id integer primary key, team integer)",
    ]
    database = shop(engine, *(f"create table {each}" for each in tables))
    rules = {
        "product": "id in (select item from team t join person p on p.team = t.id and t.lead = p.id)",
        "invoice": "customer_id in (select id from customer where rep_id in (select id from supplier))",
    }
    async with governed(database, writes="allow", row_rules=rules) as client:
        for sql in ("insert into team values (9, 9, 2)", "insert into person values (9, 9)"):
            assert (await client.error("db_execute", sql=sql))["code"] == "denied"
        assert await affected(client, "insert into supplier (id) values (9)") == 1


@pytest.mark.engines("postgresql")
async def test_a_partition_key_cannot_measure_a_masked_one_of_another_level(engine):
    database = engine.create(
        "create table emp (id int, grade int, pay int) partition by list (grade)",
        "create table junior partition of emp for values in (1) partition by range (pay)",
        "create table low partition of junior for values from (0) to (50000)",
    )
    async with governed(database, writes="allow", exclude=[], row_rules={}, mask={"columns": ["emp.pay"]}) as client:
        assert (
            "partition key"
            in (await client.error("db_execute", sql="update emp set grade = 1 where id = 1"))["message"]
        )


@pytest.mark.engines("mariadb")
@pytest.mark.parametrize("start", ["row_start", "since"])
async def test_the_start_of_a_versioned_row_counts_as_changed(engine, start):
    period = """, since timestamp(6) generated always as row start, till timestamp(6) generated always as row end,
        period for system_time (since, till)"""
    table = f"create table pass (id int, note text {period * (start == 'since')}) with system versioning"
    database, sql = shop(engine, table), "update pass set note = 'x' where id = 1"
    for test, allowed in ((f"{start} > now() - interval 30 day", False), ("pass.id > 0", True)):
        rules = {"product": f"exists (select 1 from pass where {test})"}
        async with governed(database, writes="allow", row_rules=rules) as client:
            reply = await client.call("db_execute", sql=sql)
        assert ("trusted" not in reply.text, not reply.failed) == (allowed, allowed)
