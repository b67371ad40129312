import pytest

from tests.deployment.team import running_api
from tests.servers.databases import running_engine


@pytest.fixture(scope="module")
def api():
    with running_api() as server:
        yield server


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("deployment")


@pytest.fixture(scope="module")
def postgres():
    with running_engine("postgresql") as engine:
        yield engine
