import asyncio
import json
import time

import pytest

from tests.audit.stores import SECRET, Store, call
from tests.harness import cli
from tests.servers.databases import Sqlite

HOSTILE = "=cmd|\x1b[2J\x9b\u202e\n"


def configured(folder, audit):
    config = {"sources": {"shop": {"database": "absent.db"}}, "audit": audit, "secret": SECRET.decode()}
    (folder / "spanway.json").write_text(json.dumps(config))
    return "--config", folder / "spanway.json"


def filled(folder):
    store = Store(Sqlite("sqlite", folder).create())
    records = (
        call("old", time=0, statement="select 1", arguments={"id": 1}),
        call(HOSTILE, time=time.time() - 7200, caller="bo", verdict="denied", statement=HOSTILE),
        call("new"),
    )
    asyncio.run(store.keep(*records))
    return store, configured(folder, {"url": store.database.url})


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("audit"))[1]


def lines(*arguments):
    done = cli("audit", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    assert done.stdout.replace("\n", "").isprintable()
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("flags", "tools"),
    [
        ([], ["old", HOSTILE, "new"]),
        (["--caller", "ada", "--last", "1"], ["new"]),
        (["--since", "1d", "--until", "1h", "--verdict", "denied", "--verdict", "ok"], [HOSTILE]),
        (["--until", "1970-01-01T01:00:01+01:00"], ["old"]),
    ],
)
def test_json_lines_are_filtered(config, flags, tools):
    assert [record["tool"] for record in lines(*config, *flags)] == tools


def test_the_table_is_safe_for_terminals_and_spreadsheets(config):
    header, *rows = (line.split("\t") for line in cli("audit", *config).stdout.splitlines())
    assert dict(zip(header, rows[0], strict=True))["detail"] == "select 1"
    assert len(rows) == 3
    assert all(cell.isprintable() and not cell.startswith("=") for cell in rows[1])


def test_stats_take_flags_on_either_side(config):
    (total,) = lines(*config, "--tool", "old", "stats", "--by", "hour")
    assert (total["period"], total["calls"]) == ("1970-01-01T00:00Z", 1)
    assert cli("audit", "stats", *config).stdout.startswith("period\tcalls\tok\tdenied\tcallers")


def test_verify_fails_once_a_record_is_edited(tmp_path):
    store, config = filled(tmp_path)
    intact = cli("audit", *config, "verify")
    assert intact.returncode == 0 and "records: 3" in intact.stdout
    store.database.run("update calls set verdict = 'ok' where verdict = 'denied'")
    edited = cli("audit", "verify", *config)
    assert (edited.returncode, edited.stdout) == (1, "Chain 1: record 2 was edited.\n")


@pytest.mark.parametrize(
    ("flags", "said"), [(["--verdict", "deny"], 'Did you mean "denied"?'), (["--since", "15m"], "Write 30min")]
)
def test_a_bad_filter_is_explained(config, flags, said):
    done = cli("audit", *config, *flags)
    assert done.returncode == 2 and said in done.stderr


def test_a_file_that_is_no_store_is_explained(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    done = cli("audit", *configured(tmp_path, {"url": "sqlite:///notes.txt"}))
    assert done.returncode == 1 and "file is not a database" in done.stderr


def test_a_config_without_an_audit_is_explained(tmp_path):
    done = cli("audit", *configured(tmp_path, False))
    assert done.returncode == 2 and "The audit is off" in done.stderr


def test_nothing_on_record_is_no_error(tmp_path):
    done = cli("audit", env={"XDG_STATE_HOME": str(tmp_path)})
    assert (done.returncode, done.stdout) == (0, "") and "No such records" in done.stderr
