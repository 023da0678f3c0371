"""Pure scores: numbers in, numbers out."""
