"""Compact descriptions of records."""
