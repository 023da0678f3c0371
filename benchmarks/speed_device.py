"""The neural methods on a GPU and on one core of the same machine."""

import time
from functools import partial

import pandas as pd
import torch
from harness import publish
from record_cases import simulated_study
from table_cases import case
from threadpoolctl import threadpool_limits

import inoculum
from inoculum.features.autoencoders.double import NEURAL_STAGES, DoubleAutoencoder
from inoculum.fidelity.records.reconstruction import measure_reconstruction
from inoculum.fidelity.tables.distributions import distribution_scores
from inoculum.fidelity.tables.sides import Scale

GAN_STEPS = 200


def autoencoder(samples, stage, device, steps=None):
    """Seconds of training, and the held-out squared error."""
    coder = DoubleAutoencoder(32, stage, steps, device)
    result, fitted = measure_reconstruction(samples.X, samples.groups, coder, 0)
    return sum(fitted.autoencoder_.seconds_), result.mse


def gan(coffee, method, device, steps=GAN_STEPS):
    """Seconds of the whole call, and the maximum mean discrepancy."""
    start = time.perf_counter()
    made = inoculum.synthesize(coffee.known, method=method, steps=steps, device=device).frame
    seconds, scale = time.perf_counter() - start, Scale(coffee.known, coffee.roles)
    return seconds, distribution_scores(scale.side(coffee.known), scale.side(made), scale)["mmd"]


def rows(gpu):
    samples, coffee = simulated_study().samples, case("coffee", 0)
    jobs = {stage: partial(autoencoder, samples, stage) for stage in NEURAL_STAGES}
    jobs |= {method: partial(gan, coffee, method) for method in ("tgan", "tgan-skip-wgan-gp")}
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
