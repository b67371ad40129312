from spanway.audit import reading
from tests.audit.stores import call

HOUR = 3600


async def test_records_of_all_chains_come_in_order_of_time(store):
    await store.keep(call("first", time=1), call("third", time=3))
    await store.keep(call("second", time=2))
    assert store.tools() == ["first", "second", "third"]
    assert store.tools(last=2) == ["second", "third"]


async def test_filters_combine(store):
    await store.keep(
        call("a", time=0), call("b", time=HOUR, verdict="denied"), call("c", time=2 * HOUR, caller="bo", role=None)
    )
    assert store.tools(caller=["ada"]) == store.tools(role=["support"]) == ["a", "b"]
    assert store.tools(tool=["a", "b"], verdict=["ok"]) == ["a"]
    assert store.tools(since="1970-01-01T01:00:00.000Z", until="1970-01-01T02:00:00.000Z") == ["b"]
    assert store.tools(caller=["' or 1=1 --", "\0\udcff"]) == []


async def test_totals_count_a_write_once(store):
    audit = store.audit()
    await audit.begin_write(write := call(time=10, duration_ms=30))
    for record in (write, call(time=20, verdict="denied", duration_ms=10, bytes=5), call(time=HOUR, caller="bo")):
        audit.submit(record)
    await audit.aclose()
    first, second = reading.totals(store.location, reading.Filter(), "hour")
    assert {name: value for name, value in first.items() if value} == {
        "period": "1970-01-01T00:00Z",
        "calls": 2,
        "ok": 1,
        "denied": 1,
        "callers": 1,
        "mean_ms": 20,
        "max_ms": 30,
        "bytes": 5,
    }
    assert (second["period"], second["calls"]) == ("1970-01-01T01:00Z", 1)
    (day,) = reading.totals(store.location, reading.Filter(), "day")
    assert (day["period"], day["calls"], day["callers"]) == ("1970-01-01", 3, 2)


def test_reading_makes_no_store(tmp_path):
    assert list(reading.records(reading.Location(tmp_path / "audit.db"), reading.Filter())) == []
    assert list(tmp_path.iterdir()) == []
