"""Where a running batch is heading, learned from past batches."""
