"""The figures as Markdown."""

from collections.abc import Iterable

from benchmarks.compare.figures import Measure, Target


def number(value: float) -> str:
    """Three digits are more than a benchmark can vouch for."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{value:#.3g}" if rounded >= 1 else f"{value:#.2g}"


def markdown(measures: Iterable[Measure]) -> str:
    lines = ["| work | server | median | range | target |", "| --- | --- | ---: | ---: | --- |"]
    for measure in measures:
        for place, name in enumerate(measure.samples | measure.failures):
            verdicts = "; ".join(_verdict(measure, target) for target in measure.targets if target.subject == name)
            lines.append(f"| {'' if place else measure.title} | {name} | {_cells(measure, name)} | {verdicts} |")
    return "\n".join(lines) + "\n"


def _cells(measure: Measure, name: str) -> str:
    if name in measure.failures:
        return "no figure | " + measure.failures[name].replace("|", "\\|")
    samples = measure.samples[name]
    spread = f"{number(min(samples))} to {number(max(samples))}" if len(samples) > 1 else "one run"
    return f"{number(measure.figures[name])} {measure.unit} | {spread}"


def _verdict(measure: Measure, target: Target) -> str:
    wanted = f"{'at least' if measure.more_is_better else 'at most'} {target.bound:g}"
    if (ratio := measure.ratio(target)) is None:
        return f"not compared with {target.rival}"
    return f"**{number(ratio)}** of {target.rival} ({wanted}): {'met' if measure.meets(target) else '**missed**'}"
