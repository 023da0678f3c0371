"""Open a .mea file with gc-ims-tools, and print its axes and its sum."""

import json
import sys

import ims
import numpy as np

spectrum = ims.Spectrum.read_mea(sys.argv[1])
axes = {"retention_time": spectrum.ret_time, "drift_time": spectrum.drift_time}
found = {name: np.asarray(values, float).tolist() for name, values in axes.items()}
print(json.dumps({**found, "sum": int(spectrum.values.sum(dtype=np.int64))}))
