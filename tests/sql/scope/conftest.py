import pytest

from spanway_adapters.sql.dialects.duckdb.connection import LOCKED_DOWN


@pytest.fixture
def one_thread(monkeypatch):
    """Left alone, DuckDB orders groups and ties by the race of its threads."""
    monkeypatch.setitem(LOCKED_DOWN, "threads", 1)
