"""A claim is a value of the type that its rule needs, or the call is denied."""

import pytest

from tests.sql.scope.shop import affected, governed, rows, shop


async def test_claims_are_values_of_their_columns_type(engine):
    database = shop(engine)
    rules = {
        "customer": "country in (:lands)",
        "invoice": "total = :total",
        "product": "name = :name",
        "supplier": "upper(name) = :word",
    }
    claims = {
        "lands": ["SE", "UK' or '1'='1", "\\' or 1=1 -- "],
        "total": "70",
        "name": 0,
        "word": 0 if engine.name in ("mysql", "mariadb") else "0",
    }
    async with governed(database, claims, row_rules=rules) as client:
        assert await rows(client, "select id from customer") == [[2]]
        assert await rows(client, "select id from invoice") == [[3]]
        assert await rows(client, "select id from product union all select id from supplier") == []
    async with governed(database, {"lands": [], "total": "abc"}, row_rules=rules) as client:
        assert await rows(client, "select id from customer") == []
        assert "wrong type" in (await client.error("db_query", sql="select id from invoice"))["message"]
        error = await client.error("db_query", sql="select id from product", params={"name": "nut"})
        assert (error["code"], '"name"' in error["message"]) == ("denied", True)


@pytest.mark.engines("sqlite")
async def test_a_word_is_no_upper_bound(engine):
    async with governed(shop(engine), {"most": "junk"}, row_rules={"invoice": "total between 0 and :most"}) as client:
        assert "wrong type" in (await client.error("db_query", sql="select * from invoice"))["message"]


@pytest.mark.engines("sqlite", "mariadb")
@pytest.mark.parametrize(
    "rule", ["total between -1 and :most", "abs(total) <= :most", "total <= cast(:most as decimal)"]
)
async def test_a_bound_is_a_number_however_it_is_spelt(engine, rule):
    database = shop(engine)
    for most in ("60", 60.0):
        async with governed(database, {"most": most}, row_rules={"invoice": rule}) as client:
            assert await rows(client, "select id from invoice") == [[2], [4], [6]]
    async with governed(database, {"most": "junk"}, row_rules={"invoice": rule}) as client:
        assert "wrong type" in (await client.error("db_query", sql="select id from invoice"))["message"]


@pytest.mark.engines("sqlite")
async def test_a_list_is_no_single_value_inside_a_sub_select(engine):
    async with governed(shop(engine), {"employee": [3, 4]}) as client:
        assert "wrong type" in (await client.error("db_query", sql="select id from invoice"))["message"]


@pytest.mark.engines("sqlite", "mariadb")
@pytest.mark.parametrize(
    "rule",
    [
        ":n in (id, customer_id)",
        ":n in (select id from customer)",
        "total <= coalesce(:n, 0)",
        "not invoice.id <> :n",
        "case when id = :n then 1 end",
        "exists (select 1 from product p join supplier s on s.id = :n where p.id = invoice.id)",
    ],
)
async def test_a_word_that_starts_like_a_number_is_no_number(engine, rule):
    async with governed(shop(engine), {"n": "3f2a"}, row_rules={"invoice": rule}) as client:
        assert "wrong type" in (await client.error("db_query", sql="select id from invoice"))["message"]


@pytest.mark.engines("sqlite", "mariadb")
async def test_a_claim_among_texts_needs_no_cast(engine):
    rule = ":role = 'boss' or customer_id in (select id from customer where lower(name) = lower(:name) and id > 0)"
    async with governed(shop(engine), {"role": "clerk", "name": "BO"}, row_rules={"invoice": rule}) as client:
        assert await rows(client, "select id from invoice") == [[3]]


_NOTES = [
    "create table note (id integer primary key, rep integer, owner varchar(9), made date)",
    "insert into note values (1, 3, 'me', '2024-06-01'), (2, 4, 'canary', '2020-01-01')",
]


async def _seen(database, rule, claim):
    policy = {"mask": {}, "exclude": [], "row_rules": {"note": rule}}
    async with governed(database, {"employee": 3, "x": claim}, **policy) as client:
        reply = await client.call("db_query", sql="select id from note order by id")
    assert "canary" not in reply.text
    return None if reply.failed else [key for [key] in reply.data["rows"]]


@pytest.mark.parametrize(
    "rule",
    [":x or rep = 3", "(:x) or rep = 3", ":x = 'true' or rep = 3", ":x = true or rep = 3", "not (not :x and rep <> 3)"],
)
async def test_a_truth_may_be_a_boolean_or_spell_one(engine, rule):
    database = engine.create(*_NOTES)
    found = [await _seen(database, rule, claim) for claim in (True, "true", False, "False", "perhaps")]
    assert found == [[1, 2], [1, 2], [1], [1], None]


