"""What the guard refuses and admits, where that needs no database."""

import pytest

from spanway.errors import CallError
from spanway_adapters.sql.guard import Guard
from spanway_adapters.sql.guard.grammars import GRAMMARS

PG, MY, LITE, DUCK = ("postgresql",), ("mysql", "mariadb"), ("sqlite",), ("duckdb",)
ALL = (*GRAMMARS, "mssql")


def cases(*groups):
    return [(engine, *case) for engines, *group in groups for engine in engines for case in group]


def refusal(admit, sql, params=None):
    with pytest.raises(CallError) as caught:
        admit(sql, params)
    return caught.value


@pytest.mark.parametrize(
    ("engine", "sql", "words"),
    cases(
        (
            ALL,
            ("/* select */ delete from t where id = 1", "not DELETE"),
            ("with a as (select 1) update t set a = 1 where b", "not UPDATE"),
            ("select 1; drop table t", "one statement"),
            ("select 1 /* ' */; drop table t -- '", "one statement"),
            ("select * into u from t", "INTO"),
            ("select * from t where id in (select id from u for update)", "locks"),
            ("select next value for s", "sequence"),
            ("with gone as (delete from t returning id) select 1", "write inside"),
            ("select * from (with a as (select 1) update t set a = 1 returning a) b", "write inside"),
            ("explain analyze select 1", "explain tool"),
            ("pragma journal_mode = wal", "describe_table"),
            ("set search_path = x", "carries over"),
            (" ; -- nothing", "empty"),
            ("select 'open", "Close the quote"),
            ("select 1 /* open", "Close the comment"),
            ("select (1", "never closed"),
            ("select 1)", "closes nothing"),
            ("select 1e1from t", "space"),
            ("select '\0'", "NUL"),
            ("select 1\u00a0from t", "Remove that character"),
            ("select * from t where id = $1", ":name"),
            ("select * from 'data.csv'", "where a table should stand"),
            ("select * from :name", "where a table should stand"),
            ("select 1 2 3 from where", "not understood"),
            ("select coalesse(a) from t", 'mean "coalesce"'),
            ("select other.abs(1) + unheard_of()", "side effects"),
            ("select :absent", "params"),
        ),
        (
            PG,
            ("select '\\'; drop table t; --'", "one statement"),
            ("select E'a'\n'\\', pg_advisory_lock(1) --'", "||"),
            ('select U&"pg\\005fadvisory_lock"(1)', "not understood"),
            ("select 1 --\r; drop table t", "one statement"),
            ("select * from t for no key update", "locks"),
            ("select * from pg_catalog.pg_shadow", "closed"),
            ("(analyze) select 1", "not understood"),
        ),
        (
            MY,
            ("select '\\''; drop table t; -- '", "one statement"),
            ("select 1 /*! into outfile 'x' */", "ordinary SQL"),
            ("select 1 /*M!100000 , get_lock('a', 0) */", "ordinary SQL"),
            ("select 1 --get_lock('a', 0)", "space"),
            ("select 1.e(get_lock('a', 0))", "space"),
            ("select @a := 1", "window function"),
            ("select `load_file`('x')", "side effects"),
            ("select get_lock /**/ ('a', 0)", "side effects"),
            ("select last_insert_id(5)", "side effects"),
            ("select 1 from t lock in share mode", "locks"),
            ("select 1 from t procedure analyse()", "PROCEDURE"),
            ("select 1 from .t", "where a table should stand"),
            ("select 1 from a join b on where.x, t", "Quote a name"),
            ("show tables where get_lock('a', 0)", "describe_table"),
            ("desc delete from t", "describe_table"),
            ("select * from mysql.global_priv", "closed"),
        ),
        (
            LITE,
            ("select load_extension('x')", "side effects"),
            ("select * from pragma_optimize", "closed"),
            ("select 1 in pragma_optimize", "closed"),
            ("select * from pragma_journal_mode('wal')", "side effects"),
            ("select @a", ":name"),
        ),
        (
            ("mssql",),
            ("select 1 shutdown", "SHUTDOWN"),
            ("select 1 exec xp_cmdshell 'x'", "EXEC"),
            ("select * from openrowset('a', 'b', 'c')", "side effects"),
            ("select s.nextval from t", "NEXTVAL"),
            ("select 'a\\', 1", "not understood"),
            ("select q'[it's]' from t", "not understood"),
            ("select 1 /* /* */ */", "not understood"),
            ("select [a] from t", "not understood"),
        ),
    ),
)
def test_a_read_is_refused_with_a_reason(engine, sql, words):
    assert words in str(refusal(Guard(engine).read, sql, {"name": "t"}))


