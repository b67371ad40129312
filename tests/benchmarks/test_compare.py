"""The comparison still runs and still notices a wrong reply. Its figures are not judged here."""

import gzip
import json
import sys
from contextlib import ExitStack

import pytest

from benchmarks.compare import calls, installing, load, startup
from benchmarks.compare.stage import Stage, expect_customer, expect_item
from benchmarks.rig import api
from benchmarks.rig.process import BenchmarkError
from tests.servers.programs import program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "WARM_UP", 2)
    monkeypatch.setattr(calls, "CALLS", 5)
    monkeypatch.setattr(load, "WARM_UP_SECONDS", 0)
    monkeypatch.setattr(load, "SECONDS", 0.2)
    (tmp_path / "github.json.gz").write_bytes(gzip.compress(json.dumps(api.document("/", 50)).encode()))
    with ExitStack() as stack:
        yield Stage(stack, tmp_path, rounds=1, documents=tmp_path, peers=False)


@pytest.mark.parametrize("row", [calls.api_call, calls.ready_sql, load.sessions, startup.github])
def test_a_row_gives_a_figure_for_spanway(stage, row):
    if row is calls.ready_sql:
        program("postgres")
    for measure in row(stage):
        assert measure.failures == {}
        assert min(measure.figures.values()) > 0


def test_a_reply_for_another_key_is_wrong():
    with pytest.raises(BenchmarkError, match="for item 2"):
        expect_item(json.dumps(api.item(1)), 2)
    with pytest.raises(BenchmarkError, match="for customer 2"):
        expect_customer('{"rows": []}', 2)


def test_a_peer_that_cannot_be_installed_is_reported_and_tried_again_next_time(tmp_path, monkeypatch):
    monkeypatch.setattr(installing, "PEERS", tmp_path)
    monkeypatch.setitem(installing.PACKAGES, "FastMCP", "./no-such-package")
    for _ in range(2):
        with pytest.raises(BenchmarkError, match="could not be had from its registry"):
            installing.from_pypi("FastMCP")


def test_a_folder_without_the_document_is_named(tmp_path):
    with pytest.raises(BenchmarkError, match=r"neither stripe\.json nor"):
        installing.document("stripe", tmp_path)
