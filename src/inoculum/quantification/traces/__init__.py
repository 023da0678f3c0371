"""The peaks of chromatograms, found once for a study and measured in each run."""
