"""A rule is tested on a row's own value, and not on another that the engine holds equal to it."""

import pytest

from tests.sql.scope.shop import affected, governed, rows

# A type, a rule, a value that it lets pass, one that it hides, and another spelling of the hidden one.
LOOKALIKES = [
    ("varchar(9)", "v in (10, 20)", "'10'", "'105'", "'10\uff15'"),
    ("varchar(9)", "v not between 400 and 600", "'10'", "'500'", "'\u200b500'"),
    ("varchar(20)", "v < current_date", "'2001-01-01'", "'2999-01-01'", "'\u200b2999-01-01'"),
    ("varchar(9)", "v in (select code from allowed where code between 0 and 99)", "'10'", "'105'", "'10\uff15'"),
    ("enum('public', 'staff', 'secret')", "v between 0 and 2", "'public'", "'secret'", "'secret'"),
    ("int(5) zerofill", "v not like '009%'", "10", "900", "900"),
    ("decimal(8, 2)", "length(v) <> 6", "10", "900", "900"),
]


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize(("kind", "rule", "shown", "hidden", "alike"), LOOKALIKES)
async def test_another_spelling_does_not_find_a_hidden_row(engine, kind, rule, shown, hidden, alike):
    database = engine.create(
        f"create table doc (id integer primary key, v {kind}, note varchar(9))",
        f"insert into doc values (1, {shown}, null), (2, {hidden}, null)",
        "create table allowed (code varchar(9))",
        "insert into allowed values ('10'), ('105')",
        f"create table probe (id integer primary key, v {kind})",
        f"insert into probe values (1, {hidden})",
    )
    async with governed(database, mask={}, exclude=[], row_rules={"doc": rule}, writes="allow") as client:
        for item in ("doc.id", "abs(doc.id)"):
            for rest in (
                f"where v = {alike}",
                f"where v in ({alike})",
                f"where v between {alike} and {alike}",
                f"where v >= {alike} and v <= {alike}",
                f"where v = {alike} or v = {alike}",
                f"join probe p on p.v = doc.v where p.v = {alike}",
            ):
                assert await rows(client, f"select {item} from doc {rest}") == [], rest
            for rest in (f"v = {shown}", f"v in ({shown}, {alike})", "v in (:values)", "v in :values"):
                assert await rows(client, f"select {item} from doc where {rest}", values=[shown.strip("'")]) == [[1]]
        await client.call("db_execute", sql=f"update doc set note = 'seen' where v = {alike}")
        await client.call("db_execute", sql=f"delete from doc where v = {alike}")
    assert [tuple(row) for row in database.rows("select id, note from doc order by id")] == [(1, None), (2, None)]


@pytest.mark.engines("sqlite", "mysql", "mariadb")
async def test_an_equality_does_not_loosen_a_rule_that_minds_letter_case(engine):
    text = "text collate nocase" if engine.name == "sqlite" else "varchar(20)"
    database = engine.create(
        *(f"create table {name} (id integer primary key, own {text})" for name in ("doc", "person")),
        "insert into doc values (1, 'ada'), (2, 'ADA')",
        "insert into person values (1, 'ada')",
    )
    mysql = ["own in (binary :me, 'x')", "own = :me collate utf8mb4_bin"]
    for rule in ["own collate binary = :me"] if engine.name == "sqlite" else mysql:
        async with governed(database, {"me": "ada"}, mask={}, exclude=[], row_rules={"doc": rule}) as client:
            for rest in ("where own = 'ada'", "join person p on p.own = doc.own where p.id = 1"):
                assert await rows(client, f"select doc.id from doc {rest}") == [[1]], (rule, rest)


@pytest.mark.engines("mysql", "mariadb")
async def test_a_sub_select_is_not_answered_for_the_row_before(engine):
    database = engine.create(
        "create table doc (id integer primary key, code varchar(9), note varchar(9))",
        "insert into doc values (1, 'a', null), (2, 'A', null)",
        "create table allowed (code varchar(9))",
        "insert into allowed values ('a'), ('b')",
    )
    rule = "(select count(*) from allowed where ascii(allowed.code) = ascii(doc.code)) > 0"
    async with governed(database, mask={}, exclude=[], row_rules={"doc": rule}) as client:
        assert await rows(client, "select id from doc") == [[1]]
    nested = "(select (select hex(doc.code) from allowed b limit 1) from allowed limit 1)"
    async with governed(database, mask={}, exclude=[], row_rules={"doc": "id > 0"}, writes="allow") as client:
        assert await affected(client, f"update doc set note = {nested} where id > 0") == 2
        assert await rows(client, "select note from doc") == [["61"], ["41"]]
