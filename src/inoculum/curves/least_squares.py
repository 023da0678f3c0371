"""The phases that fit many readings best, for all series at once and in a bounded time."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.curves.sigmoids import reshapings, sigmoid

_MOST_STEPS = 40
_GRID = np.linspace(0, 1, 64)
_STARTS = np.array(
    [
        (middle, np.log(width), 0, 0.1)
        for width in np.geomspace(0.03, 1, 6)
        for middle in np.linspace(0, 1, int(min(3 / width, 24)) + 2)
    ],
    np.float32,
)
# The mean and spread of a phase's four numbers, before any series is seen.
_USUAL, _SPREAD = np.array([0.5, np.log(0.25), 0, 0]), np.array([0.6, 1.4, 1.6, 0.7])
_LOWEST, _HIGHEST = [-1, -np.inf, -4, 0], [2, 1.5, 3.5, 2.2]
_LEAST_SPREAD = np.array([0.3, 0.1])  # of skew and straightness, however alike the series are


@dataclass(frozen=True)
class Readings:
    """(series, readings), padded at the end with weights of 0. A weight is 1 over the noise."""

    times: Matrix
    values: Matrix
    weights: Matrix

    @property
    def counts(self) -> Vector:
        return (self.weights > 0).sum(axis=1)

    def take(self, rows: Vector) -> "Readings":
        return Readings(self.times[rows], self.values[rows], self.weights[rows])

    def fitted(self, phases: Stack) -> tuple[Matrix, Matrix]:
        """The best curves of plain sigmoids, and their level and rises."""
        progress = sigmoid(self.times[:, None], phases)[0]
        basis = np.concatenate([np.ones_like(self.times[:, None]), progress], axis=1, dtype=float)
        weighted = basis * self.weights[:, None] ** 2
        gram = weighted @ basis.mT + 0.1 * np.eye(basis.shape[1])
        rises = np.linalg.solve(gram, weighted @ self.values[..., None])
        return (rises.mT @ basis)[:, 0], rises[..., 0]


def one_phase(readings: Readings) -> Stack:
    best = np.abs(_projections(readings.times, readings.values)[1]).argmax(axis=1)
    return refined(readings, _STARTS[best, None])[0]


def two_phases(readings: Readings) -> Stack:
    shapes, scores = _projections(readings.times, readings.values)
    overlaps = shapes @ shapes.T
    first, second = np.nonzero(np.triu(overlaps < 0.97))
    overlap, a, b = overlaps[first, second], scores[:, first], scores[:, second]
    best = ((a**2 + b**2 - 2 * overlap * a * b) / (1 - overlap**2)).argmax(axis=1)
    return refined(readings, _STARTS[np.c_[first[best], second[best]]])[0]


def one_more_phase(readings: Readings, phases: Stack) -> Stack:
    shapes, scores = _projections(readings.times, readings.values - readings.fitted(phases)[0])
    held = sigmoid(_GRID, phases)[0]
    axes = np.linalg.qr((held - held.mean(axis=-1, keepdims=True)).mT)[0]
    news = 1.01 - ((shapes @ axes) ** 2).sum(axis=-1)
    added = _STARTS[(scores**2 / news).argmax(axis=1), None]
    return refined(readings, np.concatenate([phases, added], axis=1))[0]


def pooled(readings: Readings, phases: Stack) -> tuple[Stack, Vector]:
    """Refits with skew and straightness drawn towards those of the other series.

    Returns their spread between series too. One noisy series tells them poorly, and they move
    its steepest slope.
    """
    phases = np.take_along_axis(phases, phases[..., :1].argsort(axis=1), axis=1)
    if len(phases) < 6:
        return phases, _SPREAD[2:]
    doubts = np.median(refined(readings, phases, steps=0)[1][..., 2:], axis=0)
    usual, spread = (np.tile(one, (phases.shape[1], 1)) for one in (_USUAL, _SPREAD))
    usual[:, 2:] = np.median(phases[..., 2:], axis=0)
    between = ((phases[..., 2:] - usual[:, 2:]) ** 2).mean(axis=0) - doubts / 2
    spread[:, 2:] = np.sqrt(between.clip(_LEAST_SPREAD**2))
    return refined(readings, phases, usual, spread)[0], spread[:, 2:].max(axis=0)


def _projections(times: Matrix, values: Matrix) -> tuple[Matrix, Matrix]:
    """The starting shapes as unit vectors on an even grid, and each series' share of them."""
    even = np.array([np.interp(_GRID, *row) for row in zip(times, values, strict=True)])
    shapes = sigmoid(_GRID, _STARTS)[0]
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    return shapes, even @ shapes.T


