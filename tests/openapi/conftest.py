import pytest

from spanway_adapters.openapi.http import retrying
from tests.openapi.backend import UNUSED_URL, Backend, discover, document, saved, serving


@pytest.fixture(autouse=True)
def direct_and_quick(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(retrying, "_FIRST_PAUSE", 0.01)


@pytest.fixture
def api():
    with Backend() as backend:
        yield backend


@pytest.fixture
def elsewhere():
    with Backend() as backend:
        yield backend


@pytest.fixture
def serve(tmp_path, api):
    """A bridge to `api`, for a whole document or for its routes."""

    def start(content, **settings):
        location = saved(tmp_path, content if "paths" in content else document(content))
        return serving(location, **{"base_url": api.url, **settings})

    return start


@pytest.fixture
def tool(tmp_path):
    """The operation of a document that has one."""

    async def first(node, route="POST /things", **keys):
        location = saved(tmp_path, document({route: node}, **keys))
        [found] = (await discover(location, base_url=UNUSED_URL)).operations
        return found

    return first
