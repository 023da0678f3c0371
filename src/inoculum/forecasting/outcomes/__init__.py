"""`forecast --target`: how running batches will turn out, from their early samples."""
