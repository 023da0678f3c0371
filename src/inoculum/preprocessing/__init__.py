"""Reduction of raw records, and the fitted scaling and alignment that follow it."""
