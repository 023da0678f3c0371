"""Named pipelines, and the confidence of their predictions."""
