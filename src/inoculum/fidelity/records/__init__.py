"""Judging synthetic traces and spectra."""