def refined(
    readings: Readings,
    phases: Stack,
    usual: Matrix = _USUAL,
    spread: Matrix = _SPREAD,
    steps: int = _MOST_STEPS,
) -> tuple[Stack, Stack]:
    """Levenberg and Marquardt's steps under a prior. Returns the phases and their variances."""
    count = phases.shape[1]

    def whole(of_rises: float, of_phase: Matrix | list) -> Vector:
        return np.r_[np.full(1 + count, of_rises), np.broadcast_to(of_phase, (count, 4)).ravel()]

    state = np.c_[readings.fitted(phases)[1], phases.reshape(len(phases), -1)]
    centre, pull = whole(0, usual), whole(3 if count == 1 else 1.5, spread) ** -2.0
    low, high = whole(-30, _LOWEST) + np.zeros_like(state), whole(30, _HIGHEST)
    low[:, 2 + count :: 4] = np.log(np.diff(readings.times).max(axis=1).clip(max=0.05) / 2)[:, None]

    def linearised(rows: Vector, at: Matrix) -> tuple[Vector, Stack, Matrix]:
        some = readings.take(rows)
        values, slopes = _values_and_slopes(some.times, at.astype(np.float32), count)
        errors = ((some.values - values) * some.weights).astype(float)
        slopes = (slopes * some.weights[:, None]).astype(float)
        # Where the shape is not quite a sigmoid, the misfit takes the place of the noise.
        variance = ((errors**2).sum(axis=1) / some.counts).clip(0.3)
        cost = some.counts * np.log(variance) + (pull * (at - centre) ** 2).sum(axis=1)
        cost += (errors**2).sum(axis=1) / variance
        curvature = slopes @ slopes.mT / variance[:, None, None] + np.diag(pull)
        downhill = (slopes @ errors[..., None])[..., 0] / variance[:, None] - pull * (at - centre)
        return cost, curvature, downhill

    rows, damping, eye = np.arange(len(state)), np.full(len(state), 1e-2), np.eye(state.shape[1])
    cost, curvature, downhill = linearised(rows, state)
    for _ in range(steps):
        is_held = np.where(downhill < 0, state <= low, state >= high)[rows]
        damped = curvature[rows] * (1 + (damping[rows, None] + 1e8 * is_held)[:, None] * eye)
        step = np.linalg.solve(damped, downhill[rows, :, None])[..., 0]
        trial = (state[rows] + step).clip(low[rows], high)
        new = linearised(rows, trial)
        gain = cost[rows] - new[0]
        better = gain > 0
        for kept, found in zip((state, cost, curvature, downhill), (trial, *new), strict=True):
            kept[rows[better]] = found[better]
        damping[rows] = (damping[rows] * np.where(better, 0.15, 6)).clip(1e-9)
        rows = rows[np.where(better, gain > 0.1, damping[rows] < 1e2)]
        if not len(rows):
            break
    variances = np.linalg.inv(curvature).diagonal(axis1=1, axis2=2)
    found = np.array([state, variances], "f")[..., 1 + count :].reshape(2, *phases.shape)
    return found[0], found[1]


def _values_and_slopes(times: Matrix, state: Matrix, count: int) -> tuple[Matrix, Stack]:
    rises, phases = state[:, 1 : 1 + count, None], state[:, 1 + count :].reshape(-1, count, 4)
    progress, slope, place = sigmoid(times[:, None], phases)
    changes = [-np.exp(-phases[..., 1:2]) * slope, -slope * place]
    slopes = np.ones((len(state), state.shape[1], times.shape[1]), np.float32)
    slopes[:, 1 : 1 + count] = progress
    for at, change in enumerate([*changes, *reshapings(times[:, None], phases, progress)]):
        slopes[:, 1 + count + at :: 4] = rises * change
    return state[:, :1] + (rises * progress).sum(axis=1), slopes
