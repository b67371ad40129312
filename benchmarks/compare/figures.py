"""What a row of the comparison yields."""

import contextlib
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchmarks.rig.process import BenchmarkError


@dataclass(frozen=True)
class Target:
    """A bound on the figure of `subject` divided by that of `rival`."""

    subject: str
    rival: str
    bound: float


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    targets: tuple[Target, ...] = ()
    more_is_better: bool = False
    charted: bool = True
    samples: dict[str, list[float]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, sample: float) -> None:
        self.samples.setdefault(name, []).append(sample)

    @property
    def figures(self) -> dict[str, float]:
        """Medians. One wrong reply, and a contestant has none."""
        return {name: statistics.median(samples) for name, samples in self.samples.items() if name not in self.failures}

    def ratio(self, target: Target) -> float | None:
        figures = self.figures
        return figures[target.subject] / figures[target.rival] if {target.subject, target.rival} <= {*figures} else None

    def meets(self, target: Target) -> bool:
        ratio = self.ratio(target)
        return ratio is not None and (ratio >= target.bound if self.more_is_better else ratio <= target.bound)


@contextlib.contextmanager
def attempt(name: str, *measures: Measure) -> Iterator[None]:
    """A contestant that fails is reported, and the others go on."""
    try:
        yield
    except BenchmarkError as error:
        print(f"{name}: {error}", file=sys.stderr)
        for measure in measures:
            measure.failures[name] = str(error)
