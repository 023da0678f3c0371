"""The processor seconds in which gc-ims-tools finds the peaks of each map in RECORDS.npy."""

import json
import sys
import time

import ims
import numpy as np

seconds = []
for values in np.load(sys.argv[1]).astype(float):
    axes = (np.arange(size, dtype=float) for size in values.shape)
    spectrum = ims.Spectrum("", values, *axes, None, None)
    start = time.process_time()
    spectrum.find_peaks(limit=0)  # its default limit would find them twice
    seconds.append(time.process_time() - start)
print(json.dumps({"seconds": min(seconds)}))
