"""Curves through many readings: the best phases, bent as the readings ask, and Gaussian draws.

The noise of a reader grows with the signal, lingers from one reading to the next, and has spikes.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular, toeplitz
from scipy.ndimage import maximum_filter1d, median_filter

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.curves.least_squares import Readings, one_more_phase, one_phase, pooled, two_phases
from inoculum.curves.sigmoids import ALL_TERMS, FittedCurve, Series, prior_spreads, terms

_SLACK, _LOOSE = 0.3, np.array([1.0, 0.4])
_BENDINGS = np.array([0.003, 0.03, 0.3])
_LEAST_BENDING = 0.03  # that the draws allow for, since no real curve is quite a sigmoid
_PHASE_COST = 4.0  # in log evidence, for the search that placed the phase
_VISIBLE = 0.01  # a misfit, as a share of the measure's range
_SPIKE = 4.5  # standard deviations
_LEAST_NOISE = 5e-4  # of a series' range
# The share of the noise that lingers, and how much of that is left at the next reading.
_MEMORIES = [(0.0, 0.0), *product((0.4, 0.75, 0.97), (0.4, 0.7, 0.85, 0.94))]


class _Fit(NamedTuple):
    """For each series. `variance` is that of the noise, relative to the readings' weights."""

    evidence: Vector
    bending: Vector
    variance: Vector
    misfit: Vector


def fit_readings(
    every: Sequence[Series], draws: int, rng: Generator, keep_spikes: bool
) -> list[FittedCurve]:
    ranges = [np.ptp(np.quantile(one.values, [0.03, 0.97])) * one.scale for one in every]
    visible = _VISIBLE * np.quantile(ranges, 0.9) / np.array([one.scale for one in every])
    readings, spikes = _weighed(every, visible, keep_spikes)
    models = [np.zeros((len(every), 0, 4), "f"), one_phase(readings), two_phases(readings)]
    correlation, whitener = _memory(readings, models[2])
    fits = [_linear_fit(readings, phases, whitener) for phases in models]
    counts, best = np.zeros(len(every), int), fits[0]
    for count in (1, 2):
        is_better = _prefers(fits[count], best, visible)
        counts[is_better], best = count, _Fit(*np.where(is_better, fits[count], best))
    is_open = ((counts == 2) | (best.misfit > visible)) & (readings.counts > 30)
    models.append(np.zeros((len(every), 3, 4), "f"))
    if is_open.any():
        models[3][is_open] = one_more_phase(some := readings.take(is_open), models[2][is_open])
        fit = _linear_fit(some, models[3][is_open], whitener)
        is_better = _prefers(fit, _Fit(*np.array(best)[:, is_open]), visible[is_open])
        counts[np.flatnonzero(is_open)[is_better]] = 3

    curves = {}
    for count in np.unique(counts):
        rows = np.flatnonzero(counts == count)
        some, phases = readings.take(rows), models[count][rows]
        phases, loose = pooled(some, phases) if phases.size else (phases, _LOOSE)
        fit = _linear_fit(some, phases, whitener)
        weights, noises = _drawn(some, phases, loose, fit, correlation, draws, rng)
        for row, at in enumerate(rows.tolist()):
            series = every[at]
            left_out = series.start + series.span * readings.times[at, spikes[at]].astype(float)
            noise = float(noises[row] * series.scale)
            curves[at] = FittedCurve(series, phases[[row]], weights[row], noise, tuple(left_out))
    return [curves[at] for at in range(len(every))]


def _prefers(richer: _Fit, simpler: _Fit, visible: Vector) -> Vector:
    """A misfit that can be seen might pass for lingering noise, but is better fitted."""
    is_plain = simpler.misfit > np.maximum(visible, 1.5 * richer.misfit)
    return is_plain | (richer.evidence > simpler.evidence)