@pytest.mark.parametrize(
    ("engine", "sql", "words"),
    cases(
        (
            ALL,
            ("update t set a = 1", "needs a condition"),
            ("delete from t -- where id = 1", "needs a condition"),
            ("delete from t where 1 = 1 or true", "needs a condition"),
            ("update t set a = (select b from u where id = 1)", "needs a condition"),
            ("delete from t where id = 1 or 1 = 1", "needs a condition"),
            ("delete from t where exists (select cast(abs(1) as integer))", "needs a condition"),
            ("with gone as (truncate u) insert into t values (1)", "write inside"),
            ("delete from t where (id = 1 or (true))", "needs a condition"),
            ("delete from t where t.id = t.id", "needs a condition"),
            ("drop table t", "not DROP"),
            ("replace into t values (1)", "upsert"),
            ("select 1", "query tool"),
            ("insert into t values (unheard_of())", "side effects"),
            ("with gone as (delete from u returning id) delete from t where id = 1", "write inside"),
            ("delete from t where id = 1; delete from t where id = 2", "one statement"),
        ),
        (
            LITE + DUCK,
            ("insert or replace into t values (1)", "ON CONFLICT"),
            ("update or fail t set a = 1 where b", "whole"),
        ),
        (PG, ("delete from t where current of c", "cursor")),
    ),
)
def test_a_write_is_refused_with_a_reason(engine, sql, words):
    assert words in str(refusal(Guard(engine).write, sql))


@pytest.mark.parametrize(
    ("engine", "sql"),
    cases(
        (
            ALL,
            ["insert into t (a, b) values (1, 'x'), (2, default)"],
            ["insert into t (a) select a from u where a in (select 1)"],
            ["insert into t (select a from u)"],
            ["update t set a = a + 1, b = (select max(b) from u) where id between 1 and 2"],
            ["delete from t where not exists (select 1 from u where u.id = t.id)"],
        ),
        (
            PG + LITE + DUCK,
            ["insert into t as x (a) select a from u where true on conflict (a) do update set b = excluded.b"],
            ["insert into t default values"],
            ["with a as (select 1 as id) update t set b = u.b from u, a where u.id = t.id returning t.id"],
            ["update t set (a, b) = (1, 2) where a is distinct from b"],
        ),
        (LITE, ["update or ignore t set a = 1 where b"], ["insert or ignore into t values (1)"]),
        (PG + DUCK, ["delete from t using u join v using (id) where u.id = t.id"]),
        (
            MY,
            ["insert ignore into t set a = 1"],
            ["insert into t () values ()"],
            ["update ignore t set a = 1 where b"],
            ["insert into t (a) select a from u on duplicate key update a = values(a), b = 2"],
            ["update t join u on u.id = t.id set t.a = u.a where u.b = 1"],
            ["delete t from t join u on u.id = t.id where u.b = 1"],
            ["delete from t where a = 1 order by id limit 1"],
        ),
    ),
)
def test_an_ordinary_write_is_sent_as_written(engine, sql):
    admitted = Guard(engine).write(sql + ";")
    assert admitted.pieces == (sql,)
    assert ("t",) in admitted.targets


@pytest.mark.parametrize("engine", ALL)
def test_placeholders_are_found_by_token_and_left_as_gaps(engine):
    admitted = Guard(engine).read(
        "select ':a' /* :b */ from t where a = :a and b in (:b, 1) -- :c", {"a": "'", "b": [1, 2]}
    )
    assert [piece.split() for piece in admitted.pieces] == [
        ["select", "':a'", "from", "t", "where", "a", "="],
        ["and", "b", "in", "("],
        [","],
        [",", "1)"],
    ]
    assert [admitted.values[name] for name in admitted.names] == ["'", 1, 2]
    assert "empty" in str(refusal(Guard(engine).read, "select 1 from t where a not in (:a)", {"a": []}))


def test_a_list_is_spread_only_where_it_is_an_item_of_in():
    sql = "select 1 from t where a in (select a from u where tags && :tags)"
    assert Guard("postgresql").read(sql, {"tags": [1, 2]}).values == {"tags": [1, 2]}


def test_a_word_of_another_engine_hides_no_table():
    assert [use.names for use in Guard("sqlite").outline("select * from t for, u for join v").tables] == [
        ("t",),
        ("u",),
        ("v",),
    ]


@pytest.mark.parametrize("engine", PG + DUCK)
def test_a_cast_or_a_slice_is_no_placeholder(engine):
    assert Guard(engine).read("select :a::text, b[low:high], b[1:n] from t", {"a": 1}).names == ("a",)


def test_sub_selects_may_nest_as_deep_as_brackets():
    sql = "select 1 " + "limit (select 1 " * 30 + ")" * 30
    assert Guard("postgresql").read(sql).pieces == (sql,)


def test_another_engines_own_syntax_is_parsed_where_sqlglot_knows_it():
    assert Guard("mssql").read("select top 5 * from t").pieces == ("select top 5 * from t",)


def test_a_write_comes_with_a_count_of_its_rows():
    counting = Guard("postgresql").write("update t as x set a = :a where x.b = 'y' returning a", {"a": 1}).counting
    assert (counting.pieces[0].strip(), counting.names) == ("SELECT count(*) FROM t as x WHERE x.b = 'y'", ())


@pytest.mark.parametrize(
    "sql",
    [
        "select '" + "a" * 200_000 + "'",
        "select 1" + ", 1" * 15_000,
        "select " + "(" * 33 + "1" + ")" * 33,
        "select " + "not " * 20_000 + "a",
        "select " + "case when " * 5000 + "a" + " then 1 end" * 5000,
        "select " + "array[" * 30 + "1" + "]" * 30,
        "select 1 from a" + " join a" * 40,
    ],
    ids=lambda sql: sql[:24],
)
def test_a_statement_past_a_limit_is_refused(sql):
    assert refusal(Guard("postgresql").read, sql).code == "too_large"
