"""The paper's transformation of a table, and its inverse."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.matrix import centre_and_scale, indicators
from inoculum.synthesis.tables.blending import RECURRENCES, Blender
from inoculum.synthesis.tables.coding import Coded

COMPONENTS = 5
MOST_ROWS = 5000  # to fit a mixture on
LABEL_NOISE = 0.2
OFFSET = 1  # the width of a block that holds an offset; any wider block is a choice


@dataclass(frozen=True)
class _Number:
    """A standardised number, as its offset in the likeliest component, then the posteriors."""

    centre: float
    scale: float
    mixture: GaussianMixture
    steps: Blender

    @property
    def widths(self) -> list[int]:
        return [OFFSET, self.mixture.n_components]

    def encode(self, column: Vector) -> Matrix:
        scores = (column - self.centre) / self.scale
        posteriors = self.mixture.predict_proba(scores[:, None])
        means, deviations = self._components(posteriors)
        return np.c_[((scores - means) / (2 * deviations)).clip(-0.99, 0.99), posteriors]

    def decode(self, block: Matrix, rng: Generator) -> Vector:
        means, deviations = self._components(block[:, 1:])
        return self.steps.settle(self.centre + self.scale * (means + 2 * deviations * block[:, 0]))

    def _components(self, posteriors: Matrix) -> tuple[Vector, Vector]:
        chosen = posteriors.argmax(axis=1)
        return self.mixture.means_[chosen, 0], np.sqrt(self.mixture.covariances_[chosen])


@dataclass(frozen=True)
class _Category:
    levels: int

    @property
    def widths(self) -> list[int]:
        return [self.levels]

    def encode(self, column: Vector) -> Matrix:
        return indicators(column, np.arange(self.levels))

    def decode(self, block: Matrix, rng: Generator) -> Vector:
        """Drawn from what exceeds the label noise. The likeliest alone would lose rarer levels."""
        sums = (block - LABEL_NOISE * block.max(axis=1, keepdims=True)).clip(min=0).cumsum(axis=1)
        return (sums <= rng.random((len(block), 1)) * sums[:, -1:]).sum(axis=1)


class MixtureCode:
    """Rows as blocks of the given `widths`. Columns that never vary need none.

    `categories` holds the places of the one-hot blocks.
    """

    def __init__(self, coded: Coded, rng: Generator) -> None:
        self.template, levels = coded.values[0], coded.codebook.categories
        self.columns: dict[int, _Number | _Category] = {
            at: _Category(levels[at]) if at in levels else _number(coded, at, rng)
            for at in np.flatnonzero(np.ptp(coded.values, axis=0) > 0).tolist()
        }
        self.widths = [width for column in self.columns.values() for width in column.widths]
        ends = np.cumsum([sum(column.widths) for column in self.columns.values()]).tolist()
        self.places = dict(zip(self.columns, map(slice, [0, *ends], ends), strict=False))
        self.categories = [place for at, place in self.places.items() if at in levels]

    def encode(self, values: Matrix) -> Matrix:
        return np.hstack([column.encode(values[:, at]) for at, column in self.columns.items()])

    def decode(self, blocks: Matrix, seed: Generator | int = 0) -> Matrix:
        rng = np.random.default_rng(seed)
        values = np.tile(self.template, (len(blocks), 1))
        for at, column in self.columns.items():
            values[:, at] = column.decode(blocks[:, self.places[at]], rng)
        return values


def _number(coded: Coded, at: int, rng: Generator) -> _Number:
    column = coded.values[:, at]
    centre, scale = (float(value[0]) for value in centre_and_scale(column[:, None]))
    scores = (rng.permutation(column)[:MOST_ROWS] - centre) / scale
    mixture = GaussianMixture(
        int(np.clip(len(np.unique(scores)), 2, COMPONENTS)),
        covariance_type="spherical",
        reg_covar=1e-8,
        random_state=int(rng.integers(2**31)),
    )
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        mixture.fit(scores[:, None])
    # Times and settings are chosen, not measured, so every real one counts as a step.
    steps = Blender(column, coded.courses.of_row, recurrences=1 if at < coded.kept else RECURRENCES)
    return _Number(centre, scale, mixture, steps)
