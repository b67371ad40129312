import pytest

PEOPLE = (
    "create table person (id integer primary key, name varchar(20) not null, age integer, born date)",
    "insert into person values (1, 'Ada', 36, '1815-12-10'), (2, 'Bo', null, null), (3, 'Al', 36, '2000-01-01'),"
    " (4, 'Cy', 7, '2019-05-05'), (5, 'Bo', null, null)",
)
FILTERS = [
    ({"id": 2}, [2]),
    ({"ID": "2"}, [2]),
    ({"age": None}, [2, 5]),
    ({"age": {"ne": None}}, [1, 3, 4]),
    ({"age": {"is_null": True}, "id": {"ne": 2}}, [5]),
    ({"id": {"gt": 1, "lte": 3}}, [2, 3]),
    ({"id": {"in": [1, 4, 9]}}, [1, 4]),
    ({"id": {"in": []}}, []),
    ({"name": {"like": "A%"}}, [1, 3]),
    ({"age": {"like": "3%"}}, [1, 3]),
    ({"born": {"gte": "2000-01-01"}}, [3, 4]),
    ({"name": 0}, []),
    ({"name": "' or 1=1 --"}, []),
]
MISTAKES = [
    ({"where": {"nmae": "Ada"}}, 'Did you mean "name"?'),
    ({"columns": ["(select 1)"]}, "It has id, name, age, born."),
    ({"order_by": ["id; drop table person"]}, "It has id"),
    ({"where": {"id": {"between": [1, 2]}}}, "any of eq"),
    ({"where": {"id": {}}}, "any of eq"),
    ({"where": {"id": [1, 2]}}, '{"in": [...]}'),
    ({"where": {"id": {"in": 1}}}, "Correct it"),
    ({"where": {"id": {"gt": None}}}, "Correct it"),
    ({"limit": 0}, "up to 200"),
]


async def every_page(client, tool, between=lambda: None, **arguments):
    rows = []
    while arguments is not None:
        reply = await client.call(tool, **arguments)
        rows += reply.data["rows"]
        arguments = reply.notices.get("next")
        between()
    return rows


async def test_where_filters_rows(engine, serving):
    async with serving(engine.create(*PEOPLE)) as client:
        for where, keys in FILTERS:
            data = await client.data("db_read_person", where=where, columns=["id"])
            assert data == {"columns": ["id"], "rows": [[key] for key in keys]}, where


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(("arguments", "hint"), MISTAKES)
async def test_a_mistake_gets_a_hint(engine, serving, arguments, hint):
    async with serving(engine.create(*PEOPLE)) as client:
        error = await client.error("db_read_person", **arguments)
    assert error["code"] == "invalid_arguments"
    assert hint in error["hint"]


async def test_pages_follow_any_order_without_gaps_or_repeats(engine, serving):
    database = engine.create(*PEOPLE)
    orders = {
        "id": [],
        "id desc": ["-id"],
        "name desc, id": ["name DESC"],
        "age, id": ["age"],
        "born desc, id": ["-born"],
    }
    async with serving(database) as client:
        for sql, order_by in orders.items():
            paged = await every_page(client, "db_read_person", columns=["name", "age"], order_by=order_by, limit=2)
            assert paged == (await client.data("db_query", sql=f"select name, age from person order by {sql}"))["rows"]
        assert len((await client.data("db_read_person", limit=2, _pages=3))["rows"]) == 5


async def test_paging_by_key_is_not_thrown_by_deleted_rows(engine, serving):
    database = engine.create(
        "create table t (part varchar(9), n integer, primary key (part, n))",
        "insert into t values ('a', 1), ('a', 2), ('a', 3), ('b', 1), ('b', 2)",
    )
    async with serving(database, writes="allow") as client:
        rows = await every_page(
            client, "db_read_t", lambda: database.run("delete from t where part = 'a' and n = 1"), limit=2
        )
    assert rows == [["a", 1], ["a", 2], ["a", 3], ["b", 1], ["b", 2]]


async def test_a_view_is_paged_by_offset(engine, serving):
    async with serving(engine.create(*PEOPLE, "create view keys_only as select id from person")) as client:
        assert await every_page(client, "db_read_keys_only", order_by=["-id"], limit=2) == [[5], [4], [3], [2], [1]]


