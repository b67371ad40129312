import pytest

from spanway_adapters.sql.guard import Guard, routines_query


@pytest.fixture
def guard_of():
    """The guard that a database would get."""

    def make(database, declared=()):
        query = routines_query(database.engine.name)
        return Guard(database.engine.name, database.rows(query) if query else (), declared)

    return make
