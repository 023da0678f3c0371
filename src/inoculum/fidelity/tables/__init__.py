"""Judging a synthetic table."""
