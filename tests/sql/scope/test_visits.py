"""A write must not show in which order it visits rows, which may be that of a masked column."""

import contextlib

import pytest

from tests.harness import DECLINE, person
from tests.sql.scope.shop import affected, governed, shop


async def test_a_write_cannot_show_in_which_order_it_visits_rows(engine):
    database = shop(
        engine,
        "create table staff (id integer primary key, dept integer, phone integer, seat integer unique, floor integer)",
        "create index by_dept on staff (dept, phone)",
        "insert into staff values (1, 1, 2, 1, 0), (2, 1, 1, 2, 0)",
    )
    half_changed = ["floor = (select max(b.floor) from staff b) where dept = 1", "seat=~(~seat) - 1 where dept = 1"]
    own = {
        "sqlite": [*half_changed, "seat == seat - 1 where dept = 1"],
        "postgresql": ["floor = date_part('microseconds', clock_timestamp()) where dept = 1"],
        "duckdb": [],
    }
    mysql = [
        "floor = 9 * rand(1) where dept = 1",
        "floor = 1 where dept = 1 limit 1",
        "id = id - 1 where id = 1 and 0 ||-1",
    ]
    telling = own.get(engine.name, [*half_changed, *mysql])
    ruled, masked = {"row_rules": {"staff": "dept = 1"}, "mask": {}}, {}
    for policy in [ruled] if engine.name == "duckdb" else [ruled, masked]:  # DuckDB follows no index's order.
        async with governed(database, writes="allow", **policy) as client:
            for change in ("seat = seat - 1 where dept = 1", "id = id - 1 where id in (1, 2)", *telling):
                error = await client.error("db_execute", sql=f"update staff set {change}")
                assert "several rows" in error["message"], change
            assert await affected(client, "update staff set seat = seat - 1 where id = :id", id=1) == 1
            assert await affected(client, "update staff set floor = floor + 1, seat = null where dept = 1") == 2


async def assert_refused(client, *changes):
    for change in changes:
        error = await client.error("db_execute", sql=f"update bin set {change} where id > 0")
        assert "several rows" in error["message"], change


def ruled_bins(engine, columns, *more, before=()):
    database = engine.create(
        *before,
        f"create table bin (id integer primary key, base integer, slot integer, {columns})",
        "insert into bin (id, base, slot) values (1, 1, 1), (2, 1, 2)",
        *more,
    )
    return governed(database, mask={}, exclude=[], row_rules={"bin": "id > 0"}, writes="allow")


@pytest.mark.engines("postgresql", "sqlite", "duckdb", "mysql")
async def test_a_constant_is_refused_where_a_unique_key_mixes_it_with_other_values(engine):
    async with ruled_bins(engine, "n integer", "create unique index u on bin ((base + slot))") as client:
        await assert_refused(client, "base = 2")
    async with ruled_bins(engine, "n integer", "create unique index u on bin (base, slot)") as client:
        assert await affected(client, "update bin set base = 2 where id > 0") == 2


@pytest.mark.engines("postgresql", "sqlite")
async def test_a_constant_may_take_rows_out_of_a_partial_key_unless_it_could_bring_others_in(engine):
    async with ruled_bins(engine, "n integer", "create unique index u on bin (base, slot) where n is null") as client:
        assert await affected(client, "update bin set n = 1 where id > 0") == 2
    async with ruled_bins(engine, "n integer", "create unique index u on bin (base) where n = slot") as client:
        await assert_refused(client, "n = 1")


@pytest.mark.engines("postgresql")
async def test_a_default_may_count_behind_a_domain_or_a_function(engine):
    before = [
        "create sequence numbers",
        "create domain ticket as bigint default nextval('numbers')",
        "create function drawn() returns bigint language sql as $$select nextval('numbers')$$",
    ]
    columns = "a ticket, b bigint default drawn(), c timestamp default now(), d varchar(9) default 'f(x)'"
    async with ruled_bins(engine, columns, before=before) as client:
        await assert_refused(client, "a = default", "b = default")
        assert await affected(client, "update bin set c = default, d = default where id > 0") == 2


@pytest.mark.engines("mariadb")
async def test_the_default_of_another_column_may_count(engine):
    async with ruled_bins(engine, "code varchar(36) default (uuid()), note varchar(36) default 'none'") as client:
        await assert_refused(client, "note = concat(default(code))", "note = (select default(`code`))")
        assert await affected(client, "update bin set note = upper(default(note)) where id > 0") == 2


_MYSQL_STALL = "case id when 1 then exp(id * 1000) else sleep(id * 5) end"
FAILS_OR_STALLS = {
    "postgresql": "case id when 1 then 1 / (id - 1) else length(pg_sleep(id * 5)::text) end",
    "mysql": _MYSQL_STALL,
    "mariadb": _MYSQL_STALL,
    "sqlite": "case id when 1 then json('x' || id) else"
    " (with recursive c (n) as (select staff.id union all select n + 1 from c) select count(*) from c) end",
}


