from datetime import datetime

import pytest

from spanway.errors import ConfigError
from spanway.probe.history import History, Period, ToolChange
from spanway.probe.sample import Sample
from spanway.protocol.client import Endpoint

TARGET = Endpoint("https://example.com/mcp?key=hunter2")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "history.jsonl"


def up(time, list_ms=1, **tools):
    return Sample(time=datetime.fromisoformat(f"2026-03-{time}Z"), list_ms=list_ms, fingerprints=tools)


def down(time):
    return Sample(time=datetime.fromisoformat(f"2026-03-{time}Z"), error="Down.")


def test_availability_is_summed_by_hour_and_day_across_runs(file):
    for sample in (up("01T22:05", 10), down("01T22:35"), up("01T23:05", 30), down("02T00:05")):
        History(TARGET, file).add(sample)
    history = History(TARGET, file)
    assert history.periods("hour") == [
        Period("2026-03-01 22:00", 2, 1, 10),
        Period("2026-03-01 23:00", 1, 1, 30),
        Period("2026-03-02 00:00", 1, 0, None),
    ]
    assert history.periods("day") == [Period("2026-03-01", 3, 2, 20), Period("2026-03-02", 1, 0, None)]
    assert "hunter2" not in file.read_text()


def test_a_change_of_tools_is_dated_and_an_outage_is_not_one(file):
    history = History(TARGET, file)
    for sample in (up("01T10:00", a="1", b="1"), down("01T11:00"), up("01T12:00", a="1", b="1")):
        assert history.add(sample) is None
    change = history.add(up("01T13:00", b="2", c="1"))
    assert change == ToolChange("2026-03-01T13:00:00+00:00", added=["c"], removed=["a"], changed=["b"])
    assert History(TARGET, file).changes == [change]


def test_targets_that_share_a_file_are_kept_apart(file):
    History(TARGET, file).add(up("01T10:00"))
    assert History(Endpoint("https://example.org/mcp"), file).periods("day") == []


@pytest.mark.parametrize("kept", [3, 40])
def test_a_line_that_was_cut_off_costs_only_itself(file, kept):
    History(TARGET, file).add(up("01T10:00"))
    file.write_text(file.read_text() + file.read_text()[:kept])
    History(TARGET, file).add(up("01T10:01"))
    assert History(TARGET, file).periods("day")[0].probes == 2


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{"version": 2}\n', "format 2 is not known"),
        ("version: 1\n", "not a probe's"),
        ('{"version": 1}', "not a probe's"),
    ],
)
def test_another_kind_of_file_is_left_alone(file, text, says):
    file.write_text(text)
    with pytest.raises(ConfigError, match=says):
        History(TARGET, file)
    assert file.read_text() == text
