"""Alignment by the places of the tops, so that a run moves only when several peaks ask for it.

Two standards of one compound each must not be laid on each other, as matching whole traces would.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from inoculum.core.arrays import Matrix, Vector
from inoculum.preprocessing.warping import warp
from inoculum.quantification.traces.grid import SIGMA, Gridded
from inoculum.quantification.traces.tops import CLEAR, Tops, concavity, noise_of, second_highest

MOST_SHARE, MOST_LAG = 0.07, 100 * SIGMA  # a run moves by no more than either
BLOCK, STEPS = 10 * SIGMA, 7  # a block's lag differs from the last one's by at most so many points
STEADY = 5 * SIGMA // 2  # a run that lies further off has drifted
STIFF, SUPPLE = 3.0, 0.4  # the cost of stretching a steady run, and one that has drifted
NEAR_TOLL, FAR_TOLL = 0.5, 1.2  # in peaks that meet
NEGLIGIBLE = 0.3 * SIGMA  # a mean lag that the fit of each peak takes up


class Aligned(NamedTuple):
    """Runs, their tops and their noise on the reference's points, and the `lags` that did it."""

    runs: Gridded
    tops: Tops
    noise: Matrix
    lags: Matrix

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        runs, tops, noise, lags = zip(*parts, strict=True)
        firsts = np.cumsum([0, *map(len, lags)])
        return cls(
            Gridded._make(map(np.concatenate, zip(*runs, strict=True))),
            Tops.joined(*(x._replace(runs=x.runs + firsts[at]) for at, x in enumerate(tops))),
            np.concatenate(noise),
            np.concatenate(lags),
        )


def align(runs: Gridded, tops: Tops, reference: Vector) -> Aligned:
    lags = _find_lags(tops, len(runs.values), reference)
    places = np.arange(len(reference)) + lags
    within = np.abs(places - places.clip(0, len(reference) - 1)) < SIGMA
    covered, saturated = warp(runs.covered * 1.0, lags) > 0.5, warp(runs.saturated * 1.0, lags) > 0
    moved = Gridded(warp(runs.values, lags), covered & within, saturated, runs.rounding)
    noise = noise_of(concavity(runs.values, 1), runs)
    return Aligned(moved, _moved(tops, lags), warp(noise, lags), lags)


def learn_reference(tops: Tops, runs: int, points: int) -> Vector:
    """How much a top at each point is worth: first by the most typical run, then by all."""
    combs = _combs(tops, runs, points)
    blurred = gaussian_filter1d(combs, 2 * SIGMA)
    reference = combs[np.argmax(blurred @ blurred.mean(axis=0))]
    for _ in range(2 * (runs > 1)):
        lags = _find_lags(tops, runs, reference)
        # Without the median lag the reference stays where most runs have their peaks.
        moved = _moved(tops, lags - np.median(lags, axis=0))
        mean = _combs(moved, runs, points).mean(axis=0)
        reference = mean / np.sqrt(np.maximum(maximum_filter1d(mean, 6 * SIGMA + 1), 1e-9))
    return reference


