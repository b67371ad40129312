"""From nothing to a running assistant: what `init`, `check` and `install` do."""
