"""One suite for every engine: a test that takes `engine` runs on all five, or those of its `engines` mark."""

import contextlib

import pytest

from tests.harness import bridge
from tests.servers.databases import ENGINES, running_engine


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    if "engine" in metafunc.fixturenames and not any("engine" in mark.args[0] for mark in marks):
        mark = metafunc.definition.get_closest_marker("engines")
        metafunc.parametrize("engine", mark.args if mark else ENGINES, indirect=True)


@pytest.fixture(scope="session")
def engines():
    """Gives an engine by name, and starts it when it is first asked for."""
    started = {}
    with contextlib.ExitStack() as stack:

        def engine(name):
            if name not in started:
                started[name] = stack.enter_context(running_engine(name))
            return started[name]

        yield engine


@pytest.fixture
def engine(request, engines):
    with engines(request.param).tidying() as engine:
        yield engine


@pytest.fixture
def serving():
    """A bridge with a database as its source `db`. Keyword arguments are that source's settings."""

    def serve(database, **settings):
        return bridge({"mode": "direct", "sources": {"db": {"database": database.url, **settings}}})

    return serve
