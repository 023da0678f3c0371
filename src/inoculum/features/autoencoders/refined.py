"""A linear stage with a learned residual, trained on principal scores instead of whole series.

A series is first cut to 128 more principal scores than the latent has room for. That drops
little but noise, and leaves a network so small that a step takes about a millisecond.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.features.autoencoders.double import LinearStage, fit_linear
from inoculum.features.autoencoders.training import NeuralStage, Trainer, repeatable

STEPS = 1500
EXTRA_SCORES, HIDDEN = 128, 192
RATE, DECAY, BATCH, CHECKS = 5e-3, 0.3, 96, 5
# The deviation of the leading scores as the network sees them: enough to reach its curvature.
INPUT_SPREAD = 3
POLISHES = 5
VALIDATION_SERIES = 1500
# Few series are learned by heart within this many passes, so their budget is cut.
EPOCHS, LEAST_STEPS = 40, 300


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
    linear = fit_linear(series, size + EXTRA_SCORES)
    width = len(linear.axes)
    if width <= size or not held_out.any():
        return LinearStage(linear.mean, linear.axes[:size])
    scores = linear.encode(series)
    spread = float(scores[:, :size].std()) / INPUT_SPREAD or 1.0
    training = scores[~held_out] / spread
    validation = rng.permutation(scores[held_out])[:VALIDATION_SERIES] / spread
    steps = min(steps, max(LEAST_STEPS, EPOCHS * len(training) // BATCH))
    # Most series are flat, so batches favour those that the linear stage misses most.
    missed = np.sum(training[:, size:] ** 2, axis=1, dtype=float) + 1e-12
    with repeatable(seed):
        decoder = Residual(size, width)
        encoder = Polishing(Residual(width, size), decoder)
        trainer = Trainer(encoder, decoder, validation, RATE, device)
        for stretch in np.array_split(np.arange(steps), min(CHECKS, steps)):
            batches = rng.choice(len(training), (len(stretch), BATCH), p=missed / missed.sum())
            for step, batch in zip(stretch, batches, strict=True):
                rate = RATE * min(step / 50, 1 - step / steps)
                trainer.optimiser.param_groups[0].update(lr=rate, weight_decay=DECAY)
                trainer.step(training[batch])
            trainer.validate()
    network = NeuralStage(trainer.best, np.zeros(width, np.float32), spread, steps)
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


class Polishing(nn.Module):
    """Improve the encoder's latents by a few steps down the decoder's error.

    On series from new batches the encoder errs more than the decoder does.
    """

    def __init__(self, encoder: nn.Module, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder

    def forward(self, scores: Tensor) -> Tensor:
        latents = self.encoder(scores)
        if self.training:
            return latents
        errors, slopes = self._errors(latents, scores)
        rates = torch.full_like(errors, 0.3)
        for _ in range(POLISHES):
            tried = latents - rates * slopes
            new_errors, new_slopes = self._errors(tried, scores)
            better = new_errors < errors
            latents, slopes = tried.where(better, latents), new_slopes.where(better, slopes)
            errors = new_errors.minimum(errors)
            rates *= torch.where(better, 1.5, 0.3)
        return latents

    def _errors(self, latents: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            latents = latents.detach().requires_grad_()
            errors = (self.decoder(latents) - scores).square().sum(dim=1, keepdim=True)
            return errors.detach(), torch.autograd.grad(errors.sum(), latents)[0]
