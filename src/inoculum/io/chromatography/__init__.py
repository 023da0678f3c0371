"""Chromatograms, a module for each format. Times are given in minutes."""
