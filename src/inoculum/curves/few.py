"""Curves through few samples: thousands of plausible shapes, each weighed by how well it fits.

The weights of a shape's terms are integrated out, so series that share their times share the work.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.curves.sigmoids import FittedCurve, Series, prior_spreads, sigmoid, terms

_SHAPES = 3000
_PHASES = (0.1, 0.65, 0.25)  # the prior chance of none, one and two
_NOISES = np.geomspace(0.004, 0.5, 8)  # as shares of a series' range
_SLACK, _BENDING = 0.05, 0.08


@dataclass(frozen=True)
class _Shapes:
    phases: Stack  # (shapes, 2, 3)
    spreads: Matrix  # (shapes, terms)
    basis: Stack  # (shapes, terms, times), in units of the spreads
    axes: Stack  # (shapes, times, times): the eigenvectors of the samples' covariance
    variances: Matrix  # (shapes, times): its eigenvalues


def weigh_shapes(
    every: Sequence[Series], draws: int, rng: Generator
) -> tuple[list[FittedCurve], Vector]:
    """The curves, and for each series the effective number of shapes that fit it."""
    alike = defaultdict(list)
    for at, series in enumerate(every):
        alike[series.times.round(3).tobytes()].append(at)
    seed = int(rng.integers(2**31))
    evidence = np.empty((len(every), len(_NOISES)))
    chosen = np.empty((len(every), len(_NOISES), draws), int)
    counts = np.empty_like(evidence)
    for members in alike.values():
        shapes = _shapes(every[members[0]].times, seed)
        values = np.array([every[at].values for at in members], np.float32)
        squares = (values @ shapes.axes) ** 2  # (shapes, series, times)
        variances = shapes.variances[:, :, None] + (_NOISES**2).astype(np.float32)
        fits = -0.5 * (squares @ (1 / variances) + np.log(variances).sum(axis=1)[:, None])
        for at, fit in zip(members, fits.transpose(1, 2, 0), strict=True):
            best = fit.max(axis=1)
            chances = np.exp(np.maximum(fit - best[:, None], -60))
            sums = chances.cumsum(axis=1)
            evidence[at] = best + np.log(sums[:, -1])
            counts[at] = sums[:, -1] ** 2 / (chances**2).sum(axis=1)
            steps = (rng.permutation(draws) + 0.5) / draws
            chosen[at] = [np.searchsorted(row, steps * row[-1]) for row in sums]

    noises = _noise_chances(every, evidence)
    curves = {}
    for members in alike.values():
        for at in members:
            levels = rng.choice(len(_NOISES), draws, p=noises[at])
            picks = chosen[at, levels, np.arange(draws)]
            curves[at] = _through(every[at], picks, _NOISES[levels], seed, rng)
    return [curves[at] for at in range(len(every))], (noises * counts).sum(axis=1)


def _shapes(times: Vector, seed: int, picks: Vector | slice = slice(None)) -> _Shapes:
    phases, rises = (one[picks] for one in _prior(times, seed))
    spreads = prior_spreads(rises, _SLACK, _BENDING)
    basis = terms(times.astype(np.float32), phases.astype(np.float32)) * spreads[:, :, None]
    variances, axes = np.linalg.eigh(basis.mT @ basis)
    return _Shapes(phases, spreads, basis, axes.astype("f"), variances.clip(0).astype("f"))


def _prior(times: Vector, seed: int) -> tuple[Stack, Matrix]:
    """Phases, and the rough size of their rises."""
    rng = np.random.default_rng(seed)
    size = (_SHAPES, 2)
    place = rng.uniform([-0.15, 0.1], [1.3, 1], size)
    # People sample often when things move fast, so half the middles follow the samples' ranks.
    by_rank = np.interp(place, np.linspace(0, 1, len(times)), times)
    middle = np.where((rng.random(size) < 0.5) & (place > 0) & (place < 1), by_rank, place)
    early = max(np.quantile(times, 0.2), 0.01)
    width = np.log([0.7, 0.4] * (np.abs(middle) + early)) + rng.normal(0, 0.7, size)
    phases = np.stack([middle, width, rng.normal(0, 1.3, size)], axis=-1)
    seen = np.ptp(sigmoid(np.array([0.0, 1.0]), phases)[0], axis=-1)
    used = rng.choice(3, (_SHAPES, 1), p=_PHASES) > np.arange(2)
    return phases, used * [0.5, 0.25] / np.maximum(seen, 0.03)


def _noise_chances(every: Sequence[Series], evidence: Matrix) -> Matrix:
    """Of each level of noise in each series. Few samples cannot tell it, so all series are asked.

    They share a floor of noise, and a part that is proportional to their size.
    """
    scales, sizes = np.array([(one.scale, one.size) for one in every]).T
    floors = np.median(scales) * np.geomspace(0.002, 0.5, 9)
    usual = np.hypot(floors[:, None, None], np.geomspace(0.001, 0.2, 8)[:, None] * sizes)
    shares = (usual.reshape(-1, len(every), 1) / scales[:, None]).clip(_NOISES[0], _NOISES[-1])
    joint = softmax(-3 * np.log1p(np.log(_NOISES / shares) ** 2), axis=-1) * softmax(evidence, 1)
    joint += 1e-300
    # Most assays are good to a few percent.
    expected = -0.5 * (np.log(np.median(shares[..., 0], axis=1) / 0.025) / 1.2) ** 2
    fits = np.log(joint.sum(axis=-1)).sum(axis=-1) + expected
    given = joint / joint.sum(axis=-1, keepdims=True)
    return np.tensordot(np.exp(fits - logsumexp(fits)), given, 1)


def _through(
    series: Series, picks: Vector, noises: Vector, seed: int, rng: Generator
) -> FittedCurve:
    """Draws weights from the prior, and moves them just enough to meet the noisy samples."""
    phases, rises = (one[picks] for one in _prior(series.times, seed))
    spreads = prior_spreads(rises, _SLACK, _BENDING)
    basis = terms(series.times.astype("f"), phases.astype("f")) * spreads[:, :, None]
    weights = rng.standard_normal(spreads.shape)
    errors = noises[:, None] * rng.standard_normal((len(picks), len(series.times)))
    gaps = series.values + errors - (weights[:, None] @ basis)[:, 0]
    covariance = basis.mT @ basis + noises[:, None, None] ** 2 * np.eye(len(series.times))
    weights += (basis @ np.linalg.solve(covariance, gaps[..., None]))[..., 0]
    return FittedCurve(series, phases, weights * spreads, float(np.median(noises)) * series.scale)
