"""Time gc-ims-tools: `compress FILE.mea...`, or `align RECORDS.npy`."""

import json
import sys
import time

import ims
import numpy as np


def compress(paths):
    seconds = []
    for path in paths:
        start = time.perf_counter()
        ims.Spectrum.read_mea(path).wavecompr(direction="both")
        seconds.append(time.perf_counter() - start)
    return seconds


def align(paths):
    stack = np.load(paths[0]).astype(float)
    axes = [np.arange(size, dtype=float) for size in stack.shape[1:]]
    names = [str(number) for number in range(len(stack))]

    def study(values):
        spectra = [ims.Spectrum("", each.copy(), *axes, None, None) for each in values]
        return ims.Dataset(spectra, "", names, names, names)

    study(stack).align_ret_time()  # compiles the time warping
    records = study(stack)
    start = time.perf_counter()
    records.asymcorr().align_ret_time()
    return (time.perf_counter() - start) / len(stack)


print(json.dumps({"seconds": {"compress": compress, "align": align}[sys.argv[1]](sys.argv[2:])}))
