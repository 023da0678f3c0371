"""How far a sample lies from the good ones, measured in several ways."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from sklearn.base import BaseEstimator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import POOL, pools, winsorised
from inoculum.core.distances import squared_distances
from inoculum.core.linear import discounted, principal_components
from inoculum.core.stored import Stored
from inoculum.models.views import VIEWS
from inoculum.preprocessing.smoothing import coarse, trend, typical_size
from inoculum.training.normal.stages import along, stage_edges, stage_means, stages_of
from inoculum.training.novelty import usual_axes

MAX_SAMPLES, MOST_BANDS, BAND_SAMPLES = 900, 6, 12
LEAST_UNIT = 0.02  # of a column's deviation over all ages


@dataclass(frozen=True)
class Measured:
    """`away` is what usual variation leaves of the difference between the samples as `seen` and as
    `expected`, and `scores` the same over each point's usual deviation. `sizes` are the logarithms
    of the whole signal over the usual one.

    `measures` has five columns, from the broadest departure to the narrowest: the length of `away`,
    that of the scores, their mean, their highest, and last the departure of the size.
    """

    seen: Stack
    expected: Stack
    away: Stack
    scores: Stack
    sizes: Vector
    measures: Matrix


class Normality(BaseEstimator):
    """A sample is set against the course at its age, and then against the nearest pool of good
    samples at that stage. Only the means of stages and pools are kept, and no sample.

    Args:
        of_records: Whether the samples are records, and not the encoded rows of a table.
        edges: The ages that part the stages; none if age does not matter.
    """

    MAX_POINTS = 20_000
    PEAK_KNOTS = 100  # what so many knots can follow along the first axis is no peak
    STORED = Stored(
        of_records="of_records",
        form="form_",
        scale="scale_",
        span="span_",
        knots="knots_",
        course="course_",
        unit="unit_",
        offsets="offsets_",
        pool_stages="pool_stages_",
        reach="reach_",
        usual="usual_",
        weights="weights_",
        bands="bands_",
        spreads="spreads_",
        max_points="MAX_POINTS",
        peak_knots="PEAK_KNOTS",
    )

    def __init__(self, of_records: bool = True, edges: Vector | tuple[()] = ()) -> None:
        self.of_records = of_records
        self.edges = edges

    def fit(
        self, X: Stack, y: None = None, groups: Vector | None = None, ages: Vector | None = None
    ) -> Self:
        ages = np.zeros(len(X)) if ages is None or not len(self.edges) else ages
        rows = np.flatnonzero(np.isfinite(ages))
        self.span_ = np.array([ages[rows].min(), ages[rows].max()])
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:MAX_SAMPLES])
        X, ages, groups = X[rows], ages[rows], rows if groups is None else groups[rows]
        self.form_ = VIEWS["relative" if self.of_records else "plain"]
        self.scale_ = typical_size(X) if self.of_records else 1.0
        seen, shape = self.viewed(X)

        stages = stages_of(ages, np.asarray(self.edges))
        self.knots_ = stage_means(ages[:, None], stages)[:, 0]
        self.course_ = stage_means(seen, stages)
        left = (seen - along(self.knots_, self.course_, ages)[0])[:, :-1]
        measured, left = np.isfinite(left), np.nan_to_num(left)
        self.unit_ = np.ones(left.shape[1], left.dtype)
        if not self.of_records:
            freedom = max(1 - len(self.knots_) / len(left), 0.5)
            self.unit_ = np.maximum(_deviations(left, measured) / freedom**0.5, LEAST_UNIT)
        left /= self.unit_

        pool = self._learn_pools(left, stages, groups)
        scatter = measured * (winsorised(left) - self.offsets_[pool])
        axes = principal_components(self.offsets_, 0.99).axes
        self.usual_, self.weights_ = usual_axes(scatter, axes, len(left))
        left, offsets = self._discounted(left), self._discounted(self.offsets_)
        reach = self._reach(left, offsets, stages)
        # A pool's mean lies nearer to its own samples than to new ones, the more so the fewer they
        # are. Without allowing for that, held-out fits would overstate the saved one's distances.
        sizes = np.maximum(np.bincount(pool), 2).astype(left.dtype)
        own_reach = reach * np.sqrt(1 - 1 / sizes)
        self.reach_ = reach * np.sqrt(1 + 1 / sizes)
        away = measured * (left - offsets[pool]) / own_reach[pool, None]
        self._learn_spreads(self._peaks(away, shape), measured, ages, groups, shape)
        return self

    def measure(self, X: Stack, ages: Vector | None = None) -> Measured:
        """A sample of unknown age is given the one that suits it best."""
        seen, shape = self.viewed(X)
        ages = np.full(len(X), np.nan) if ages is None else ages.clip(*self.span_)
        if (unknown := np.isnan(ages)).any():
            centres = self.course_[self.pool_stages_, :-1] / self.unit_ + self.offsets_
            nearest = _remoteness(seen[unknown, :-1] / self.unit_, centres).argmin(axis=1)
            ages[unknown] = self.knots_[self.pool_stages_[nearest]]
        expected, bend = along(self.knots_, self.course_, ages)
        left = seen - expected
        left -= left.clip(-bend, bend)
        left, sizes = left[:, :-1] / self.unit_, left[:, -1]

        stages = np.abs(ages[:, None] - self.knots_).argmin(axis=1)
        of_stage = stages[:, None] == self.pool_stages_
        pool = np.where(of_stage, _remoteness(left, self.offsets_), np.inf).argmin(axis=1)
        measured = np.isfinite(left)
        away = self._discounted(self._completed(left - self.offsets_[pool]))
        away *= measured / self.reach_[pool, None]
        spreads = along(self.bands_, self.spreads_, ages.clip(*self.bands_[[0, -1]]))[0]
        scores = self._peaks(away, shape) / spreads

        counts, heights = np.maximum(measured.sum(axis=1), 1), np.abs(scores)
        distances = [np.linalg.norm(each, axis=1) / np.sqrt(counts) for each in (away, scores)]
        measures = np.c_[
            *distances, heights.sum(axis=1) / counts, heights.max(axis=1), np.abs(sizes)
        ]
        expected = expected[:, :-1] + self.offsets_[pool] * self.unit_
        stacks = (each.reshape(-1, *shape) for each in (seen[:, :-1], expected, away, scores))
        seen, expected, away, scores = stacks
        return Measured(seen, expected, away, scores, sizes, measures.astype(float))

    def viewed(self, X: Stack) -> tuple[Matrix, tuple[int, ...]]:
        """A row for each sample, which ends in its log size; and the shape of the rest."""
        if not self.of_records:
            return np.c_[X, np.zeros(len(X))], X.shape[1:]
        X = coarse(X, self.MAX_POINTS) / self.scale_
        sizes = np.log(X.reshape(len(X), -1).std(axis=1) + 1e-9)
        seen = self.form_.seen(X)
        return np.c_[seen.reshape(len(X), -1), sizes], seen.shape[1:]

    def _learn_pools(self, left: Matrix, stages: Vector, groups: Vector) -> Vector:
        pool = np.full(len(left), -1)
        for stage in range(len(self.knots_)):
            own = stages == stage
            pool[own] = pool.max() + 1 + pools(left[own], groups[own], stages[own])
        self.offsets_ = stage_means(left, pool)
        self.pool_stages_ = stages[np.unique(pool, return_index=True)[1]]
        return pool

    def _reach(self, left: Matrix, offsets: Matrix, stages: Vector) -> Vector:
        """Where good samples lie far apart, a distance counts less; but only by the square root,
        since so few of them tell it poorly.
        """
        distances = np.sqrt(squared_distances(offsets, left))
        reach = [
            np.sort(row[stages == stage])[: 2 * POOL].mean()
            for row, stage in zip(distances, self.pool_stages_, strict=True)
        ]
        return np.sqrt(np.clip(np.divide(reach, float(np.median(reach)) or 1.0), 0.25, 16))

    def _learn_spreads(
        self, away: Matrix, measured: Matrix, ages: Vector, groups: Vector, shape: tuple[int, ...]
    ) -> None:
        """Each point's deviation in a few bands of age, drawn towards that over all ages."""
        bands = stages_of(ages, stage_edges(ages, groups, BAND_SAMPLES, MOST_BANDS))
        self.bands_ = stage_means(ages[:, None], bands)[:, 0]
        overall = _deviations(away, measured)
        own = np.array([_deviations(away[bands == at], measured[bands == at]) for at in set(bands)])
        spreads = np.sqrt(0.75 * own**2 + 0.25 * overall**2)
        if self.of_records:  # alignment leaves peaks a point apart
            spreads = maximum_filter1d(spreads.reshape(-1, *shape), 3, axis=1).reshape(own.shape)
        # A point that happened to be quiet in a few samples must not decide alone.
        self.spreads_ = spreads + (max(np.median(overall), overall.mean() / 3) or 1.0)

    def _discounted(self, away: Matrix) -> Matrix:
        return discounted(away, self.usual_, self.weights_)

    def _completed(self, away: Matrix) -> Matrix:
        """Gaps get the values that make a sample least unusual, found by descent."""
        rows = np.flatnonzero(np.isnan(away).any(axis=1))
        gaps, away = np.isnan(away[rows]), np.nan_to_num(away)
        for _ in range(30):
            away[rows] -= gaps * discounted(away[rows], self.usual_, self.weights_**2)
        return away

    def _peaks(self, away: Matrix, shape: tuple[int, ...]) -> Matrix:
        """Of records, what is as narrow as a peak and wider than noise."""
        if not self.of_records:
            return away
        stack = away.reshape(-1, *shape)
        stack = stack - trend(stack, self.PEAK_KNOTS)
        return gaussian_filter1d(stack, max(1.2, shape[0] / 1000), axis=1).reshape(away.shape)


def _deviations(centred: Matrix, measured: Matrix) -> Vector:
    counts = np.maximum(measured.sum(axis=0, dtype=centred.dtype), 1)
    return np.sqrt(np.square(centred).sum(axis=0) / counts)


def _remoteness(rows: Matrix, centres: Matrix) -> Matrix:
    """Orders the centres as each row's distances to them do, over the columns that it has."""
    return np.isfinite(rows) @ np.square(centres).T - 2 * np.nan_to_num(rows) @ centres.T