async def test_a_claim_of_another_type_opens_no_row(engine):
    database = engine.create(*_NOTES)
    for rule, fitting, *others in [
        (":x in ('boss', 'auditor') or rep = :employee", "clerk", False, 0),
        ("lower(owner) = :x", "me", False, 0, 42),
        ("owner = any (select owner from note n where lower(n.owner) = :x)", "me", False, 0),
        (":x <> 'guest' or rep = :employee", "guest", ["guest"], False),
        ("lower(:x) not like 'guest' or rep = :employee", "guest", ["guest"]),
        ("case :x when 'boss' then true else rep = :employee end", "clerk", 0, False),
        ("case lower(owner) when :x then true end", "me", 0, False),
        ("made >= :x", "2024-01-15", 1700000000, "", "15/01/2024", "2024-00-00"),
    ]:
        if "any (" not in rule or engine.name != "sqlite":
            assert await _seen(database, rule, fitting) == [1], rule
            for claim in others:
                assert await _seen(database, rule, claim) in (None, [], [1]), (rule, claim)


async def test_a_list_may_stand_where_the_engine_takes_one(engine):
    rules = {
        "postgresql": ["rep = any(:x)", "array[rep] && :x::int[]"],
        "duckdb": ["list_contains(:x, rep)", "rep = any(:x)"],
        "sqlite": ["rep in (select value from json_each(:x))"],
    }
    database = engine.create(*_NOTES)
    for rule in rules.get(engine.name, ["json_contains(:x, cast(rep as char))"]):
        assert await _seen(database, rule, [3, 5]) == [1], rule


_MEMBERS = [
    "create table member (note integer, owner integer, name varchar(9))",
    "insert into member values (1, 3, 'me')",
]


async def test_a_claim_takes_the_type_of_its_own_place(engine):
    database = engine.create(*_NOTES, *_MEMBERS)
    for rule, fitting, *others in [
        ("rep <= case when owner = 'me' then :x else 0 end", "3", "junk"),
        ("case when rep = 3 then owner else :x end = 'me'", "you", False),
        ("4 <= coalesce(:x, 0) or rep = 3", "1", "junk", "9 lives"),
        ("made >= coalesce(:x, current_date)", "2024-01-15", 0, ""),
        ("not coalesce(:x, false) or rep = 3", "true", "yes"),
        (":x in (select name from member where member.note = note.id)", "me", 0),
        ("owner = :x and id in (select note from member where member.owner > 0)", "me", 0),
        ("id in (select note from member where owner = :x)", "3", "3f"),
        ("(rep, owner) = (3, :x)", "me", 0),
        ("(:x) = owner", "me", 0, False),
        ("concat('rep-', rep) = :x" if engine.name != "sqlite" else "'rep-' || rep = :x", "rep-3", 0, "0"),
        ("rep <= case lower(:x) when 'boss' then 9 else 3 end", "Clerk", False),
    ]:
        assert await _seen(database, rule, fitting) == [1], rule
        for claim in others:
            assert await _seen(database, rule, claim) in (None, []), (rule, claim)


@pytest.mark.engines("sqlite", "mariadb")
async def test_a_claim_that_meets_0_or_1_may_be_a_boolean(engine):
    database = engine.create(*_NOTES)
    for rule in ("coalesce(:x, 0) = 0 or rep = 3", "not coalesce(:x, 0) or rep = 3", ":x <> 1 or rep = 3"):
        found = [await _seen(database, rule, claim) for claim in (True, "true", 1, False, "yes")]
        assert found == [[1], [1], [1], [1, 2], None], rule


async def test_a_moment_is_compared_as_its_column_holds_it(engine):
    moment = "timestamp" if engine.name == "postgresql" else "datetime"
    database = engine.create(
        f"create table note (id integer primary key, made {moment})",
        "insert into note values (1, '2024-06-01 08:00:00'), (2, '2024-06-01 11:00:00')",
    )
    claims = ("2024-06-01T09:00:00", "2024-06-01T09:00:00Z", "2024-06-01T12:00:00+03:00")
    assert [await _seen(database, "made <= :x", claim) for claim in claims] == [[1], [1], None]


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("rule", ["about.owner = :x", "tags[1] = :x", ":x in (select unnest(tags))"])
async def test_a_number_does_not_make_a_rule_cast_and_quote_a_hidden_value(engine, rule):
    values = "(1, {'owner': '7'}, ['7']), (2, {'owner': 'canary'}, ['canary'])"
    database = engine.create(f"create table note as from (values {values}) t (id, about, tags)")
    assert await _seen(database, rule, 7) == [1]


