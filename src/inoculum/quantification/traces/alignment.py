"""Alignment by the places of the tops, so that a run moves only when several peaks ask for it.

Two standards of one compound each must not be laid on each other, as matching whole traces would.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from inoculum.core.arrays import Matrix, Vector
from inoculum.quantification.traces.grid import SIGMA
from inoculum.quantification.traces.tops import CLEAR, Tops, second_highest

MOST_SHIFT = 0.07  # of the run
BLOCK, STEPS = 10 * SIGMA, 7  # a block's lag differs from the last one's by at most so many points
STIFFNESS = 2.0
NEGLIGIBLE = 0.4 * SIGMA  # which the fit of each peak takes up


def learn_reference(tops: Tops, runs: int, points: int) -> Vector:
    """How much a top at each point is worth: first by the most typical run, then by all."""
    combs = _combs(tops, runs, points)
    blurred = gaussian_filter1d(combs, 2 * SIGMA)
    reference = combs[np.argmax(blurred @ blurred.mean(axis=0))]
    for _ in range(2 * (runs > 1)):
        lags = find_lags(tops, runs, reference)
        # Without the median lag the reference stays where most runs have their peaks.
        moved = aligned_tops(tops, lags - np.median(lags, axis=0))
        mean = _combs(moved, runs, points).mean(axis=0)
        reference = mean / np.sqrt(np.maximum(_nearby(mean), 1e-9))
    return reference


def find_lags(tops: Tops, runs: int, reference: Vector) -> Matrix:
    """How many points later than the reference each run lies, at each of the reference's points."""
    points = len(reference)
    tops, weights = _weighted(tops)
    reach = max(3 * SIGMA, int(MOST_SHIFT * points))
    lags, blocks = np.arange(-reach, reach + 1), points // BLOCK + 1
    matches = np.interp(tops.places[:, None] - lags, np.arange(points), reference, 0, 0)
    # A far move must gain more than chance would, and more than one peak can give.
    total, squares = (np.bincount(tops.runs, weights**power)[tops.runs] for power in (1, 2))
    toll = np.maximum(1.5, 0.6 * np.sqrt(squares)) / total
    matches -= toll[:, None] * np.minimum(1, (lags / (3 * SIGMA)) ** 2)
    scores = np.zeros((blocks, runs, len(lags)), np.float32)
    block_of = (tops.places // BLOCK).astype(int)
    np.add.at(scores, (block_of, tops.runs), (weights[:, None] * matches).astype(np.float32))
    paths = lags[_best_paths(scores - 1e-6 * np.abs(lags).astype(np.float32))]

    found, grid = np.zeros((runs, points)), np.arange(points)
    for run in np.flatnonzero(np.abs(paths).max(axis=1) > 0):
        own = tops.runs == run
        lag = paths[run, block_of[own]]
        trust = weights[own] * np.interp(tops.places[own] - lag, grid, reference, 0, 0)
        if trust.sum() > 0:
            found[run] = _smoothed(tops.places[own], lag, trust, reference)
    return found * (np.abs(found).max(axis=1, keepdims=True) > NEGLIGIBLE)


def aligned_tops(tops: Tops, lags: Matrix) -> Tops:
    places, grid = tops.places.copy(), np.arange(lags.shape[1])
    for run in np.flatnonzero(lags.any(axis=1)):
        own = tops.runs == run
        places[own] -= np.interp(places[own], grid + lags[run], lags[run])
    return tops._replace(places=places)


def aligned(values: Matrix, lags: Matrix, outside: float | None = None) -> Matrix:
    grid = np.arange(values.shape[1])
    pairs = zip(values, lags, strict=True)
    return np.array([np.interp(grid + lag, grid, row, outside, outside) for row, lag in pairs])


def _weighted(tops: Tops) -> tuple[Tops, Vector]:
    """The clear tops. Each counts a third less for every tenfold that it is lower."""
    tops = tops.where(tops.clarity > CLEAR)
    return tops, (1 + np.log10(tops.heights / second_highest(tops)) / 3).clip(0.1, 1)


def _combs(tops: Tops, runs: int, points: int) -> Matrix:
    tops, weights = _weighted(tops)
    near = tops.places.round().astype(int)[:, None] + np.arange(-4 * SIGMA, 4 * SIGMA + 1)
    teeth = weights[:, None] * np.exp(-0.5 * ((near - tops.places[:, None]) / SIGMA) ** 2)
    combs = np.zeros((runs, points))
    np.maximum.at(combs, (tops.runs[:, None], near.clip(0, points - 1)), teeth)
    return combs


def _nearby(values: Vector) -> Vector:
    return np.lib.stride_tricks.sliding_window_view(np.pad(values, SIGMA), 2 * SIGMA + 1).max(1)


def _best_paths(totals: Matrix) -> Matrix:
    """From (blocks, runs, lags) scores, each run's place among the lags in each block."""
    blocks, runs, lags = totals.shape
    steps = np.arange(-STEPS, STEPS + 1)
    costs = (STIFFNESS * steps**2 / (SIGMA * BLOCK)).astype(np.float32)
    totals = np.pad(totals, ((0, 0), (0, 0), (STEPS, STEPS)), constant_values=-np.inf)
    for block in range(1, blocks):
        before = [totals[block - 1, :, at : at + lags] - cost for at, cost in enumerate(costs)]
        totals[block, :, STEPS:-STEPS] += np.maximum.reduce(before)
    paths, rows = np.empty((runs, blocks), int), np.arange(runs)[:, None]
    paths[:, -1] = totals[-1].argmax(axis=1)
    for block in range(blocks - 2, -1, -1):
        reachable = totals[block][rows, paths[:, [block + 1]] + steps] - costs
        paths[:, block] = paths[:, block + 1] + steps[reachable.argmax(axis=1)]
    return paths - STEPS


def _smoothed(places: Vector, lags: Vector, trust: Vector, reference: Vector) -> Vector:
    """A stiff line through the tops' own lags. One that strays, as when overloaded, counts less."""
    grid = np.arange(len(reference))
    near = (places - lags).round().astype(int)[:, None] + np.arange(-SIGMA, SIGMA + 1)
    pull = reference[near.clip(0, grid[-1])] ** 8 + 1e-30
    met = (pull * near).sum(axis=1) / pull.sum(axis=1)
    knots = np.linspace(0, grid[-1], min(len(grid) // (2 * BLOCK), 100) + 2)
    hats = np.maximum(0, 1 - np.abs(met[:, None] - knots) / knots[1])
    slopes, bends = (np.diff(np.eye(len(knots)), order, axis=0) for order in (1, 2))
    penalty = 0.02 * slopes.T @ slopes + bends.T @ bends + 1e-9 * np.eye(len(knots))
    weights = trust
    for _ in range(3):
        weighted = hats.T * weights
        at_knots = np.linalg.solve(weighted @ hats + penalty, weighted @ (places - met))
        weights = trust / (1 + ((hats @ at_knots - places + met) / (0.5 * SIGMA)) ** 2)
    return np.interp(grid, knots, at_knots)
