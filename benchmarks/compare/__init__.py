"""Spanway beside its peers. `benchmarks/run` starts it, and docs/performance.md has the method."""