@pytest.mark.engines("postgresql")
async def test_one_rule_does_not_settle_the_type_of_a_claim_for_another(engine):
    key = "00000000-0000-4000-8000-000000000001"
    database = engine.create(
        "create table shift (day date, owner uuid)",
        "create table event (id integer primary key, made timestamp, owner text)",
        f"insert into shift values ('2024-06-02', '{key}')",
        f"insert into event values (1, '2024-06-01 08:00', '{key}'), (2, '2024-06-01 13:00', '{key}')",
    )
    rules = {
        "shift": "day >= :since and owner in (:me)",
        "event": "made >= :since and (:me = 'boss' or owner in (:me))",
    }
    claims = {"since": "2024-06-01T12:00:00", "me": key}
    async with governed(database, claims, mask={}, exclude=[], row_rules=rules, writes="allow") as client:
        assert await rows(client, "select e.id from shift s, event e") == [[2]]
        assert await affected(client, "with s as (select * from shift) delete from event where id = 1") == 0


_AMOUNTS = [
    "create table note (id integer primary key, amount decimal(6, 2), owner varchar(9))",
    "insert into note values (1, 5, 'me'), (2, 99.99, 'canary')",
]


@pytest.mark.engines("mysql", "mariadb")
async def test_a_cast_does_not_round_a_bound_up(engine):
    database = engine.create(*_AMOUNTS)
    assert await _seen(database, "amount <= cast(:x as decimal)", 99.5) is None
    assert await _seen(database, "amount <= cast(:x as decimal(30, 10))", 99.5) == [1]


@pytest.mark.engines("postgresql", "duckdb")
async def test_a_text_is_no_list_and_nan_no_bound(engine):
    database = engine.create(*_AMOUNTS)
    assert await _seen(database, "owner = any(:x)", "{me,canary}") is None
    assert await _seen(database, "amount <= :x", float("nan")) is None


async def test_common_rules_need_no_cast(engine):
    chain = "with recursive t (id) as (select id from note where id = :x union select id from t) select id from t"
    mysql = [
        ("made >= date_sub(date('2024-06-30'), interval :x day)", "60"),
        ("timestampdiff(day, made, '2024-06-30') <= :x", "60"),
        ("extract(year from made) >= :x", "2024"),
    ]
    others = [("made >= date '2024-06-30' - :x * interval '1 day'", "60"), ("json_note ->> 'n' = :x", 3)]
    own = {"sqlite": [], "mysql": mysql, "mariadb": mysql}.get(engine.name, others)
    database = engine.create(
        *_NOTES, "alter table note add json_note json", """update note set json_note = '{"n": 3}' where id = 1"""
    )
    for rule, claim in [(f"id in ({chain})", "1"), *own]:
        assert await _seen(database, rule, claim) == [1], rule


@pytest.mark.engines("postgresql")
async def test_a_claim_that_cannot_be_sent_as_it_is_denies(engine):
    database = engine.create(*_AMOUNTS)
    assert await _seen(database, "amount < :x", "99.9") == [1]
    assert await _seen(database, "amount < :x", "99.98999999999999999") is None
    async with governed(database, {"x": "\ud800"}, mask={}, exclude=[], row_rules={"note": "owner = :x"}) as client:
        assert (await client.error("db_query", sql="select id from note"))["code"] == "denied"


@pytest.mark.engines("postgresql")
async def test_a_list_meets_json_as_json(engine):
    database = engine.create(
        "create table note (id integer primary key, tags jsonb, about jsonb)",
        """insert into note values (1, '["a"]', '{"tags": ["a"]}'), (2, '["b"]', '{"tags": ["b"]}')""",
    )
    listed = "tags ->> 0 in (select jsonb_array_elements_text(:x))"
    for rule in ("tags <@ :x", "tags @> :x::jsonb", "about -> 'tags' <@ :x", "tags ?| :x", listed):
        assert await _seen(database, rule, ["a"]) == [1], rule
    assert await _seen(database, "about @> :x", []) == []


@pytest.mark.engines("sqlite", "mariadb")
async def test_a_column_may_be_named_member(engine):
    database = engine.create("create table note (id integer, member integer)", "insert into note values (1, 3), (2, 4)")
    assert await _seen(database, "member = :x", "3") == [1]
