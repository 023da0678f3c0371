"""The neural methods on a GPU and on one core of the same machine."""

import time
from functools import partial

import numpy as np
import pandas as pd
import torch
from harness import publish
from record_cases import simulated_study
from table_cases import case
from threadpoolctl import threadpool_limits

import inoculum
from inoculum.core.distances import Discrepancy
from inoculum.features.autoencoders.double import NEURAL_STAGES, DoubleAutoencoder
from inoculum.fidelity.records.reconstruction import measure_reconstruction

GAN_STEPS = 200


def autoencoder(samples, stage, device, steps=None):
    """Seconds of training, and the held-out squared error."""
    coder = DoubleAutoencoder(32, stage, steps, device)
    result, fitted = measure_reconstruction(samples.X, samples.groups, coder, 0)
    return sum(fitted.autoencoder_.seconds_), result.mse


def gan(table, method, device, steps=GAN_STEPS):
    """Seconds of the whole call, and the discrepancy of the standardised numbers."""
    start = time.perf_counter()
    made = inoculum.synthesize(table, method=method, steps=steps, device=device).frame
    seconds, real = time.perf_counter() - start, table.select_dtypes("number")
    real, made = (
        np.asarray((rows[real.columns] - real.mean()) / real.std()) for rows in (real, made)
    )
    return seconds, Discrepancy(real)(made)


def rows(gpu):
    samples, table = simulated_study().samples, case("coffee", 0).known
    jobs = {stage: partial(autoencoder, samples, stage) for stage in NEURAL_STAGES}
    jobs |= {method: partial(gan, table, method) for method in ("tgan", "tgan-skip-wgan-gp")}
    for name, job in jobs.items():
        for device in ("cpu", gpu):
            job(device, steps=2)  # PyTorch loads much on first use
            yield name, device, *job(device)


if __name__ == "__main__":
    if gpu := torch.accelerator.current_accelerator(check_available=True):
        with threadpool_limits(1):
            columns = ["method", "device", "seconds", "error"]
            publish("speed_device", pd.DataFrame(rows(gpu.type), columns=columns))
    else:
        print("speed_device is left out, since PyTorch finds no GPU.")
