"""Pages that draw results and compute none."""
