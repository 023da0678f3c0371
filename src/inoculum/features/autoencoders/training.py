"""What the neural stages share. Importing this module imports PyTorch."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.errors import InputError

CHUNK = 512


def find_device(name: str) -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    present = ["cpu"]
    if accelerator is not None:
        numbers = range(torch.accelerator.device_count())
        present += [accelerator.type, *(f"{accelerator.type}:{number}" for number in numbers)]
    if name not in present:
        raise InputError(
            f"PyTorch finds no device {name!r} on this machine, only {', '.join(present)}.\n"
            "Leave out `--device`, or install a build of PyTorch for your GPU."
        )
    return torch.device(name)


@contextmanager
def repeatable(seed: int = 0) -> Iterator[None]:
    """Seed PyTorch and hold it to one thread, since sums round differently on several.

    Weights and batches are drawn on the CPU, so only its generator matters.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


class Trainer:
    """Adam on the mean squared error, keeping the weights that did best on `validation`."""

    def __init__(
        self, encoder: nn.Module, decoder: nn.Module, validation: Matrix, rate: float, device: str
    ) -> None:
        self.device = find_device(device)
        self.network = nn.Sequential(encoder, decoder).to(self.device)
        self.optimiser = torch.optim.Adam(
            self.network.parameters(), rate, fused=True, decoupled_weight_decay=True
        )
        self.validation = validation
        self.steps = 0
        self.least_error = np.inf
        self.best = copy.deepcopy(self.network).eval()
        self.validate()

    def step(self, batch: Matrix) -> None:
        series = torch.from_numpy(batch).to(self.device)
        self.optimiser.zero_grad()
        nn.functional.mse_loss(self.network(series), series).backward()
        self.optimiser.step()
        self.steps += 1

    def validate(self) -> float:
        rebuilt = _apply(self.network.eval(), self.validation)
        self.network.train()
        error = float(np.mean((rebuilt - self.validation) ** 2))
        if error < self.least_error:
            self.least_error = error
            self.best.load_state_dict(self.network.state_dict())
        return error


@dataclass(frozen=True)
class NeuralStage:
    """A trained network, which works on series less `mean` and divided by `spread`."""

    network: nn.Sequential
    mean: Stack
    spread: float
    steps: int

    def encode(self, series: Stack) -> Stack:
        return _apply(self.network[0], (series - self.mean) / self.spread) * self.spread

    def decode(self, latents: Stack) -> Stack:
        return _apply(self.network[1], latents / self.spread) * self.spread + self.mean


def _apply(network: nn.Module, series: Stack) -> Stack:
    device = next(network.parameters()).device
    rows = torch.from_numpy(np.ascontiguousarray(series, np.float32)).flatten(0, -2)
    with repeatable(), torch.no_grad():
        outputs = [network(chunk.to(device)).cpu() for chunk in rows.split(CHUNK)]
    return torch.cat(outputs).numpy().reshape(*series.shape[:-1], -1)
