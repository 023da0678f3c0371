"""Alignment of records along retention time, to a reference learned from the training set."""

import itertools
from typing import Annotated, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.estimators import FLOATS, Share, StackTransformer, check_parameters
from inoculum.core.hyperbolic import arcsinh
from inoculum.core.options import Between
from inoculum.core.stored import Stored
from inoculum.preprocessing.smoothing import interpolation, pooled, trend, typical_size
from inoculum.preprocessing.warping import warp

REFERENCE_RECORDS = 64


class Registration(OneToOneFeatureMixin, StackTransformer):
    """Warp each record's first axis so that its peaks meet those of the reference.

    Dynamic programming gives each of 40 blocks of rows the lag that best matches the reference,
    which starts as the most typical training record and becomes the mean of the aligned ones.

    Args:
        max_shift: Largest lag, as a share of the run.
        stiffness: Penalty on stretching. Higher values give straighter warps.
    """

    BLOCKS = 40
    MAX_SLOPE = 0.25
    GUIDE_ROWS, GUIDE_COLUMNS = 1500, 12
    KNOT_ROWS = 25  # knots closer than a few peak widths would take the peaks for background
    QUIET = 0.1  # a stretch with less than this share of the mean power is not raised further
    PULL = 0.01  # towards no lag, which leaves featureless records where they are
    STORED = Stored(
        max_shift="max_shift",
        stiffness="stiffness",
        scale="scale_",
        reference="reference_",
        blocks="BLOCKS",
        max_slope="MAX_SLOPE",
        guide_rows="GUIDE_ROWS",
        guide_columns="GUIDE_COLUMNS",
        knot_rows="KNOT_ROWS",
        quiet="QUIET",
        pull="PULL",
    )

    def __init__(
        self, max_shift: Share = 0.07, stiffness: Annotated[float, Between(0)] = 1.0
    ) -> None:
        self.max_shift = max_shift
        self.stiffness = stiffness

    def fit(self, X: Stack, y: Vector | None = None) -> Self:
        check_parameters(self)
        X = validate_data(self, X, allow_nd=True, dtype=FLOATS)
        X = X[:: -(-len(X) // REFERENCE_RECORDS)]
        self.scale_ = typical_size(X)
        guides = self._guides(X)
        flat = guides.reshape(len(guides), -1)
        self.reference_ = guides[np.argmax(flat @ flat.sum(axis=0))]
        for _ in range(3):
            lags = self._lags(guides)
            # Without the median lag the reference stays where most records have their peaks.
            mean = warp(guides, lags - np.median(lags, axis=0)).mean(axis=0)
            self.reference_ = _unit_norm(mean[None])[0]
        return self

    def transform(self, X: Stack) -> Stack:
        check_is_fitted(self)
        X = validate_data(self, X, allow_nd=True, dtype=FLOATS, reset=False)
        return warp(X, self.displacements(X))

    def displacements(self, X: Stack) -> Matrix:
        """How many rows later than the reference each row of each record lies."""
        rows = X.shape[1]
        step = -(-rows // self.GUIDE_ROWS)
        chunks = [self._lags(self._guides(X[at : at + 128])) for at in range(0, len(X), 128)]
        return np.repeat(np.concatenate(chunks) * step, step, axis=1)[:, :rows]

    def _guides(self, X: Stack) -> Stack:
        """Band-passed signals, evened out so that small peaks and quiet stretches count too."""
        X = X.reshape(*X.shape[:2], -1)
        X = pooled(X, -(-X.shape[2] // self.GUIDE_COLUMNS), axis=2)
        X = pooled(X, -(-X.shape[1] // self.GUIDE_ROWS), axis=1)
        signal = arcsinh(X / self.scale_).astype(np.float32)
        knots = max(2, min(self.BLOCKS, signal.shape[1] // self.KNOT_ROWS))
        peaks = signal - trend(signal, knots)
        peaks = np.copysign(np.sqrt(np.abs(peaks)), peaks)
        peaks -= trend(peaks, knots)
        power = trend(np.mean(peaks**2, axis=2, keepdims=True), knots // 2)
        least = self.QUIET * power.mean(axis=1, keepdims=True)
        return _unit_norm(peaks / np.sqrt(power + least + 1e-12))

    def _lags(self, guides: Stack) -> Matrix:
        rows = guides.shape[1]
        reach = int(self.max_shift * rows)
        if reach == 0:
            return np.zeros((len(guides), rows), np.float32)
        edges = np.linspace(0, rows, min(self.BLOCKS, rows // 4) + 1).round().astype(int)
        matches = _block_matches(guides, self.reference_, edges, reach)
        lags = self._best_paths(matches, rows / (len(edges) - 1)) - reach
        centres = (edges[:-1] + edges[1:] - 1) / 2
        return lags @ interpolation(centres, rows).T

    def _best_paths(self, matches: Stack, block_rows: float) -> Matrix:
        """(records, blocks) places of the best path through the lags, to a fraction of a row."""
        blocks, count, lags = matches.shape
        widest = max(1, int(self.MAX_SLOPE * block_rows))
        steps = np.arange(-widest, widest + 1)
        costs = (self.stiffness / blocks * np.abs(steps / block_rows)).astype(np.float32)
        totals = matches - (self.PULL / blocks * np.linspace(-1, 1, lags) ** 2).astype(np.float32)
        totals = np.pad(totals, ((0, 0), (0, 0), (widest, widest)), constant_values=-np.inf)
        for block in range(1, blocks):
            before = _best_within(totals[block - 1].ravel(), widest, costs[widest + 1])
            totals[block] += before.reshape(count, -1)

        records = np.arange(count)[:, None]
        path = np.empty((count, blocks), int)
        path[:, -1] = totals[-1].argmax(axis=1) - widest
        for block in range(blocks - 2, -1, -1):
            reachable = totals[block][records, path[:, [block + 1]] + steps + widest] - costs
            path[:, block] = path[:, block + 1] + steps[reachable.argmax(axis=1)]

        left, centre, right = (
            matches[np.arange(blocks), records, np.clip(path + side, 0, lags - 1)]
            for side in (-1, 0, 1)
        )
        bend = np.maximum(2 * centre - left - right, 0) + np.float32(costs[0] / widest + 1e-9)
        return (path + np.clip((right - left) / (2 * bend), -0.5, 0.5)).astype(np.float32)


def _unit_norm(stack: Stack) -> Stack:
    norms = np.sqrt(np.einsum("ijk,ijk->i", stack, stack))
    return stack / np.maximum(norms, 1e-12)[:, None, None]


def _best_within(values: Vector, reach: int, cost: float) -> Vector:
    """At each place, the largest of the values within `reach`, less `cost` for each step away.

    Strides of 1, 2, 4 and so on add up to every distance, so few passes are needed.
    """
    best, covered = values.copy(), 0
    while stride := min(covered + 1, reach - covered):
        moved = best - stride * cost
        np.maximum(best[stride:], moved[:-stride], out=best[stride:])
        np.maximum(best[:-stride], moved[stride:], out=best[:-stride])
        covered += stride
    return best


def _block_matches(guides: Stack, reference: Matrix, edges: Vector, reach: int) -> Stack:
    """(blocks, records, lags) products of each block of the reference with each lagged guide."""
    columns, longest = guides.shape[2], np.diff(edges).max()
    padded = np.pad(guides, ((0, 0), (reach, reach), (0, 0))).reshape(len(guides), -1)
    # Each block in turn lies on the diagonals of `lagged`, and zeros beside them.
    lagged = np.zeros((2 * reach + 1, (2 * reach + longest) * columns), guides.dtype)
    strides = lagged.strides[0] + columns * lagged.itemsize, lagged.itemsize
    diagonals = as_strided(lagged, (len(lagged), longest * columns), strides)
    matches = np.empty((len(edges) - 1, len(guides), len(lagged)), guides.dtype)
    for (start, stop), out in zip(itertools.pairwise(edges), matches, strict=True):
        size = (stop - start) * columns
        diagonals[:, :size], diagonals[:, size:] = reference[start:stop].ravel(), 0
        window = padded[:, start * columns : (stop + 2 * reach) * columns]
        np.matmul(window, lagged[:, : window.shape[1]].T, out=out)
    return matches
