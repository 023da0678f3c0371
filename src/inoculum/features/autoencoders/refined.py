"""A linear stage with a learned residual, trained on principal scores instead of whole series.

A series is first cut to a few times more principal scores than the latent has room for. That
drops little but noise, and leaves a network so small that a step takes under a millisecond.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.features.autoencoders.linear import LinearStage, fit_linear
from inoculum.features.autoencoders.training import NeuralStage, Trainer, repeatable

STEPS = 1500
EXTRA_SCORES, HIDDEN = 64, 128
RATE, BATCH, CHECKS = 5e-3, 128, 15
AXES_SERIES = 8000


@dataclass(frozen=True)
class RefinedStage:
    scores: LinearStage
    network: NeuralStage

    @property
    def steps(self) -> int:
        return self.network.steps

    def encode(self, series: Stack) -> Stack:
        return self.network.encode(self.scores.encode(series))

    def decode(self, latents: Stack) -> Stack:
        return self.scores.decode(self.network.decode(latents))


def fit_stage(
    series: Matrix, held_out: Vector, size: int, steps: int, device: str, seed: int
) -> RefinedStage | LinearStage:
    """Training starts from the linear stage, which stays unless it is beaten on `held_out`."""
    rng = np.random.default_rng(seed)
    linear = fit_linear(series[rng.permutation(len(series))[:AXES_SERIES]], size + EXTRA_SCORES)
    width = len(linear.axes)
    if width <= size or not held_out.any():
        return LinearStage(linear.mean, linear.axes[:size])
    scores = linear.encode(series)
    spread = float(scores[:, :size].std()) or 1.0
    training, validation = scores[~held_out] / spread, scores[held_out] / spread
    with repeatable(seed):
        trainer = Trainer(Residual(width, size), Residual(size, width), validation, RATE, device)
        for step in range(steps):
            # A short rise, then a fall to zero.
            trainer.optimiser.param_groups[0]["lr"] = RATE * min(step / 50, 1 - step / steps)
            trainer.step(training[rng.integers(len(training), size=BATCH)])
            if (steps - trainer.steps) % -(-steps // CHECKS) == 0:
                trainer.validate()
    network = NeuralStage(trainer.best, np.zeros(width, np.float32), spread, trainer.steps)
    return RefinedStage(linear, network)


class Residual(nn.Module):
    """Cut or pad the scores to `outputs`, as a linear stage does, and add a correction."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.change = outputs - inputs
        last = nn.Linear(HIDDEN, outputs)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self.correction = nn.Sequential(
            nn.Linear(inputs, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, HIDDEN), nn.SiLU(), last
        )

    def forward(self, scores: Tensor) -> Tensor:
        return nn.functional.pad(scores, (0, self.change)) + self.correction(scores)
