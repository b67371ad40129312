from xml.etree import ElementTree

import pytest

from benchmarks.compare import chart, table
from benchmarks.compare.figures import Measure, Target, attempt
from benchmarks.rig.process import BenchmarkError

HALF = Target("Spanway", "peer", 0.5)


def measured(*, more_is_better=False, **samples):
    return Measure("Work <a> & b", "ms", (HALF,), more_is_better, samples=samples)


def test_a_target_is_judged_on_medians_and_in_the_measures_direction():
    assert measured(Spanway=[1, 2, 90], peer=[4, 4, 4]).meets(HALF)
    assert not measured(Spanway=[3], peer=[4]).meets(HALF)
    assert measured(Spanway=[3], peer=[4], more_is_better=True).meets(HALF)
    assert "**0.75** of peer (at most 0.5): **missed**" in table.markdown([measured(Spanway=[3], peer=[4])])


def test_one_wrong_reply_takes_a_contestant_out_and_the_table_says_why():
    measure = measured(Spanway=[1], peer=[4])
    with attempt("peer", measure):
        raise BenchmarkError("it answered a | b")
    assert measure.figures == {"Spanway": 1}
    assert not measure.meets(HALF)
    text = table.markdown([measure])
    assert "| peer | no figure | it answered a \\| b |" in text
    assert "not compared with peer" in text


def test_bars_are_in_proportion_and_text_stays_text():
    picture = ElementTree.fromstring(chart.svg([[measured(Spanway=[1], peer=[4])]]))
    ours, theirs = (float(bar.get("width")) for bar in picture.findall("{*}g/{*}rect"))
    assert theirs == 4 * ours
    assert "Work <a> & b" in "".join(picture.itertext())


@pytest.mark.parametrize(
    ("value", "text"), [(12345, "12,300"), (99.96, "100"), (45.0, "45.0"), (1.234, "1.23"), (0.0456, "0.046")]
)
def test_a_figure_shows_no_more_digits_than_it_has(value, text):
    assert table.number(value) == text
