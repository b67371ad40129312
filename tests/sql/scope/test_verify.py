"""What an operator hears of a policy that does not fit its database."""

import pytest

from spanway.adapter import ConfigError, Policy, Source
from spanway_adapters.sql.adapter import SqlAdapter
from spanway_adapters.sql.settings import DatabaseSettings
from tests.sql.scope.shop import POLICY, shop


async def verified(database, policy, **settings):
    adapter = SqlAdapter(Source("db", DatabaseSettings(database=database.url, **settings)))
    try:
        await adapter.discover()
        return await adapter.verify(Policy(**policy))
    finally:
        await adapter.aclose()


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("policy", "at", "words"),
    [
        ({"mask": {"columns": ["*.phone", "customer.emial"]}}, ("mask", "columns", 1), 'mean "customer.email"'),
        ({"row_rules": {"custmer": "1 = 1"}}, ("row_rules", "custmer"), 'mean "customer"'),
        ({"row_rules": {"invoice": "id in (select id from custmer)"}}, ("row_rules", "invoice"), 'mean "customer"'),
        ({"row_rules": {"invoice": "1 = 1) or (1 = 1"}}, ("row_rules", "invoice"), "brackets"),
        ({"row_rules": {"invoice": "1 = 1 union select 2"}}, ("row_rules", "invoice"), "one condition"),
        ({"row_rules": {"invoice": "1 = 1 limit 1"}}, ("row_rules", "invoice"), "one condition"),
        ({"row_rules": {"invoice": '"totl" <> 0'}}, ("row_rules", "invoice"), 'mean "total"'),
        ({"row_rules": {"invoice": "unicode(memo) < :n"}}, ("row_rules", "invoice"), "cast(:n as"),
        ({"row_rules": {"invoice": "memo -> 'a' <> :n"}}, ("row_rules", "invoice"), "cast(:n as"),
        ({"row_rules": {"invoice": "not (memo ->> 'a' = :n)"}}, ("row_rules", "invoice"), "cast(:n as"),
        ({"row_rules": {"invoice": ":n in (id, memo)"}}, ("row_rules", "invoice"), "cast(:n as"),
        (
            {"row_rules": {"invoice": "exists (select 1 from customer natural join product)"}},
            ("row_rules", "invoice"),
            "USING",
        ),
        ({"row_rules": {"invoice": " "}}, ("row_rules", "invoice"), "cannot be used"),
        ({"row_rules": {"invoice": "load_extension('x')"}}, ("row_rules", "invoice"), "side effects"),
    ],
)
async def test_a_fault_names_its_setting_and_a_fix(engine, policy, at, words):
    with pytest.raises(ConfigError) as caught:
        await verified(shop(engine), policy)
    assert caught.value.at == at
    assert words in str(caught.value)


async def test_a_rule_is_tried_on_the_database(engine):
    with pytest.raises(ConfigError, match='mean "rep_id"'):
        await verified(shop(engine), {"row_rules": {"customer": "rep_di = :employee"}})


@pytest.mark.engines("sqlite", "postgresql")
async def test_gaps_are_reported(engine):
    database = shop(
        engine,
        "create unique index one_phone on supplier (phone)",
        "create table visit (who integer references customer (id), line varchar(40) references supplier (phone))",
        "create view everyone as select * from customer",
    )
    findings = await verified(database, POLICY)
    assert {(finding.kind, finding.subject) for finding in findings} == {
        ("warning", "visit"),
        ("warning", "visit.line"),
        ("skipped", "everyone"),
    }


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    ("rule", "warns"),
    [
        ("memo::int = :n", True),
        ("cast(memo as int) = :n", True),
        ("is_mine(id)", True),
        ("id = cast(:n as int) and id::text > ''", False),
    ],
)
async def test_a_rule_that_can_fail_or_reads_unseen_is_reported(engine, rule, warns):
    function = "create function is_mine(integer) returns boolean stable language sql as 'select true'"
    findings = await verified(shop(engine, function), {"row_rules": {"invoice": rule}})
    assert [finding.subject for finding in findings] == ["invoice"] * warns


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("writes", ["deny", "allow"])
async def test_a_bound_that_writes_could_find_is_reported(engine, writes):
    policy = {"row_rules": {"customer": "id < credit"}, "mask": {"columns": ["customer.credit"]}}
    findings = await verified(shop(engine), policy, writes=writes)
    assert ["trying writes" in finding.message for finding in findings] == [True] * (writes == "allow")


@pytest.mark.engines("sqlite")
async def test_a_column_without_a_type_gives_a_claim_none(engine):
    with pytest.raises(ConfigError, match=r"cast\(:most as"):
        await verified(shop(engine, "create table file (level)"), {"row_rules": {"file": "level <= :most"}})


@pytest.mark.engines("mariadb", "duckdb")
async def test_a_bound_on_an_enum_is_reported(engine):
    database = engine.create("create table doc (id integer, tier enum('public', 'internal'))")
    for rule, count in [("doc.tier <= :most", 1), ("tier in (:tiers) and id > 0", 0)]:
        findings = await verified(database, {"row_rules": {"doc": rule}})
        assert sum("alphabetical" in each.message for each in findings) == count


@pytest.mark.engines("sqlite")
async def test_a_trusted_view_that_renames_a_masked_column_is_reported(engine):
    database = shop(engine, "create view lines as select id, phone as line from supplier")
    findings = await verified(database, {"mask": {"columns": ["*.phone"]}}, trusted=["lines"])
    assert sum("may show supplier.phone" in each.message for each in findings) == 1


@pytest.mark.engines("sqlite", "postgresql")
async def test_a_masked_formula_over_readable_columns_is_reported(engine):
    database = engine.create("create table t (raw text, code text generated always as (upper(raw)) stored)")
    for mask, count in [("t.code", 1), ("t.raw", 0)]:
        findings = await verified(database, {"mask": {"columns": [mask]}})
        assert sum("computed from raw" in each.message for each in findings) == count


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("writes", ["deny", "allow"])
async def test_what_only_a_writer_could_get_round_is_reported(engine, writes):
    database = shop(engine, "create unique index one_phone on supplier (phone)")
    findings = await verified(database, POLICY, trusted=["customer"], writes=writes)
    assert {each.subject for each in findings} == ({"invoice", "supplier.phone"} if writes == "allow" else set())


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("narrowed", "warned"), [(["invoice"], ["bills"]), (["bills"], ["invoice"]), (["invoice", "bills"], [])]
)
async def test_a_roles_rule_on_only_one_of_a_view_and_its_table_is_reported(engine, narrowed, warned):
    database = shop(engine, "create view bills as select * from invoice")
    source = {"row_rules": dict.fromkeys(("invoice", "bills"), "id > 0"), "trusted": ["bills"]}
    findings = await verified(database, {"row_rules": dict.fromkeys(narrowed, "total > 9")}, **source)
    assert [each.subject for each in findings] == warned


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(("narrowed", "warned"), [(["customer"], ["visit"]), (["customer", "visit"], [])])
async def test_a_sources_rule_on_a_child_does_not_answer_for_a_roles_on_its_parent(engine, narrowed, warned):
    database = shop(engine, "create table visit (id integer, who integer references customer (id))")
    source = {"row_rules": dict.fromkeys(("customer", "visit"), "id > 0")}
    findings = await verified(database, {"row_rules": dict.fromkeys(narrowed, "id < 9")}, **source)
    assert [each.subject for each in findings] == warned
