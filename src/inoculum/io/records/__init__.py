"""Files of traces and spectra, and the sheets that describe them."""
