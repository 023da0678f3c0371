"""Training a GAN until its rows stop getting more like the real ones, and drawing from it."""

import copy

import numpy as np
import torch
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.distances import Discrepancy, nearest_rows
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note
from inoculum.core.parallel import track
from inoculum.data.matrix import Encoder
from inoculum.features.autoencoders.training import repeatable
from inoculum.synthesis.tables.coding import Coded, Draw
from inoculum.synthesis.tables.gan.mixtures import MixtureCode
from inoculum.synthesis.tables.gan.networks import NOISE, Game

BUDGET = 1500
CHECK_EVERY = 25
PATIENCE = 250  # steps
PROGRESS = 0.98  # a discrepancy must fall below this share of the last such record
PROBES = 384
ROWS_AT_ONCE = 128
# The memory of attention grows with the square of the columns.
MOST_COLUMNS = 100
ROWS_ALONE = Finding(
    "no-batches", "A GAN makes independent rows, not batches.", remedy="The default makes batches."
)


class Gan:
    """`history` maps steps to the discrepancy there, and `best` is the generator with the least.

    Make it and train it inside `repeatable`.
    """

    def __init__(
        self, coded: Coded, rng: Generator, skip: bool, wasserstein: bool, device: torch.device
    ) -> None:
        if coded.values.shape[1] > MOST_COLUMNS:
            raise InputError(
                f"The GANs take at most {MOST_COLUMNS} columns, and the table has "
                f"{coded.values.shape[1]:,}.\n"
                "Keep fewer with `--top` or `--columns`, or leave out `--method`."
            )
        self.code, self.device = MixtureCode(coded, rng), device
        real = torch.tensor(self.code.encode(coded.values), dtype=torch.float32, device=device)
        self.game = Game(real, self.code, skip, wasserstein)
        self.best = self.game.average
        self.history: dict[int, float] = {}
        self.notes: list[Note] = []

        self.encoder = Encoder.of(coded.values, coded.codebook.categories)
        self.some = rng.permutation(len(coded.values))[: 2 * PROBES]
        self.discrepancy = Discrepancy(self.encoder.encode(coded.values[self.some]))
        # The same noise at every check, so that a change is the generator's.
        self.probes = rng.standard_normal((PROBES, NOISE), np.float32)

    def train(self, steps: int) -> None:
        """Play `steps` more, then check."""
        for _ in range(steps):
            self.game.play()
        found = self.discrepancy(self.encoder.encode(self._rows(self.game.average, self.probes)))
        if found <= min(self.history.values(), default=np.inf):
            self.best = copy.deepcopy(self.game.average)
        self.history[self.game.steps] = found

    @property
    def stalled(self) -> bool:
        record, since = np.inf, 0
        for step, found in self.history.items():
            if found < PROGRESS * record:
                record, since = found, step
        return self.game.steps - since >= PATIENCE

    def sample(self, count: int, wanted: Vector, rng: Generator) -> Draw:
        """Independent rows, each a batch of its own; enough that `count` should be `wanted`."""
        count = max(count, min(int(count / wanted.mean()), 20_000), ROWS_AT_ONCE)
        with repeatable():
            rows = self._rows(self.best, rng.standard_normal((count, NOISE), np.float32), rng)
        twins = nearest_rows(self.encoder.encode(rows), self.discrepancy.real)
        return Draw(rows, np.arange(count), self.some[twins])

    def _rows(self, generator: torch.nn.Module, noise: Matrix, seed: Generator | int = 0) -> Matrix:
        parts = torch.from_numpy(noise).split(ROWS_AT_ONCE)
        blocks = torch.cat([generator(part.to(self.device)).cpu() for part in parts])
        return self.code.decode(blocks.double().numpy(), seed)


def trained_gan(
    coded: Coded,
    rng: Generator,
    *,
    skip: bool,
    wasserstein: bool,
    steps: int | None,
    device: torch.device,
) -> Gan:
    budget = steps or BUDGET
    starts = range(0, budget, CHECK_EVERY)
    with repeatable(int(rng.integers(2**31))):
        gan = Gan(coded, rng, skip, wasserstein, device)
        for start in track(starts, "Training the GAN", len(starts)):
            gan.train(min(CHECK_EVERY, budget - start))
            if gan.stalled:
                break
    best = min(gan.history, key=gan.history.__getitem__)
    ending = "the rows no longer improved" if gan.stalled else "the budget of `--steps` was spent"
    gan.notes.append(
        Decision(f"After {gan.game.steps} steps {ending}; the generator of step {best} is used.")
    )
    if coded.batches[-1] + 1 < len(coded.batches):
        gan.notes.append(ROWS_ALONE)
    return gan
