"""The GC-IMS paper's stage: a transformer encoder, dense layers, and a transformer decoder.

The paper gives the training recipe but no layer sizes; these are small enough for a CPU.
"""

from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from inoculum.core.arrays import Matrix, Vector
from inoculum.features.autoencoders.training import NeuralStage, Trainer, repeatable

STEPS = 3000
TOKENS, WIDTH, HEADS, DENSE = 16, 48, 4, 256
RATE, BATCH, EPOCHS = 5e-4, 64, 150
FLAT_CHANCE = 0.25
PLATEAU_EPOCHS, STOPPING_EPOCHS = 5, 15


def fit_stage(
    series: Matrix, held_out: Vector, size: int, steps: int, device: str, seed: int
) -> NeuralStage:
    """Train on the series that are not `held_out`, for at most `steps` steps."""
    rng = np.random.default_rng(seed)
    kept = undersample(series, held_out, rng)
    training = series[kept & ~held_out]
    mean = training.mean(axis=0)
    spread = float((training - mean).std()) or 1.0
    training = (training - mean) / spread
    validation = (series[kept & held_out] - mean) / spread if any(kept & held_out) else training
    with repeatable(seed):
        length = series.shape[1]
        trainer = Trainer(_Encoder(length, size), Decoder(length, size), validation, RATE, device)
        _train(trainer, training, steps, rng)
    return NeuralStage(trainer.best, mean, spread, trainer.steps)


def undersample(series: Matrix, held_out: Vector, rng: Generator) -> Vector:
    """Mark every series that varies as much as the training median, and a quarter of the rest."""
    deviations = series.std(axis=1)
    lively = deviations >= np.median(deviations[~held_out])
    return lively | (rng.random(len(series)) < FLAT_CHANCE)


def _train(trainer: Trainer, training: Matrix, steps: int, rng: Generator) -> None:
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        trainer.optimiser, factor=0.5, patience=PLATEAU_EPOCHS
    )
    stale = 0
    for _ in range(EPOCHS):
        batches = np.array_split(rng.permutation(len(training)), -(-len(training) // BATCH))
        for batch in batches[: steps - trainer.steps]:
            trainer.step(training[batch])
        error = trainer.validate()
        plateau.step(error)
        stale = stale + 1 if error > trainer.least_error else 0
        if trainer.steps == steps or stale == STOPPING_EPOCHS:
            return


_LAYER: dict[str, Any] = {
    "d_model": WIDTH,
    "nhead": HEADS,
    "dim_feedforward": 2 * WIDTH,
    "dropout": 0.0,
    "batch_first": True,
    "norm_first": True,
}


class _Encoder(nn.Module):
    """Each token is a patch of neighbouring points."""

    def __init__(self, length: int, size: int) -> None:
        super().__init__()
        self.padding = -length % TOKENS
        self.embed = nn.Linear((length + self.padding) // TOKENS, WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(TOKENS, WIDTH))
        self.attend = nn.TransformerEncoderLayer(**_LAYER)
        self.dense = nn.Sequential(
            nn.Flatten(), nn.Linear(TOKENS * WIDTH, DENSE), nn.GELU(), nn.Linear(DENSE, size)
        )

    def forward(self, series: Tensor) -> Tensor:
        patches = nn.functional.pad(series, (0, self.padding)).unflatten(1, (TOKENS, -1))
        return self.dense(self.attend(self.embed(patches) + self.positions))


class Decoder(nn.Module):
    def __init__(self, length: int, size: int) -> None:
        super().__init__()
        self.length = length
        self.dense = nn.Sequential(
            nn.Linear(size, DENSE),
            nn.GELU(),
            nn.Linear(DENSE, TOKENS * WIDTH),
            nn.Unflatten(1, (TOKENS, WIDTH)),
        )
        self.positions = nn.Parameter(0.02 * torch.randn(TOKENS, WIDTH))
        self.attend = nn.TransformerDecoderLayer(**_LAYER)
        self.patch = nn.Linear(WIDTH, -(-length // TOKENS))

    def forward(self, latents: Tensor) -> Tensor:
        memory = self.dense(latents)
        tokens = self.attend(memory + self.positions, memory)
        return self.patch(tokens).flatten(1)[:, : self.length]
