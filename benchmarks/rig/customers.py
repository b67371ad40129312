"""A table of customers in a PostgreSQL of its own."""

import contextlib
from collections.abc import Iterator
from hashlib import md5

from benchmarks.rig.process import BenchmarkError
from tests.servers.databases import Database, running_engine
from tests.servers.locations import how_to_get, locate

ROWS = 200_000
LOOKUP = "select id, name, email, balance from customer where id = "
COLUMNS = "(id integer primary key, name text not null, email text, balance numeric(10, 2))"


def name_of(id: int) -> str:
    """Something that only the database can have supplied."""
    return md5(str(id).encode()).hexdigest()


@contextlib.contextmanager
def database() -> Iterator[Database]:
    if not locate("postgres"):
        raise BenchmarkError(f"PostgreSQL is missing: {how_to_get('postgres')}")
    with running_engine("postgresql") as engine:
        yield engine.create(
            f"create table customer {COLUMNS}",
            "insert into customer select n, md5(n::text), 'customer' || n || '@example.com', n / 100.0"
            f" from generate_series(0, {ROWS - 1}) n",
            "vacuum analyze",
        )
