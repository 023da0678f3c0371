"""Files of taxon counts."""
