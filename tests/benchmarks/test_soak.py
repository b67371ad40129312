"""The soak's checks notice what they are there for."""

from benchmarks.soak import findings, mix
from benchmarks.soak.setting import Vitals
from benchmarks.soak.traffic import Call

KINDS = {kind.name: kind for kind in mix.KINDS}
READ, LOOKUP, WRITE = KINDS["API read"], KINDS["SQL lookup"], KINDS["table write"]


def record(kind, number, verdict="ok"):
    return {"tool": kind.tool, "arguments": kind.arguments(number), "verdict": verdict}


def reply(text, *, failed=False):
    return {"result": {"content": [{"text": text}], "isError": failed}}


def test_an_outage_excuses_only_calls_to_the_database():
    down = reply('{"error": {"code": "unavailable"}}', failed=True)
    assert LOOKUP.outcome(down, 1, database_down=True) == "unavailable"
    assert LOOKUP.outcome(down, 1, database_down=False).startswith("wrong")
    assert READ.outcome(down, 1, database_down=True).startswith("wrong")


def test_success_with_other_data_is_wrong_and_so_is_success_where_a_refusal_is_due():
    assert READ.outcome(reply('{"id": 2}'), 1, database_down=False).startswith("wrong")
    assert KINDS["SQL refused"].outcome(reply('{"affected": 1}'), 1, database_down=False).startswith("wrong")


def test_an_answered_call_needs_one_record_and_a_cancelled_one_at_most_one():
    calls = [Call(READ, 1, "ok"), Call(READ, 2, "cancelled")]
    assert list(findings.audit_mismatches(calls, [record(READ, 1)])) == []
    [missing] = findings.audit_mismatches(calls, [record(READ, 2)])
    [repeated] = findings.audit_mismatches(calls, [record(READ, 1), record(READ, 2), record(READ, 2)])
    assert "have no record" in missing
    assert "are repeated" in repeated


def test_the_table_must_agree_with_the_audit():
    calls = [Call(WRITE, 1, "cancelled")]
    assert list(findings.write_mismatches(calls, [record(WRITE, 1, "unknown")], {1})) == []
    assert list(findings.write_mismatches(calls, [record(WRITE, 1, "cancelled")], {1}))
    assert list(findings.write_mismatches(calls, [record(WRITE, 1, "ok")], set()))


def test_steady_growth_is_found_and_warming_up_is_not():
    warming = [Vitals(min(100 + 10 * step, 190), 8, 60, 10) for step in range(30)]
    leaking = [Vitals(100, 8, 60 + 10 * step, 10) for step in range(30)]
    assert list(findings.growth(warming)) == []
    [found] = findings.growth(leaking)
    assert found.startswith("descriptors")
