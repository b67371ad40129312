"""Two servers with one config, on a real Redis and a real PostgreSQL."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.deployment.team import SECRET, approval, configure, key_entry, key_of, outcome, post, records
from tests.harness import cli, listen, until
from tests.servers import databases
from tests.servers import redis as redis_server

ADMIN = key_of("admin")


@pytest.fixture(scope="module")
def redis():
    with redis_server.running_redis() as server:
        yield server


@pytest.fixture(scope="module")
def config(folder, api, postgres, redis):
    logins = {"credential": {"bearer": "reading-s3cret"}, "write_credential": {"bearer": "writing-s3cret"}}
    everything = {"sources": {"notes": {}}}
    return configure(
        folder,
        sources={"notes": api.source(folder, writes="confirm", **logins)},
        roles={"admin": everything, "hasty": {"rate": "5/hour", **everything}},
        auth={"keys": [key_entry("admin", "admin"), key_entry("hasty", "hasty"), key_entry("rash", "hasty")]},
        audit={"url": postgres.create().url},
        state=redis.url,
    )


@pytest.fixture(scope="module")
def replicas(config):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(listen(*config, "--log-level", "debug", "--log-wire")) for _ in range(2)]


@contextlib.contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


def read(replica, key=ADMIN, note="1"):
    return outcome(post(replica.url, key, "notes_getNote", {"id": note}))


def delete(replica, note, **answer):
    return post(replica.url, ADMIN, "notes_deleteNote", {"id": note}, **answer)


def test_a_rate_is_shared(replicas):
    assert [read(replica, key_of("hasty")) for replica in replicas * 4] == ["ok"] * 5 + ["rate_limited"] * 3


def test_an_approval_from_one_works_on_the_other(replicas, api):
    one, two = replicas
    assert outcome(delete(two, "handed-over", **approval(delete(one, "handed-over")))) == "ok"
    assert (api.seen[-1].path, api.seen[-1].bearer) == ("/notes/handed-over", "writing-s3cret")


def test_an_approval_sent_to_both_at_once_works_once(replicas, api):
    answer = approval(delete(replicas[0], "raced"))
    with ThreadPoolExecutor(10) as pool:
        outcomes = list(pool.map(lambda replica: outcome(delete(replica, "raced", **answer)), replicas * 5))
    assert sorted(outcomes) == ["denied"] * 9 + ["ok"]
    assert api.deleted().count("/notes/raced") == 1


def test_without_redis_approvals_wait_and_reads_go_on(replicas, redis, api):
    one, two = replicas
    answer = approval(delete(one, "postponed"))
    with stopped(redis):
        assert outcome(delete(two, "postponed", **answer)) == "unavailable"
        assert [read(one, key_of("rash")) for _ in range(6)] == ["ok"] * 5 + ["rate_limited"]
        assert httpx.get(f"{one.url}/readyz").status_code == 200
        assert "/notes/postponed" not in api.deleted()
    assert outcome(delete(two, "postponed", **answer)) == "ok"


async def test_without_the_audit_store_writes_are_refused_and_reads_are_recorded_later(replicas, postgres, api, config):
    def verdicts():
        return [record["verdict"] for record in records(config) if record["arguments"] == {"id": "unrecorded"}]

    one, _ = replicas
    answer = approval(delete(one, "unrecorded"))
    with stopped(postgres):
        assert read(one, note="unrecorded") == "ok"
        assert outcome(delete(one, "unrecorded", **answer)) == "unavailable"
    await until(lambda: verdicts() == ["asked", "ok", "failed"], 60)
    assert "/notes/unrecorded" not in api.deleted()


async def test_both_keep_one_audit_that_verifies_and_holds_no_secret(replicas, config):
    def echoes():
        return [record for record in records(config) if record["arguments"] == {"id": "echo"}]

    read(replicas[0], note=ADMIN)
    assert [read(replica, note="echo") for replica in replicas * 10] == ["upstream_error"] * 20
    await until(lambda: len(echoes()) == 20, 60)
    assert len({record["chain"] for record in echoes()}) == 2
    assert cli("audit", "verify", *config).returncode == 0

    everything = str(records(config)) + "".join(replica.log() for replica in replicas)
    secrets = (SECRET, ADMIN, "reading-s3cret", "writing-s3cret", databases.PASSWORD, redis_server.PASSWORD)
    assert not [secret for secret in secrets if secret in everything]
