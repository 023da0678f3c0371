"""Curves through many readings: least squares for all series at once, then Gaussian draws.

The noise of a reader grows with the signal, lingers from one reading to the next, and has spikes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular, toeplitz
from scipy.ndimage import median_filter

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.curves.sigmoids import FittedCurve, Series, prior_spreads, sigmoid, terms

_MOST_STEPS = 40
_SLACK = 0.3
_BENDINGS = (0.003, 0.03, 0.3)
_PHASE_COST = 4.0  # in log evidence, for the search that placed the phase
_SPIKE = 4.5  # standard deviations
_LEAST_NOISE = 2e-4  # of the range
# The share of the noise that lingers, and how much of that is left at the next reading.
_MEMORIES = [(0.0, 0.0), *product((0.4, 0.75, 0.97), (0.4, 0.7, 0.85, 0.94))]


@dataclass(frozen=True)
class _Readings:
    """(series, readings), padded at the end with weights of 0. A weight is 1 over the noise."""

    times: Matrix
    values: Matrix
    weights: Matrix

    def take(self, rows: Vector) -> "_Readings":
        return _Readings(self.times[rows], self.values[rows], self.weights[rows])


@dataclass(frozen=True)
class _Fit:
    """The posterior of the terms' weights, with the log evidence of its model."""

    evidence: Vector
    means: Matrix
    precisions: Stack
    variances: Vector  # of the noise, relative to the readings' weights


