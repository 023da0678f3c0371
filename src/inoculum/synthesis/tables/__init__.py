"""Synthetic rows and batches for tables."""
