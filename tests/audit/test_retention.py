import contextlib
import time

from spanway.audit import store as store_module
from spanway.audit.record import timestamp
from spanway.audit.verification import verify
from tests.audit.stores import SECRET, call
from tests.harness import until

DAY = 86_400


def aged(days):
    return call(f"{days} days", time=time.time() - days * DAY)


def prune(store):
    with contextlib.closing(store_module.Store(store.location, SECRET)) as pruner:
        list(pruner.prune(timestamp(time.time() - 30 * DAY)))


async def test_a_running_process_removes_old_records_of_every_chain(store, monkeypatch):
    monkeypatch.setattr(store_module, "_PRUNED_AT_ONCE", 2)
    await store.keep(*map(aged, (90, 80, 70, 60, 50)))
    await store.keep(aged(40), aged(20))
    async with contextlib.aclosing(store.audit(retention="30d")) as audit:
        audit.submit(aged(0))
        await until(lambda: store.tools() == ["20 days", "0 days"])
    report = verify(store.location, SECRET)
    assert (report.problems, report.links, report.expired) == ([], 2, 6)


async def test_a_chain_grows_on_after_another_process_pruned_it(store):
    async with contextlib.aclosing(store.audit()) as audit:
        await audit.begin_write(aged(40))
        prune(store)
        audit.submit(aged(0))
    assert store.tools() == ["0 days"]
    assert store.problems() == []


async def test_a_removal_next_to_what_expired_is_still_found(store):
    await store.keep(aged(40), aged(20), aged(10))
    prune(store)
    store.database.run("delete from calls where position = 2")
    assert store.problems() == ["Chain 1: record 2 is missing."]


async def test_backdating_a_record_does_not_get_it_removed(store):
    await store.keep(aged(40), aged(20), aged(10))
    store.database.run("update calls set time = '2001-01-01T00:00:00.000Z' where position = 2")
    prune(store)
    assert store.tools() == ["20 days", "10 days"]
    assert store.problems() == ["Chain 1: record 2 was edited."]