def fit_readings(
    every: Sequence[Series], draws: int, rng: Generator, keep_spikes: bool
) -> list[FittedCurve]:
    length = max(len(one.times) for one in every)
    real = np.arange(length) < np.array([len(one.times) for one in every])[:, None]
    times, values, calm = (
        np.array([np.r_[row, np.full(length - len(row), row[-1])] for row in rows], np.float32)
        for rows in zip(
            *((one.times, one.values, _calmed(one.values)) for one in every), strict=True
        )
    )
    zeros = np.array([[-one.floor / one.scale] for one in every])
    noise = _noise(_roughness(times, values), calm - zeros, real)
    values, spikes = _without_spikes(times, values, calm, noise, real & (not keep_spikes))
    readings = _Readings(times, values, (real / noise).astype(np.float32))

    ones = _least_squares(readings, _best_single(readings))
    twos = _least_squares(readings, _best_pair(readings))
    whitener = _whitener(readings, twos)
    models = [np.zeros((len(every), 0, 3), np.float32), ones, twos]
    fits = [_linear_fit(readings, phases, whitener) for phases in models]
    best = np.argmax([fit.evidence for fit in fits], axis=0)
    chosen = {at: (models[count][at], fits[count], at) for at, count in enumerate(best)}
    if len(rest := np.flatnonzero(best == 2)):
        some = readings.take(rest)
        threes = _least_squares(some, _one_more(some, twos[rest]))
        fit = _linear_fit(some, threes, whitener)
        for row in np.flatnonzero(fit.evidence > fits[2].evidence[rest]):
            chosen[rest[row]] = (threes[row], fit, row)

    curves = []
    for at, series in enumerate(every):
        phases, fit, row = chosen[at]
        free = max(len(series.times) - 1 - 4 * len(phases), 2)
        spread = np.sqrt(fit.variances[row] * free / rng.chisquare(free, draws // 2 + 1))
        normal = rng.standard_normal((len(fit.means[row]), len(spread))) * spread
        moves = np.linalg.solve(np.linalg.cholesky(fit.precisions[row]).T, normal).T
        weights = fit.means[row] + np.r_[moves, -moves][:draws]
        usual = np.sqrt(fit.variances[row]) * np.median(noise[at, real[at]]) * series.scale
        left_out = series.start + series.span * series.times[spikes[at, real[at]]]
        curves.append(FittedCurve(series, phases[None], weights, float(usual), tuple(left_out)))
    return curves


def _calmed(values: Vector) -> Vector:
    """A running median, which removes short spikes and leaves a rise as it is."""
    return median_filter(values, min(3 + 2 * (len(values) // 20), 11), mode="nearest")


def _roughness(times: Matrix, values: Matrix) -> Matrix:
    """Third differences in units of the noise, so that a smooth curve leaves almost nothing."""
    return np.pad(np.diff(values, 3) / np.sqrt(20), ((0, 0), (2, 1)), "edge")


def _noise(errors: Matrix, levels: Matrix, real: Matrix) -> Matrix:
    """The noise of each reading: a floor, and a part that grows with the level."""
    levels = levels**2 / (levels**2).max(axis=1, keepdims=True).clip(1e-12)
    growth = np.array([0, 1, 4, 16, 64, 256.0])[:, None, None]
    shapes = np.sqrt(1 + growth * levels)
    sizes = np.abs(errors) / shapes
    counts = real.sum(axis=1)
    medians = np.sort(np.where(real, sizes, np.inf))[:, np.arange(len(real)), counts // 2]
    sizes = np.minimum(sizes, 5 * medians[..., None] + (medians[..., None] == 0))
    scales = (1.25 * (sizes * real).sum(axis=-1) / counts).clip(_LEAST_NOISE)
    misfit = (counts * np.log(scales) + (np.log(shapes) * real).sum(axis=-1)).sum(axis=1)
    best = misfit.argmin()
    return scales[best][:, None] * shapes[best]


def _without_spikes(
    times: Matrix, values: Matrix, calm: Matrix, noise: Matrix, real: Matrix
) -> tuple[Matrix, Matrix]:
    spikes = real & (np.abs(values - calm) > _SPIKE * 1.5 * noise + 0.03)
    return np.where(spikes, calm, values), spikes


def _candidates() -> Matrix:
    widths = np.geomspace(0.03, 1, 6)
    return np.array(
        [
            (middle, np.log(width), 0)
            for width in widths
            for middle in np.linspace(0, 1, int(min(3 / width, 24)) + 2)
        ],
        np.float32,
    )


def _centred(readings: _Readings, values: Matrix) -> tuple[Matrix, Matrix]:
    """The candidates as unit vectors, and each series' projection on them, on an even grid."""
    grid = np.linspace(0, 1, 64)
    even = np.array([np.interp(grid, *row) for row in zip(readings.times, values, strict=True)])
    shapes = sigmoid(grid, _candidates())[0]
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    return shapes, even @ shapes.T


def _best_single(readings: _Readings) -> Stack:
    return _candidates()[np.abs(_centred(readings, readings.values)[1]).argmax(axis=1), None]


def _best_pair(readings: _Readings) -> Stack:
    shapes, scores = _centred(readings, readings.values)
    overlaps = shapes @ shapes.T
    first, second = np.nonzero(np.triu(overlaps < 0.97))
    overlap, a, b = overlaps[first, second], scores[:, first], scores[:, second]
    best = ((a**2 + b**2 - 2 * overlap * a * b) / (1 - overlap**2)).argmax(axis=1)
    return _candidates()[np.c_[first[best], second[best]]]


def _one_more(readings: _Readings, phases: Stack) -> Stack:
    errors = _errors(readings, phases)[0] / np.where(readings.weights > 0, readings.weights, 1)
    shapes, scores = _centred(readings, errors)
    held = sigmoid(np.linspace(0, 1, shapes.shape[1]), phases)[0]
    axes = np.linalg.qr((held - held.mean(axis=-1, keepdims=True)).mT)[0]
    news = 1.01 - ((shapes @ axes) ** 2).sum(axis=-1)
    return np.concatenate([phases, _candidates()[(scores**2 / news).argmax(axis=1), None]], axis=1)


def _errors(readings: _Readings, phases: Stack) -> tuple[Matrix, Matrix]:
    """The weighted residuals about plain sigmoids, and the best level and rises."""
    progress = sigmoid(readings.times[:, None], phases)[0]
    basis = np.concatenate([np.ones_like(progress[:, :1]), progress], 1) * readings.weights[:, None]
    basis, wanted = basis.astype(float), readings.values * readings.weights
    gram = basis @ basis.mT + np.eye(basis.shape[1])
    rises = np.linalg.solve(gram, basis @ wanted[..., None])
    return wanted - (rises.mT @ basis)[:, 0], rises[..., 0]


def _least_squares(readings: _Readings, phases: Stack) -> Stack:
    """Levenberg and Marquardt's steps for all series at once, under a mild prior."""
    count = phases.shape[1]
    rises = _errors(readings, phases)[1]
    state = np.c_[rises, phases.reshape(len(phases), -1)]
    centre = np.r_[np.zeros(1 + count), np.tile([0.5, np.log(0.25), 0], count)]
    pull = np.r_[0.3, np.ones(count), np.tile([2, 0.7, 0.6], count)] ** 2
    gaps = np.diff(readings.times).max(axis=1, keepdims=True)
    low = np.r_[np.full(1 + count, -30), np.tile([-1, 0, -4], count)] + np.zeros_like(state)
    low[:, 2 + count :: 3] = np.log(gaps.clip(max=0.05) / 2)
    high = np.r_[np.full(1 + count, 30), np.tile([2, 1.5, 3.5], count)]

    def linearised(rows: Vector, at: Matrix) -> tuple[Vector, Stack, Matrix]:
        some = readings.take(rows)
        values, slopes = _values_and_slopes(some.times, at.astype(np.float32), count)
        errors, slopes = (some.values - values) * some.weights, slopes * some.weights[:, None]
        # Where the shape is not quite a sigmoid, the misfit takes the place of the noise.
        readings_count = (some.weights > 0).sum(axis=1)
        variance = ((errors.astype(float) ** 2).sum(axis=1) / readings_count).clip(1e-2)
        cost = readings_count * np.log(variance) + (pull * (at - centre) ** 2).sum(axis=1)
        slopes = slopes.astype(float)
        curvature = slopes @ slopes.mT / variance[:, None, None] + np.diag(pull)
        downhill = (slopes @ errors[..., None])[..., 0] / variance[:, None] - pull * (at - centre)
        return cost, curvature, downhill

    rows, damping = np.arange(len(state)), np.full(len(state), 1e-2)
    cost, curvature, downhill = linearised(rows, state)
    for _ in range(_MOST_STEPS):
        damped = curvature[rows] * (1 + damping[rows, None, None] * np.eye(state.shape[1]))
        step = np.linalg.solve(damped, downhill[rows, :, None])[..., 0]
        trial = (state[rows] + step).clip(low[rows], high)
        new = linearised(rows, trial)
        gain = cost[rows] - new[0]
        better = gain > 0
        for kept, found in zip((state, cost, curvature, downhill), (trial, *new), strict=True):
            kept[rows[better]] = found[better]
        damping[rows] = (damping[rows] * np.where(better, 0.2, 6)).clip(1e-9)
        rows = rows[np.where(better, gain > 0.1, damping[rows] < 1e3)]
        if not len(rows):
            break
    return state[:, 1 + count :].reshape(phases.shape).astype(np.float32)


def _values_and_slopes(times: Matrix, state: Matrix, count: int) -> tuple[Matrix, Stack]:
    rises, phases = state[:, 1 : 1 + count, None], state[:, 1 + count :].reshape(-1, count, 3)
    progress, slope, place = sigmoid(times[:, None], phases)
    skewed = sigmoid(times[:, None], phases + np.array([0, 0, 0.02], np.float32))[0]
    slopes = np.ones((len(state), state.shape[1], times.shape[1]), np.float32)
    slopes[:, 1 : 1 + count] = progress
    slopes[:, 1 + count :: 3] = -rises * np.exp(-phases[..., 1:2]) * slope
    slopes[:, 2 + count :: 3] = -rises * slope * place
    slopes[:, 3 + count :: 3] = rises / 0.02 * (skewed - progress)
    return state[:, :1] + (rises * progress).sum(axis=1), slopes


def _whitener(readings: _Readings, phases: Stack) -> Matrix:
    """The matrix that takes the memory out of the noise, as some of the series show it."""
    rows = np.unique(np.linspace(0, len(phases) - 1, 24).astype(int))
    some, lags = readings.take(rows), np.arange(readings.times.shape[1])
    whiteners, scores = [], []
    for share, memory in _MEMORIES:
        root = np.linalg.cholesky(toeplitz(np.where(lags, share * memory**lags, 1)))
        whiteners.append(solve_triangular(root, np.eye(len(lags)), lower=True).T)
        volume = ((some.weights > 0) * np.log(np.diag(root))).sum()
        scores.append(_linear_fit(some, phases[rows], whiteners[-1]).evidence.sum() - volume)
    return whiteners[int(np.argmax(scores))]


def _linear_fit(readings: _Readings, phases: Stack, whitener: Matrix) -> _Fit:
    """Bends each series' phases as far as its evidence asks."""
    real = readings.weights > 0
    counts, count = real.sum(axis=1), phases.shape[1]
    both = np.concatenate([terms(readings.times, phases), readings.values[:, None]], axis=1)
    weighted = (both * readings.weights[:, None]).astype(float).reshape(-1, len(whitener))
    white = (weighted @ whitener).reshape(both.shape) * real[:, None]
    products = white @ white.mT
    gram, moments, total = products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1]
    rises = np.abs(_errors(readings, phases)[1][:, 1:]).clip(0.02) if count else phases[..., 0]
    fits = []
    for bending in _BENDINGS:
        spreads, variance = prior_spreads(rises, _SLACK, bending), np.ones(len(gram))
        for _ in range(2):
            precision = (
                gram + variance[:, None, None] * np.eye(gram.shape[1]) / spreads[:, None] ** 2
            )
            means = np.linalg.solve(precision, moments[..., None])[..., 0]
            misfit = total - (means * moments).sum(axis=1)
            volume = np.linalg.slogdet(precision)[1] + np.log(spreads**2 / variance[:, None]).sum(1)
            variance = (misfit / counts).clip(1e-2)
        evidence = -0.5 * (counts * np.log(variance) + volume) - _PHASE_COST * count
        fits.append((evidence, means, precision, variance))
    best = np.argmax([fit[0] for fit in fits], axis=0), np.arange(len(gram))
    return _Fit(*(np.array(part)[best] for part in zip(*fits, strict=True)))
