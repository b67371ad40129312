"""What is copied, pruned or added for a governed table must not change an honest answer."""

SETUP = [
    "create table a (id integer primary key, name varchar(9), n smallint)",
    "create table b (id integer primary key, a_id bigint, memo varchar(9))",
    "create table z (n integer)",
    "insert into a values (1, 'Ada', 24), (2, 'Bo', 1), (3, null, null)",
    "insert into b values (1, 1, 'x'), (2, 1, 'Bo'), (3, 2, null), (4, 9, 'x'), (24, null, 'Ada')",
    "insert into z values (1)",
]
EVERYWHERE = [
    "select upper(a.name), b.id from a left join b on b.a_id = a.id where a.name = 'Ada' order by 2",
    "select upper(a.name), b.id from a right join b on b.a_id = a.id where b.memo = 'x' order by 2",
    "select abs(b.id) from a, b, a c where a.id = b.a_id and c.name = b.memo and c.n = 1",
    "select count(abs(a.id)) from a left join b on b.a_id = a.id and b.memo = 'x' where b.id is null",
]
_OUT_OF_SIGHT = "select (select count(*) from a, b join b c on n = c.a_id where a.n = 24) from z"
_YEARS = (
    ["create table c (y year)", "insert into c values (2024)"],
    ["select upper(a.name) from a join c on c.y = a.n where c.y = 24"],
)
OWN = {
    "duckdb": (
        ["alter table a add nick text collate nocase default 'Al'"],
        [
            "from a select * order by 1",
            "from a select distinct on (1) * order by 1",
            "from a select distinct on (id) * qualify row_number() over (order by id) = 1",
            "select q from a as 'q' order by 1",
            "select * ilike 'N%' from a order by all",
            "select #2, a from a order by 1",
            "select count(*) from a where nick = 'AL' or id < 0",
            "select count(*) from b pivot (count(*) for memo in ('x'))",
            "select min(columns('^n')) from a",
        ],
    ),
    "sqlite": (
        ["create table c (id integer primary key, name text collate nocase)", "insert into c values (1, 'ada')"],
        [
            "select upper(a.name) from c join a on c.name = a.name where c.id = 1",
            "select upper(a.name) from (select * from c) c join a using (name) where name = 'ada'",
        ],
    ),
    "postgresql": (
        [],
        [
            _OUT_OF_SIGHT,
            "select y from (a join b on a.n = 24 and b.memo = 'x') j (x, y)",
            "select to_json(j) from (a join z on a.id = 1) j",
            "select id, name, count(*) from a group by id, rollup(name) order by 1, 2",
            "select abs(a.id) from a join b on a.id = b.a_id where b.a_id < '3000000000' order by 1",
        ],
    ),
    "mysql": (_YEARS[0], [*_YEARS[1], _OUT_OF_SIGHT, "select upper(name), count(*) from a group by id order by 1"]),
    "mariadb": (
        [
            *_YEARS[0],
            "create table h (id integer, a_id integer) with system versioning",
            "insert into h values (1, 1)",
            "update h set a_id = 2",
        ],
        [
            *_YEARS[1],
            "select upper(a.name) from a join h for system_time all on h.a_id = a.id where h.id = 1 order by 1",
            "select count(*), a_id from b group by a_id",
        ],
    ),
}


async def test_a_rule_that_hides_nothing_changes_no_answer(engine, serving):
    more, statements = OWN[engine.name]
    database = engine.create(*SETUP, *more)
    async with serving(database) as plain, serving(database, row_rules={"a": "id > 0", "b": "id > 0"}) as ruled:
        for sql in EVERYWHERE + statements:
            wanted, found = [(await client.data("db_query", sql=sql))["rows"] for client in (plain, ruled)]
            assert found == wanted, sql
