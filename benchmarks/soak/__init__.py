"""Mixed calls over HTTP while things go wrong. `python -m benchmarks.soak` runs it, and it stops by itself."""
