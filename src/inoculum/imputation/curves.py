"""Curves through time, for all columns and batches at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.imputation.layout import Layout

HASTE = 8  # how sharply the early and late curves bend


@dataclass(frozen=True)
class Neighbours:
    """What the other measurements of its batch say about each cell; NaN where there are none.

    A measured cell is left out of its own estimate. Curves stay level beyond their ends.
    """

    values: Matrix
    batches: Vector
    times: Vector

    @cached_property
    def before(self) -> Matrix:
        return _last_measured(self.values, self.batches)

    @cached_property
    def after(self) -> Matrix:
        mirrored = _last_measured(self.values[::-1], self.batches[::-1])[::-1]
        return np.where(mirrored < 0, -1, len(self.values) - 1 - mirrored)

    def previous(self) -> Matrix:
        return self._at(np.where(self.before < 0, self.after, self.before))[1]

    def next(self) -> Matrix:
        return self._at(np.where(self.after < 0, self.before, self.after))[1]

    def nearest(self) -> Matrix:
        return np.where(self.position() > 0.5, self.next(), self.previous())

    def position(self) -> Matrix:
        """From 0 at the previous measurement to 1 at the next; NaN outside the measured span."""
        start, end = self._at(self.before)[0], self._at(self.after)[0]
        return (self.times[:, None] - start) / np.where(end > start, end - start, np.nan)

    def linear(self) -> Matrix:
        return self._between(self.position())

    def early(self) -> Matrix:
        """Most of the change comes soon after the previous measurement, as when growth ends."""
        return self._between(1 - (1 - self.position()) ** HASTE)

    def late(self) -> Matrix:
        return self._between(self.position() ** HASTE)

    def pchip(self) -> Matrix:
        """The cubic of Fritsch and Butland, which never overshoots its neighbours."""
        times, values = self._around()
        with np.errstate(divide="ignore", invalid="ignore"):
            widths = np.diff(times, axis=0)
            slopes = np.diff(values, axis=0) / widths
            left, right = _tangent(widths, slopes), _tangent(widths[::-1], slopes[::-1])
            share = self.position()
            bend = (1 - share) * (left - slopes[1]) - share * (right - slopes[1])
            bulge = widths[1] * share * (1 - share) * bend
        return self.linear() + np.where(np.isfinite(bulge), bulge, 0)

    def _between(self, share: Matrix) -> Matrix:
        share = np.nan_to_num(share, nan=0.5)
        return (1 - share) * self.previous() + share * self.next()

    def _around(self) -> Matrix:
        """Times and values of two measurements on each side, as (2, 4, rows, columns)."""
        earlier = np.where(self.before < 0, -1, np.take_along_axis(self.before, self.before, 0))
        later = np.where(self.after < 0, -1, np.take_along_axis(self.after, self.after, 0))
        return np.array(
            [self._at(rows) for rows in (earlier, self.before, self.after, later)]
        ).swapaxes(0, 1)

    def _at(self, rows: Matrix) -> tuple[Matrix, Matrix]:
        values = np.take_along_axis(self.values, rows, axis=0)
        return np.where(rows < 0, np.nan, self.times[rows]), np.where(rows < 0, np.nan, values)


def mean_curve(values: Matrix, layout: Layout, pull: float = 0.0) -> Matrix:
    """Each column's mean over batches at each row's time, interpolated between visits.

    `pull` adds that many rows at the column's overall mean to each visit.
    """
    measured = np.isfinite(values)
    overall = np.nansum(values, axis=0) / np.maximum(measured.sum(axis=0), 1)
    visits = np.where(layout.visits < 0, layout.visits.max() + 1, layout.visits)
    sums, counts = np.zeros((2, visits.max() + 1, values.shape[1]))
    np.add.at(sums, visits, np.nan_to_num(values))
    np.add.at(counts, visits, measured)
    means = (sums + pull * overall) / np.where(counts > 0, counts + pull, np.nan)
    curve = means[visits]
    if np.isnan(curve).any():
        ranks, at = np.unique_inverse(np.append(np.arange(len(means)), layout.ranks))
        knots = np.full((len(ranks), values.shape[1]), np.nan)
        knots[at[: len(means)]] = means
        between = Neighbours(knots, np.zeros(len(ranks)), ranks).pchip()
        between = np.where(np.isnan(knots), between, knots)[at[len(means) :]]
        curve = np.where(np.isnan(curve), between, curve)
    return np.where(np.isnan(curve), overall, curve)


def _last_measured(values: Matrix, batches: Vector) -> Matrix:
    """The nearest earlier row of the same batch in which each column is measured, or -1."""
    rows = np.where(np.isfinite(values), np.arange(len(values))[:, None], -1)
    latest = np.vstack([np.full_like(rows[:1], -1), np.maximum.accumulate(rows[:-1], axis=0)])
    return np.where(batches[latest] == batches[:, None], latest, -1)


def _tangent(widths: Matrix, slopes: Matrix) -> Matrix:
    """The slope at the first end of the middle one of three intervals."""
    (outer, width, far), (outside, slope, beyond) = widths, slopes
    harmonic = 3 * (outer + width) / ((2 * width + outer) / outside + (width + 2 * outer) / slope)
    inner = np.where(outside * slope > 0, harmonic, 0)
    end = slope + width * (slope - beyond) / (width + far)
    end = np.clip(end, np.minimum(3 * slope, 0), np.maximum(3 * slope, 0))
    return np.where(np.isnan(outside), np.where(np.isnan(beyond), slope, end), inner)
