"""A verdict that was cached for a shape is the one that a fresh look would give."""

from hypothesis import given, settings
from hypothesis import strategies as st

from spanway.adapter import CallError, Grant, Policy
from spanway_adapters.sql.guard import Guard
from spanway_adapters.sql.guard.cache import ShapeCache
from spanway_adapters.sql.guard.grammars import GRAMMARS
from spanway_adapters.sql.schema import Column, Relation, Schema
from spanway_adapters.sql.scope import Restrictions, Scope

FRAMES = [
    "select * from t where id = {} and name in ({}, :p)",
    "select name, count({}) from t group by {}",
    "select {} from {}",
    "select abs(id), (select {} from t) from t where id > :p and {}",
    "update t set name = {} where id = :p or id < {}",
    "insert into t values ({}, {})",
]
FILLINGS = st.one_of(
    st.sampled_from(["1", "2", "'a'", "'t'", "E'\\''", "$$;$$", '"secret"', "t", "id", ":p", "nextval(1)", "1 /*!x*/"]),
    st.text("'\\;-/*$ e1\n\"", max_size=5).map("'{}'".format),
    st.integers().map(str),
)
CALLS = st.tuples(
    st.tuples(FILLINGS, FILLINGS),
    st.sampled_from([1, "a", None, [1, 2], ["a"], []]),
    st.sampled_from([{"me": 1}, {"me": 2}, {}]),
    st.sampled_from(["read", "read", "write", "explain"]),
)
TABLE = Relation(
    "s",
    "t",
    "t",
    columns=(Column("id", "int", "integer"), Column("name", "text", "text"), Column("secret", "text", "text")),
    primary_key=("id",),
)
SCHEMA = Schema("d", ("s",), {TABLE.key: TABLE})
GRANT = Grant.of(Policy(row_rules={"t": "id > :me"}, mask={"columns": ["t.secret"]}))


def judges(engine):
    guard = Guard(engine)
    return guard, Scope(Restrictions(SCHEMA, GRANT, guard), lambda name: CallError("invalid_arguments", name))


def verdicts(guard, scope, sql, params, claims, purpose):
    for judge in (
        lambda: (guard.write if purpose == "write" else guard.read)(sql, params),
        lambda: scope.admit(sql, params, claims, purpose),
    ):
        try:
            yield judge()
        except CallError as error:
            yield error.code, str(error)


WARM = {engine: judges(engine) for engine in GRAMMARS}


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.sampled_from(list(GRAMMARS)), st.sampled_from(FRAMES), st.lists(CALLS, min_size=2, max_size=5))
def test_the_cache_never_changes_a_verdict(engine, frame, calls):
    for fillings, value, claims, purpose in calls:
        call = (frame.format(*fillings), {"p": value}, claims, purpose)
        assert list(verdicts(*WARM[engine], *call)) == list(verdicts(*judges(engine), *call))


def test_texts_that_differ_in_their_literals_are_examined_once(monkeypatch):
    guard = Guard("postgresql")
    guard.read("select * from t where id = 1 and name = 'a'")
    monkeypatch.delattr(Guard, "examine")
    sql = "select * from t where id = 22 and name = 'it''s'"
    assert guard.read(sql).pieces == (sql,)


def test_the_oldest_shapes_make_room():
    cache = ShapeCache()
    for key in range(3):
        cache.get(key, 40_000, lambda: "first")
    assert [cache.get(key, 1, lambda: "again") for key in range(3)] == ["again", "first", "first"]
