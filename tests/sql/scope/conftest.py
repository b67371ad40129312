import pytest

from spanway_adapters.sql.dialects.duckdb.connection import LOCKED_DOWN


@pytest.fixture
def one_thread(monkeypatch):
    """Left alone, DuckDB orders groups and ties by the race of its threads."""
    monkeypatch.setitem(LOCKED_DOWN, "threads", 1)


@pytest.fixture
def on_disk(engine, monkeypatch):
    """With temporary tables in memory, MySQL and MariaDB break ties by their addresses."""
    if engine.name in ("mysql", "mariadb"):
        monkeypatch.setattr(engine, "url", lambda name, url=engine.url: f"{url(name)}?init_command=set+big_tables=1")