def _weighed(
    every: Sequence[Series], visible: Vector, keep_spikes: bool
) -> tuple[Readings, Matrix]:
    """The readings with their spikes smoothed away, and where those were."""
    sizes = np.array([len(one.times) for one in every])
    real = np.arange(sizes.max()) < sizes[:, None]

    def padded(rows: list[Vector]) -> Matrix:
        return np.array([np.r_[row, row[-1:].repeat(sizes.max() - len(row))] for row in rows], "f")

    def calmed(values: Matrix) -> Matrix:
        return padded(
            [_running_median(row[:size]) for row, size in zip(values, sizes, strict=True)]
        )

    times, values = padded([one.times for one in every]), padded([one.values for one in every])
    calm, zeros = calmed(values), np.array([[-one.floor / one.scale] for one in every])
    rough = Readings(times, calm, (50 * real).astype("f"))
    trend = rough.fitted(one_phase(rough))[0]
    rounding = np.array([[_rounding(one.values)] for one in every])
    noise = np.maximum(_noise(values - trend, calm - zeros, real), rounding)
    limit = _SPIKE * noise + np.maximum(0.015 * np.ptp(calm, axis=1), visible / 2)[:, None]
    errors, spikes = values - trend, np.zeros_like(real)
    # A bubble comes at once, while a real peak that the trend missed builds up.
    jolts = maximum_filter1d(np.abs(np.pad(np.diff(errors, 2), ((0, 0), (1, 1)), "edge")), 5)
    is_sudden = real & (jolts > limit) & (not keep_spikes)
    for _ in range(3):  # since a run of spikes hides its middle ones
        smooth = trend + calmed(_bridged(errors, spikes))
        away, is_beside = np.abs(values - smooth), maximum_filter1d(spikes, 5)
        is_alone = (np.abs(values - calm) > limit / 2) & (jolts > 0.7 * away)
        spikes = is_sudden & (away > limit) & (is_alone | is_beside)
    values = np.where(spikes, smooth, values).astype("f")
    noise = np.maximum(_noise(values - trend, calm - zeros, real), rounding)
    return Readings(times, values, (real / noise).astype("f")), spikes


def _bridged(values: Matrix, gaps: Matrix) -> Matrix:
    places = np.arange(values.shape[1])
    rows = zip(values, gaps, strict=True)
    return np.array([np.interp(places, places[~gap], row[~gap]) for row, gap in rows])


def _rounding(values: Vector) -> float:
    """The noise of the last digit, where readings often repeat."""
    levels = np.unique(values)
    return min(np.diff(levels).min(), 0.5) / 2 if 2 < len(levels) < 0.7 * len(values) else 0.0


