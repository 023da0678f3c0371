"""How like a real table a synthetic one is, beside how like itself real data is."""
