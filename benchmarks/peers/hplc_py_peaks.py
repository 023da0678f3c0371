"""The processor time in which hplc-py fits each trace of a .npz file; null where it fails."""

import json
import signal
import sys
import time
import warnings

import numpy as np
import pandas as pd
from hplc.quant import Chromatogram

PATIENCE = 10  # processor seconds for a trace


def stop(*_):
    raise TimeoutError


def seconds(times, values):
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    try:
        Chromatogram(pd.DataFrame({"time": times, "signal": values})).fit_peaks(verbose=False)
    except Exception:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start


warnings.simplefilter("ignore")
signal.signal(signal.SIGPROF, stop)
with np.load(sys.argv[1]) as file:
    print(json.dumps({"seconds": [seconds(file["times"], row) for row in file["values"]]}))
