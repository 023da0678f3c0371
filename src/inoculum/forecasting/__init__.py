"""Forecasts of a running batch."""
