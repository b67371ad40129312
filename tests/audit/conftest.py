import pytest

from tests.audit.stores import Store
from tests.servers.databases import running_engine


@pytest.fixture(scope="module")
def postgres():
    with running_engine("postgresql") as engine:
        yield engine


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request):
    if request.param == "postgresql":
        yield Store(request.getfixturevalue("postgres").create())
    else:
        with running_engine("sqlite") as engine:
            yield Store(engine.create())