def _find_lags(tops: Tops, runs: int, reference: Vector) -> Matrix:
    """How many points later than the reference each run lies, at each of the reference's points."""
    tops, weights = _weighted(tops)
    reach = max(STEADY, min(int(MOST_SHARE * len(reference)), MOST_LAG))
    lags, grid = np.arange(-reach, reach + 1), np.arange(len(reference))
    matches = weights[:, None] * np.interp(tops.places[:, None] - lags, grid, reference, 0, 0)
    scores = np.zeros((len(grid) // BLOCK + 1, runs, len(lags)), np.float32)
    block_of = (tops.places // BLOCK).astype(int)
    np.add.at(scores, (block_of, tops.runs), matches - 1e-5 * np.abs(lags))
    # Each top pays for a near move, or a lone peak would slide onto a commoner neighbour.
    weighed, close = np.zeros((*scores.shape[:2], 1), np.float32), np.abs(lags) <= STEADY
    np.add.at(weighed, (block_of, tops.runs), weights[:, None])
    tolls = NEAR_TOLL * weighed * (lags[close] / STEADY) ** 2
    near, steady = _best_paths(scores[..., close] - tolls, STIFF)
    far, drifted = _best_paths(scores, SUPPLE)
    # A far move must gain more than chance would, and more than one peak can give.
    toll = np.maximum(FAR_TOLL, 0.3 * np.sqrt(np.bincount(tops.runs, weights**2, runs)))
    paths = np.where((drifted > steady + toll)[:, None], far - reach, near - STEADY)

    found = np.zeros((runs, len(grid)))
    for run in np.flatnonzero(paths.any(axis=1)):
        own = np.flatnonzero(tops.runs == run)
        lag = paths[run, block_of[own]]
        trust = matches[own, lag + reach]
        if trust @ np.abs(lag) > NEGLIGIBLE * trust.sum():
            found[run] = _smoothed(tops.places[own], lag, trust, reference)
    return found


def _moved(tops: Tops, lags: Matrix) -> Tops:
    places, grid = tops.places.copy(), np.arange(lags.shape[1])
    for run in np.flatnonzero(lags.any(axis=1)):
        own = tops.runs == run
        places[own] -= np.interp(places[own], grid + lags[run], lags[run])
    return tops._replace(places=places)


def _weighted(tops: Tops) -> tuple[Tops, Vector]:
    """The clear tops. Each counts a fifth less for every tenfold that it is lower."""
    tops = tops.where(tops.clarity > CLEAR)
    return tops, (1 + np.log10(tops.heights / second_highest(tops)) / 5).clip(0.3, 1)


def _combs(tops: Tops, runs: int, points: int) -> Matrix:
    tops, weights = _weighted(tops)
    near = tops.places.round().astype(int)[:, None] + np.arange(-4 * SIGMA, 4 * SIGMA + 1)
    teeth = weights[:, None] * np.exp(-0.5 * ((near - tops.places[:, None]) / SIGMA) ** 2)
    combs = np.zeros((runs, points))
    np.maximum.at(combs, (tops.runs[:, None], near.clip(0, points - 1)), teeth)
    return combs


def _best_paths(totals: Matrix, stiffness: float) -> tuple[Matrix, Vector]:
    """From (blocks, runs, lags) scores: the place of each run's lag in each block; its score."""
    blocks, runs, lags = totals.shape
    steps = np.arange(-STEPS, STEPS + 1)
    costs = (stiffness * steps**2 / (SIGMA * BLOCK)).astype(np.float32)
    totals = np.pad(totals, ((0, 0), (0, 0), (STEPS, STEPS)), constant_values=-np.inf)
    for block in range(1, blocks):
        before = [totals[block - 1, :, at : at + lags] - cost for at, cost in enumerate(costs)]
        totals[block, :, STEPS:-STEPS] += np.maximum.reduce(before)
    paths, rows = np.empty((runs, blocks), int), np.arange(runs)[:, None]
    paths[:, -1] = totals[-1].argmax(axis=1)
    for block in range(blocks - 2, -1, -1):
        reachable = totals[block][rows, paths[:, [block + 1]] + steps] - costs
        paths[:, block] = paths[:, block + 1] + steps[reachable.argmax(axis=1)]
    return paths - STEPS, totals[-1].max(axis=1)


def _smoothed(places: Vector, lags: Vector, trust: Vector, reference: Vector) -> Vector:
    """A stiff line through the tops' own lags. One that strays, as when overloaded, counts less."""
    grid = np.arange(len(reference))
    near = (places - lags).round().astype(int)[:, None] + np.arange(-SIGMA, SIGMA + 1)
    pull = reference[near.clip(0, grid[-1])] ** 8 + 1e-30
    met = (pull * near).sum(axis=1) / pull.sum(axis=1)
    knots = np.linspace(0, grid[-1], min(len(grid) // (2 * BLOCK), 100) + 2)
    hats = np.maximum(0, 1 - np.abs(met[:, None] - knots) / knots[1])
    slopes, bends = (np.diff(np.eye(len(knots)), order, axis=0) for order in (1, 2))
    # The further a run has drifted, the more its drift may bend.
    typical = np.sqrt(np.average(lags**2, weights=trust)) / SIGMA
    penalty = (0.05 * slopes.T @ slopes + bends.T @ bends) / (0.5 + 1.5 * typical) ** 2
    penalty += 1e-9 * np.eye(len(knots))
    weights = trust
    for _ in range(3):
        weighted = hats.T * weights
        at_knots = np.linalg.solve(weighted @ hats + penalty, weighted @ (places - met))
        weights = trust / (1 + ((hats @ at_knots - places + met) / (0.5 * SIGMA)) ** 2)
    return np.interp(grid, knots, at_knots)
