import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanway import exactjson
from spanway.errors import CallError
from spanway.shaping.budget import Cut, fit, fit_text

TEXT = st.builds(str.__mul__, st.text(max_size=4), st.integers(0, 200))
VALUES = st.recursive(
    st.none() | st.integers() | st.just(10**400) | TEXT,
    lambda inner: st.lists(inner, max_size=12) | st.dictionaries(st.text(max_size=12) | TEXT, inner, max_size=12),
    max_leaves=40,
)


def size(value):
    return len(exactjson.encode(value))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(VALUES, st.integers(256, 2000))
def test_anything_fits_and_whatever_changed_is_told(value, budget):
    fitted, cuts = fit(value, budget)
    assert size(fitted) <= budget
    assert bool(cuts) == (fitted != value) == (size(value) > budget)


def test_a_list_loses_whole_items_and_its_envelope_stays():
    items = [{"id": n, "text": "é" * 20} for n in range(100)]
    fitted, cuts = fit({"items": items, "kind": "list"}, 1000)
    assert fitted == {"items": items[:16], "kind": "list"}
    assert cuts == [Cut(("items",), "items", 16, 100)]


def test_a_first_item_that_is_too_large_keeps_its_small_members():
    fitted, cuts = fit([{"body": "x" * 5000, "id": 7}, {"id": 8}], 256)
    assert [item["id"] for item in fitted] == [7]
    assert fitted[0]["body"].endswith("x…")
    assert [cut.path for cut in cuts] == [(), (0, "body")]


def test_large_members_share_the_room():
    fitted, _ = fit({"a": [1] * 900, "b": [2] * 9000}, 1000)
    assert abs(len(fitted["a"]) - len(fitted["b"])) <= 2


def test_an_object_of_very_many_members_loses_whole_members():
    members = {f"user{n}": {"about": "x" * 100} for n in range(1000)}
    fitted, cuts = fit(members, 1000)
    assert fitted == dict(list(members.items())[:8])
    assert cuts == [Cut((), "members", 8, 1000)]


def test_deep_nesting_is_cut():
    deep = "x" * 1000
    for _ in range(300):
        deep = [deep]
    assert size(fit(deep, 256)[0]) <= 256


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.lists(TEXT | st.lists(TEXT, max_size=3) | st.none(), min_size=5, max_size=5), min_size=1, max_size=4),
    st.integers(256, 2000),
)
def test_a_table_keeps_every_column_and_cell(rows, budget):
    columns = [f"a long name for column {n}" for n in range(5)]
    fitted, _ = fit({"columns": columns, "rows": rows}, budget)
    assert size(fitted) <= budget
    assert fitted["columns"] == columns
    assert {len(row) for row in fitted["rows"]} == {5}
    assert len(fitted["rows"]) == 1 or fitted["rows"] == rows[: len(fitted["rows"])]


def test_a_table_too_wide_for_one_row_is_refused():
    with pytest.raises(CallError, match="fewer columns"):
        fit({"columns": [f"column{n}" for n in range(100)], "rows": [[1] * 100]}, 256)


def test_text_is_cut_at_a_line_or_a_character():
    assert fit_text("one line\n" * 10, 40) == "one line\n" * 4
    assert fit_text("a\n" + "é" * 100, 41) == "a\n" + "é" * 19
    assert fit_text("one line\nend", 40) == "one line\nend"
