"""Curves through few samples: thousands of plausible shapes, each weighed by how well it fits.

The weights of a shape's terms are integrated out, so series that share their times share the work.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.curves.sigmoids import FEW_TERMS, FittedCurve, Series, prior_spreads, sigmoid, terms

_SHAPES = 3000
_PHASES = (0.1, 0.65, 0.25)  # the prior chance of none, one and two
_NOISES = np.geomspace(0.004, 0.5, 8)  # as shares of a series' range
_SLACK, _BENDING = 0.05, 0.08


def weigh_shapes(every: Sequence[Series], draws: int, rng: Generator) -> list[FittedCurve]:
    alike = defaultdict(list)
    for at, series in enumerate(every):
        alike[series.times.round(3).tobytes()].append(at)
    seed = int(rng.integers(2**31))
    evidence = np.empty((len(every), len(_NOISES)))
    chosen = np.empty((len(every), len(_NOISES), draws), int)
    for members in alike.values():
        times = every[members[0]].times
        basis = _basis(times, *_prior(times, seed))[0]
        variances, axes = (one.astype("f") for one in np.linalg.eigh(basis.mT @ basis))
        values = np.array([every[at].values for at in members], "f")
        squares = (values @ axes) ** 2  # (shapes, series, times)
        variances = variances.clip(0)[:, :, None] + (_NOISES**2).astype("f")
        fits = -0.5 * (squares @ (1 / variances) + np.log(variances).sum(axis=1)[:, None])
        for at, fit in zip(members, fits.transpose(1, 2, 0), strict=True):
            best = fit.max(axis=1)
            sums = np.exp(np.maximum(fit - best[:, None], -60)).cumsum(axis=1)
            evidence[at] = best + np.log(sums[:, -1])
            steps = (rng.permutation(draws) + 0.5) / draws
            chosen[at] = [np.searchsorted(row, steps * row[-1]) for row in sums]

    noises = _noise_chances(every, evidence)
    curves = {}
    for members in alike.values():
        phases, rises = _prior(every[members[0]].times, seed)
        for at in members:
            levels = rng.choice(len(_NOISES), draws, p=noises[at])
            picks = chosen[at, levels, np.arange(draws)]
            curves[at] = _through(every[at], phases[picks], rises[picks], _NOISES[levels], rng)
    return [curves[at] for at in range(len(every))]


def _basis(times: Vector, phases: Stack, rises: Matrix) -> tuple[Stack, Matrix]:
    """The terms of each shape in units of their prior spreads, and those spreads."""
    spreads = prior_spreads(rises, _SLACK, _BENDING)
    return terms(times.astype("f"), phases.astype("f"), FEW_TERMS) * spreads[:, :, None], spreads


def _prior(times: Vector, seed: int) -> tuple[Stack, Matrix]:
    """Phases, and the rough size of their rises."""
    rng = np.random.default_rng(seed)
    size = (_SHAPES, 2)
    place = rng.uniform([-0.15, 0.1], [1.3, 1], size)
    # People sample often when things move fast, so half the middles follow the samples' ranks.
    by_rank = np.interp(place, np.linspace(0, 1, len(times)), times)
    middle = np.where((rng.random(size) < 0.5) & (place > 0) & (place < 1), by_rank, place)
    early = max(np.quantile(times, 0.2), 0.01)
    width = np.log((np.abs(middle) + early) * [0.7, 0.4]) + rng.normal(0, 0.7, size)
    straightness = rng.normal(-0.2, 0.8, size).clip(0, 2)
    phases = np.stack(
        [middle, width, rng.normal(-0.3, 2, size).clip(-4, 3.5), straightness], axis=-1
    )
    # Some are fastest at the start, as a first-order reaction is.
    prompt = phases[: _SHAPES // 8, 0]
    prompt[:, 0], prompt[:, 2:] = -rng.random(len(prompt)) * np.exp(prompt[:, 1]), (-2, 0)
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
    excess = np.log(np.maximum(_NOISES * (scales / _most_noise(every))[:, None], 1))
    chances = softmax(-3 * np.log1p(np.log(_NOISES / shares) ** 2), axis=-1)
    joint = chances * softmax(evidence - 8 * excess**2, axis=1)
    joint += 1e-300
    # Most assays are good to a few percent.
    expected = -0.5 * (np.log(np.median(shares[..., 0], axis=1) / 0.025) / 1.2) ** 2
    fits = np.log(joint.sum(axis=-1)).sum(axis=-1) + expected
    given = joint / joint.sum(axis=-1, keepdims=True)
    return np.tensordot(np.exp(fits - logsumexp(fits)), given, 1)


def _most_noise(every: Sequence[Series]) -> Vector:
    """What parts each series from its like, since a bump that other batches repeat is no noise."""
    most, sizes = np.full(len(every), np.inf), np.array([len(one.times) for one in every])
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size).tolist()
        if len(rows) > 2:
            values = np.array([every[at].floor + every[at].scale * every[at].values for at in rows])
            apart = np.sort(cdist(values, values))[:, max(2, len(rows) // 8)]
            most[rows] = np.maximum(apart / np.sqrt(size), 0.02 * np.ptp(values, axis=1))
    return most


def _through(
    series: Series, phases: Stack, rises: Matrix, noises: Vector, rng: Generator
) -> FittedCurve:
    """Draws weights from the prior, and moves them just enough to meet the noisy samples."""
    basis, spreads = _basis(series.times, phases, rises)
    weights = rng.standard_normal(spreads.shape)
    errors = noises[:, None] * rng.standard_normal((len(phases), len(series.times)))
    gaps = series.values + errors - (weights[:, None] @ basis)[:, 0]
    covariance = basis.mT @ basis + noises[:, None, None] ** 2 * np.eye(len(series.times))
    weights += (basis @ np.linalg.solve(covariance, gaps[..., None]))[..., 0]
    return FittedCurve(series, phases, weights * spreads, float(np.median(noises)) * series.scale)
