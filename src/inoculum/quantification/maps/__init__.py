"""The peaks of GC-IMS maps and of mass spectra over time."""