def staff(engine, first_pay, indexes, crowd):
    return engine.create(
        "create table staff (id integer primary key, dept integer, pay integer, grade integer, n integer)",
        *(f"create index i{number} on staff ({columns})" for number, columns in enumerate(indexes)),
        f"insert into staff values (1, 1, {first_pay}, 2, 0), (2, 1, 70, 1, 0)",
        "insert into staff values " + ", ".join(f"({n}, {n}, {crowd(n)}, 0)" for n in range(10, 4000)),
        "analyze table staff" if engine.name in ("mysql", "mariadb") else "analyze",
    )


async def outcomes(engine, database, condition, **policy):
    value = FAILS_OR_STALLS[engine.name]
    writes = [f"update staff set n = {value} where {condition}", f"delete from staff where {condition} and {value} > 0"]
    async with governed(database, exclude=[], writes="allow", limits={"timeout": 1}, **policy) as client:
        return [(await client.error("db_execute", sql=sql))["code"] for sql in writes]


@pytest.mark.engines(*FAILS_OR_STALLS)
@pytest.mark.parametrize("rules", [{}, {"staff": "1 = 1"}, {"staff": "dept = 1"}])
async def test_a_masked_order_does_not_decide_between_a_failure_and_a_timeout(engine, rules):
    database = staff(engine, 90, ["dept, pay"], lambda n: "1, 1")
    policy = {"mask": {"columns": ["staff.pay"]}, "row_rules": rules}
    assert await outcomes(engine, database, "dept = 1", **policy) == ["denied", "denied"]


@pytest.mark.engines(*FAILS_OR_STALLS)
async def test_hidden_rows_do_not_decide_between_a_failure_and_a_timeout(engine):
    condition, policy = "pay between 40 and 80 and grade between 1 and 2", {"row_rules": {"staff": "dept = 1"}}
    for crowd in (lambda n: f"60, {n}", lambda n: f"{n * 100}, 1"):
        database = staff(engine, 50, ["pay", "grade"], crowd)
        assert await outcomes(engine, database, condition, mask={}, **policy) == ["denied", "denied"]


@pytest.mark.engines(*FAILS_OR_STALLS)
@pytest.mark.parametrize(("index", "rules"), [("pay", {}), ("dept, pay, id", {"staff": "dept = 1"})])
async def test_the_count_for_an_approval_does_not_follow_a_masked_order(engine, index, rules):
    database = staff(engine, 90, [index], lambda n: "1, 1")
    policy = {"mask": {"columns": ["staff.pay"]}, "row_rules": rules, "exclude": [], "limits": {"timeout": 1}}
    async with governed(database, person=person(DECLINE), writes="confirm", **policy) as client:
        error = await client.error(
            "db_execute", sql=f"delete from staff where id + 0 < 3 and {FAILS_OR_STALLS[engine.name]} > 0"
        )
    assert error["code"] == "denied"


@pytest.mark.engines("postgresql")
async def test_arithmetic_on_long_numbers_counts_as_a_stall(engine):
    slow = " + ".join(["(id * 1e131000 / 7) / (id * 1e65000 / 3) * 0"] * 5)
    database = staff(engine, 90, ["dept, pay"], lambda n: "1, 1")
    policy = {"mask": {"columns": ["staff.pay"]}, "row_rules": {}, "exclude": [], "limits": {"timeout": 1}}
    async with governed(database, writes="allow", **policy) as client:
        error = await client.error("db_execute", sql=f"update staff set n = 1 / (id - 1) + {slow} where dept = 1")
    assert error["code"] == "denied"


@pytest.mark.engines("mysql", "mariadb")
async def test_one_sub_select_is_enough_to_leave_a_chain_of_assignments_open(engine):
    async with ruled_bins(engine, "n integer") as client:
        sql = "update bin set base = base + 1, n = base where exists (select 1 from bin)"
        assert "later assignment" in (await client.error("db_execute", sql=sql))["message"]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_simple_update_keeps_its_index_and_locks_no_other_row(engine):
    database = staff(engine, 90, ["grade, pay", "dept"], lambda n: "1, 1")
    policy = {"mask": {"columns": ["staff.pay"]}, "row_rules": {}, "exclude": [], "limits": {"timeout": 2}}
    async with governed(database, writes="allow", **policy) as client:
        with contextlib.closing(engine.connect(database.name)) as other, other.cursor() as cursor:
            cursor.execute("begin")
            cursor.execute("update staff set n = 1 where id = 500")
            assert await affected(client, "update staff set n = n * 2 + 1 where dept = 1") == 2


@pytest.mark.engines("postgresql")
async def test_a_simple_update_does_not_walk_an_index_that_follows_a_mask(engine):
    database = staff(engine, 90, ["dept, pay"], lambda n: "1, 1")
    database.run(
        "create table visit (id integer, place serial)",
        "create function note() returns trigger language plpgsql"
        " as 'begin insert into visit values (new.id); return new; end'",
        "create trigger noted before update on staff for each row execute function note()",
    )
    policy = {"mask": {"columns": ["staff.pay"]}, "row_rules": {}, "exclude": []}
    async with governed(database, writes="allow", **policy) as client:
        assert await affected(client, "update staff set n = 1 where dept = 1") == 2
    assert database.rows("select id from visit order by place") == [[1], [2]]