def _running_median(values: Vector) -> Vector:
    """It removes short spikes, and leaves a steady rise as it is, at either end too."""
    half = min(1 + len(values) // 16, 6)

    def edge(first: Vector) -> Vector:
        steps = np.diff(first[:5])
        is_steady = half < 4 or (steps[:-1] * steps[1:] > 0.2 * steps[:-1] ** 2).all()
        return np.full(half, first[0] if is_steady else np.median(first[: 2 * half + 1]))

    longer = np.r_[edge(values), values, edge(values[::-1])]
    return median_filter(longer, 2 * half + 1)[half:-half]


def _noise(errors: Matrix, levels: Matrix, real: Matrix) -> Matrix:
    """Of each reading: a floor, and a part that grows with the level alike in all series."""
    rough = np.abs(np.pad(np.diff(errors, 2) / np.sqrt(6), ((0, 0), (1, 1)), "edge"))
    levels = levels**2 / (levels**2).max(axis=1, keepdims=True).clip(1e-12)
    counts, options = real.sum(axis=1), []
    for growth in (0, 2, 8, 32, 128, 512):
        shape = np.sqrt(1 + growth * levels)
        sizes = np.where(real, rough / shape, np.inf)
        upper = np.sort(sizes)[np.arange(len(real)), 2 * counts // 3]
        sizes = np.minimum(sizes, 3 * upper[:, None] + 0.02 * (upper[:, None] == 0)) * real
        scales = (1.25 * sizes.sum(axis=1) / counts).clip(1e-9)
        noise = scales[:, None] * shape
        surprise = np.log(noise) + 3.5 * np.log1p((rough / noise) ** 2 / 5)  # by Student's t
        options.append((surprise[real].sum(), noise))
    return min(options, key=lambda option: option[0])[1].clip(_LEAST_NOISE)


def _memory(readings: Readings, phases: Stack) -> tuple[Matrix, Matrix]:
    """The correlation of the noise as some of the series show it, and the matrix that undoes it."""
    rows = np.unique(np.linspace(0, len(phases) - 1, 16).astype(int))
    some, lags, options = readings.take(rows), np.arange(readings.times.shape[1]), []
    for share, memory in _MEMORIES:
        correlation = toeplitz(np.where(lags, share * memory**lags, 1))
        root = np.linalg.cholesky(correlation)
        whitener = solve_triangular(root, np.eye(len(lags)), lower=True).T
        volume = ((some.weights > 0) * np.log(np.diag(root))).sum()
        evidence = _linear_fit(some, phases[rows], whitener).evidence.sum() - volume
        options.append((evidence, correlation, whitener))
    return max(options, key=lambda option: option[0])[1:]


def _weighted_terms(readings: Readings, phases: Stack) -> Stack:
    """(series, terms, readings), with the values as one more term."""
    every = np.concatenate([terms(readings.times, phases, ALL_TERMS), readings.values[:, None]], 1)
    return (every * readings.weights[:, None]).astype(float)


def _linear_fit(readings: Readings, phases: Stack, whitener: Matrix) -> _Fit:
    weighted, counts = _weighted_terms(readings, phases), readings.counts
    white = (weighted.reshape(-1, len(whitener)) @ whitener).reshape(weighted.shape)
    white *= readings.weights[:, None] > 0
    products = white @ white.mT
    gram, moments, total = products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1]
    curves, rises = readings.fitted(phases)
    errors = (readings.values - curves) * (readings.weights > 0)
    variance = (((errors * readings.weights) ** 2).sum(axis=1) / counts).clip(0.3)
    fits = []
    for bending in _BENDINGS:
        spreads = prior_spreads(np.abs(rises[:, 1:]).clip(0.02), _SLACK, bending, _LOOSE)
        for _ in range(2):
            pulls = variance[:, None] / spreads**2
            precision = gram + pulls[:, None] * np.eye(gram.shape[1])
            means = np.linalg.solve(precision, moments[..., None])[..., 0]
            left = (total - (means * moments).sum(axis=1)) / variance
            volume = np.linalg.slogdet(precision)[1] - np.log(pulls).sum(axis=1)
            evidence = -0.5 * (counts * np.log(variance) + left + volume)
            free = (counts - 1 - 4 * phases.shape[1]).clip(2)
            variance = (variance * (left - (means**2 / spreads**2).sum(axis=1)) / free).clip(0.3)
        fits.append((evidence - _PHASE_COST * phases.shape[1], variance))
    evidence, variances = np.array(fits).transpose(1, 0, 2)
    best = evidence.argmax(axis=0)
    misfit = np.sqrt((errors**2).sum(axis=1) / free)
    return _Fit(evidence.max(axis=0), _BENDINGS[best], np.choose(best, variances), misfit)


def _drawn(
    readings: Readings,
    phases: Stack,
    loose: Vector,
    fit: _Fit,
    correlation: Matrix,
    draws: int,
    rng: Generator,
) -> tuple[Stack, Vector]:
    """The weights of the terms as (series, draws, terms), and each series' scatter.

    The fit itself treats readings as independent, so that it passes through them. Its covariance
    allows for the memory of the noise, and for bends that the fit did not take.
    """
    weighted = _weighted_terms(readings, phases)
    basis, values = weighted[:, :-1], weighted[:, -1:]
    rises = np.abs(readings.fitted(phases)[1][:, 1:]).clip(0.02)
    stiff, bent = (prior_spreads(rises, _SLACK, one, loose) for one in (0, 1))
    spreads, wider = (
        stiff + (bent - stiff) * bending[:, None]
        for bending in (fit.bending, fit.bending.clip(_LEAST_BENDING))
    )
    lingering = min(correlation[len(correlation) // 2].sum(), 4)
    pulls = (lingering * fit.variance[:, None] / spreads**2)[:, None] * np.eye(basis.shape[1])
    inverse = np.linalg.inv(basis @ basis.mT + pulls)
    means = inverse @ (basis @ values.mT)
    noisy = (basis.reshape(-1, len(correlation)) @ correlation).reshape(basis.shape) @ basis.mT
    middle = noisy * fit.variance[:, None, None] + pulls**2 * wider[:, None] ** 2
    sizes, axes = np.linalg.eigh(middle * spreads[:, None] * spreads[..., None])
    root = inverse @ (axes * np.sqrt(sizes.clip(0))[:, None] / spreads[..., None])

    free = ((readings.counts - 1 - 4 * phases.shape[1]) / lingering).clip(3)[:, None, None]
    half = (len(means), 1, draws // 2 + 1)
    moves = root @ rng.standard_normal((*means.shape[:2], half[2]))
    moves *= np.sqrt(free / rng.chisquare(np.broadcast_to(free, half)))
    weights = means + np.stack([moves, -moves], axis=-1).reshape(*means.shape[:2], -1)[..., :draws]
    errors = (values - means.mT @ basis)[:, 0] / np.where(readings.weights > 0, readings.weights, 1)
    return weights.mT, np.sqrt(
        (errors**2).sum(axis=1) / (readings.counts - 4 * phases.shape[1]).clip(2)
    )