async def test_a_page_that_is_cut_to_fit_carries_on_where_it_was_cut(engine, serving):
    rows = ", ".join(f"({n}, '{'x' * (n * 7 % 90)}\"')" for n in range(60))
    database = engine.create("create table t (id integer primary key, body text)", f"insert into t values {rows}")
    async with serving(database, limits={"result_bytes": 400}) as client:
        assert [row[0] for row in await every_page(client, "db_read_t")] == list(range(60))


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("order_by", [[], ["-k"]])
async def test_keys_of_mixed_types_are_paged_through(engine, serving, order_by):
    keys = "(null, 1), (null, 2), ('a', 3), (cast(x'ff' as text), 4), (x'00', 5), (x'01', 6)"
    database = engine.create("create table t (k text primary key, n integer)", f"insert into t values {keys}")
    async with serving(database) as client:
        rows = await every_page(client, "db_read_t", columns=["n"], order_by=order_by, limit=1)
    assert sorted(rows) == [[n] for n in range(1, 7)]


@pytest.mark.engines("postgresql")
async def test_keys_beyond_pythons_types_are_paged_through(engine, serving):
    keys = ["-infinity", "0044-03-15 BC", "2024-01-01 10:00:00.000001", "12345-01-01", "infinity"]
    values = ", ".join(f"('{key}', {n})" for n, key in enumerate(keys))
    database = engine.create("create table t (k timestamptz primary key, n integer)", f"insert into t values {values}")
    async with serving(database) as client:
        assert await every_page(client, "db_read_t", columns=["n"], limit=1) == [[n] for n in range(5)]


async def test_odd_names_work(engine, serving):
    quote = "`" if engine.name in ("mysql", "mariadb") else '"'
    names = ["select", "50% :off", "a.b", "it's", f"x{quote}y", "p1", "-名"]
    columns = ", ".join(f"{quote}{name.replace(quote, quote * 2)}{quote} integer" for name in names)
    database = engine.create(f"create table {quote}Order Details{quote} ({columns})")
    row = {name: n for n, name in enumerate(names)}
    async with serving(database, writes="allow") as client:
        await client.data("db_insert_Order_Details", rows=[row, row])
        await client.data("db_insert_Order_Details", rows=[row])
        assert await client.data("db_update_Order_Details", where=row, set=row | {"p1": 9}) == {"affected": 3}
        data = await client.data("db_read_Order_Details", where={"p1": 9}, order_by=names, limit=1)
    assert data == {"columns": names, "rows": [[0, 1, 2, 3, 4, 9, 6]]}


async def test_a_float_is_found_by_the_value_that_is_shown(engine, serving):
    single = "float" if engine.name in ("mysql", "mariadb") else "real"
    async with serving(engine.create(f"create table t (f {single})", "insert into t values (0.1), (0.2)")) as client:
        for where in ({"f": 0.1}, {"f": {"in": [0.1, 7]}}, {"f": {"ne": 0.2}}):
            assert (await client.call("db_read_t", where=where)).text == '{"columns":["f"],"rows":[[0.1]]}'


async def test_json_is_compared_as_json_or_not_at_all(engine, serving):
    database = engine.create(
        "create table t (n integer, j json)", """insert into t values (1, '{"a": [1]}'), (2, '{}')"""
    )
    async with serving(database) as client:
        replies = [
            await client.call("db_read_t", where={"j": {how: {"a": [1]}}}, columns=["n"]) for how in ("eq", "ne")
        ]
    if engine.name in ("postgresql", "mysql"):
        assert [reply.data["rows"] for reply in replies] == [[[1]], [[2]]]
    else:
        assert all("as text" in reply.error["message"] for reply in replies)


@pytest.mark.engines("postgresql")
async def test_names_that_look_like_syntax_stay_names(engine, serving):
    database = engine.create(
        "create schema a",
        "create table a.b (inside integer)",
        'create table "a.b" ("x desc" integer)',
        'insert into "a.b" values (1), (2)',
    )
    async with serving(database) as client:
        assert (await client.data("db_describe_table", table="a.b"))["columns"] == ["inside integer"]
        assert (await client.data("db_describe_table", table="public.a.b"))["in_sql"] == 'public."a.b"'
        assert (await client.data("db_read_public_a_b", order_by=["-x desc"]))["rows"] == [[2], [1]]
