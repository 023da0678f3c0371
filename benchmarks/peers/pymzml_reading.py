"""The best time in which pymzml sums the spectra of a file."""

import json
import sys
import timeit

import pymzml


def total_ions():
    with pymzml.run.Reader(sys.argv[1]) as spectra:
        return [(spectrum.scan_time_in_minutes(), spectrum.i.sum()) for spectrum in spectra]


print(json.dumps({"seconds": min(timeit.repeat(total_ions, number=1, repeat=5))}))
