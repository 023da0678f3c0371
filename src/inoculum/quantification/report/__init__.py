"""The report of `peaks`."""
