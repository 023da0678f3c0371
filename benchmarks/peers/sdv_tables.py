"""Fit SDV's synthesisers at their defaults on one thread: METHOD REAL.csv MADE.csv, repeated."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sdv.metadata import Metadata
from sdv.single_table import CTGANSynthesizer, GaussianCopulaSynthesizer, TVAESynthesizer

METHODS = {"ctgan": CTGANSynthesizer, "tvae": TVAESynthesizer, "copula": GaussianCopulaSynthesizer}

warnings.simplefilter("ignore")
torch.set_num_threads(1)
torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its first use imports much of PyTorch
jobs = sys.argv[1:]
for method, source, target in zip(jobs[::3], jobs[1::3], jobs[2::3], strict=True):
    real = pd.read_csv(source).drop(columns="batch", errors="ignore")
    numeric = real.dtypes.map(pd.api.types.is_numeric_dtype)
    kinds = {name: {"sdtype": "numerical" if numeric[name] else "categorical"} for name in real}
    metadata = Metadata.load_from_dict({"tables": {"table": {"columns": kinds}}})
    np.random.seed(0)  # noqa: NPY002
    torch.manual_seed(0)
    start = time.process_time()
    synthesiser = METHODS[method](metadata)
    synthesiser.fit({"table": real})
    made = synthesiser.sample(len(real))["table"]
    seconds = time.process_time() - start
    made.to_csv(target, index=False)
    Path(target).with_suffix(".json").write_text(json.dumps({"seconds": seconds}))
