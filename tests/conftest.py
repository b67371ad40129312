import signal

import pytest
from hypothesis import settings

from spanway import redaction
from tests.servers.notes import notes_api

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """Keeps the default audit file and the kept secret out of the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("STATE", "CACHE", "DATA", "CONFIG"):
            patch.setenv(f"XDG_{kind}_HOME", str(tmp_path_factory.mktemp(kind.lower())))
        yield


@pytest.fixture(autouse=True)
def forgotten_secrets(monkeypatch):
    """One test's password must not be struck from another test's results."""
    monkeypatch.setattr(redaction, "_lasting", {})
    monkeypatch.setattr(redaction, "_passing", {})
    monkeypatch.setattr(redaction, "_longest_first", ())


@pytest.fixture
def notes(tmp_path):
    with notes_api(tmp_path) as api:
        yield api
