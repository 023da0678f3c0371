"""Records, tables, options and errors; the only code that makes folds or masks."""
