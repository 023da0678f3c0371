"""A model of what is normal, learned from good batches alone."""
