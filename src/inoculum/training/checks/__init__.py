"""The checks of a study, each of which may give a finding."""
