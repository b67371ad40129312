"""The figures as an SVG: a panel of bars for each measure, each on a linear scale of its own from zero."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from benchmarks.compare.contestants import SPANWAY
from benchmarks.compare.figures import Measure
from benchmarks.compare.table import number

_COLUMNS, _MARGIN = 2, 16
_PANEL, _NAMES, _LONGEST_BAR = 450, 160, 190
_HEADING, _LINE, _GAP = 28, 22, 18
_OURS, _THEIRS, _INK, _FAINT = "#0b6bcb", "#a8b0b9", "#1f2328", "#656d76"


def svg(rows: Iterable[Sequence[Measure]]) -> str:
    parts: list[str] = []
    top = _MARGIN
    for line in _lines(rows):
        for column, measure in enumerate(line):
            parts += [f'<g transform="translate({_MARGIN + column * _PANEL} {top})">', *_panel(measure), "</g>"]
        top += _HEADING + _LINE * max(len(measure.figures) for measure in line) + _GAP
    width = 2 * _MARGIN + _COLUMNS * _PANEL
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" viewBox="0 0 {width} {top}"'
        f' font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{_INK}" role="img">'
    )
    backdrop = '<title>Spanway beside its peers</title><rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([opening, backdrop, *parts, "</svg>\n"])


def _lines(rows: Iterable[Sequence[Measure]]) -> list[list[Measure]]:
    """The measures of one row stay side by side."""
    lines: list[list[Measure]] = []
    for row in rows:
        panels = [measure for measure in row if measure.charted and measure.figures]
        if lines and len(lines[-1]) + len(panels) <= _COLUMNS:
            lines[-1] += panels
        elif panels:
            lines.append(panels)
    return lines


def _panel(measure: Measure) -> Iterator[str]:
    better = "more" if measure.more_is_better else "less"
    yield (
        f'<text y="14"><tspan font-weight="bold" font-size="13">{escape(measure.title)}</tspan>'
        f'<tspan dx="8" fill="{_FAINT}" font-size="11">{better} is better</tspan></text>'
    )
    largest = max(measure.figures.values())
    for place, (name, value) in enumerate(measure.figures.items()):
        y, length = _HEADING + place * _LINE, max(value / largest * _LONGEST_BAR, 1)
        colour = _OURS if name.startswith(SPANWAY) else _THEIRS
        yield f'<text x="{_NAMES - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>'
        yield f'<rect x="{_NAMES}" y="{y}" width="{length:.1f}" height="16" fill="{colour}"/>'
        yield f'<text x="{_NAMES + length + 6:.1f}" y="{y + 12}">{number(value)} {escape(measure.unit)}</text>'
