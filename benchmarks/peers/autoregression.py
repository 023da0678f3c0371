"""The best time a trace in which spectrum and statsmodels fit order 40: TRACES.npy."""

import json
import sys
import timeit

import numpy as np
import spectrum
from statsmodels.regression.linear_model import yule_walker

FITS = {
    "spectrum aryule": lambda trace: spectrum.aryule(np.fft.ifft(trace), 40),
    "spectrum arburg": lambda trace: spectrum.arburg(np.fft.ifft(trace), 40),
    "spectrum arcovar": lambda trace: spectrum.arcovar(np.fft.ifft(trace), 40),
    "statsmodels yule_walker": lambda trace: yule_walker(
        trace, 40, method="mle", result_object=False
    ),
}
traces = np.load(sys.argv[1]).astype(float)[:10]


def best(fit):
    return min(timeit.timeit(lambda trace=trace: fit(trace), number=1) for trace in traces)


print(json.dumps({name: best(fit) for name, fit in FITS.items()}))
