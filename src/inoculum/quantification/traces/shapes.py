"""Overlapping peaks are told apart by fitting shapes: once for the study, then to each run.

A shape has a Gaussian top and exponential sides. Its five numbers are the place of its top, the
logarithm of its deviation, its lean, and the logarithms of the weights of its front and its tail.
Every fit takes a set number of steps, each kept only if it helps, so none can hang or diverge.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.quantification.traces.grid import SIGMA

USUAL = (0.05, -3.0, -2.0)  # lean, front and tail
STUDY_SPREAD = (0.5, 0.25, 0.2, 1.0, 1.0)  # about the first guess; the place's is in deviations
RUN_SPREAD = (0.1, 0.05, 0.05)  # of a run's place, deviation and lean about the study's
MISFIT, NEAR_MISFIT = 0.02, 0.003  # what a shape may miss: of the signal, and of a peak near by
STUDY_STEPS, RUN_STEPS = 12, 4


class Cluster(NamedTuple):
    """The signal above the baseline between two anchors, as (runs, points).

    `weights` are 0 where a run says nothing. `signs` has 1 for each peak and -1 for each dip.
    """

    places: Vector
    net: Matrix
    weights: Matrix
    signs: Vector


def weights_of(net: Matrix, noise: Matrix) -> Matrix:
    """Neighbouring points err alike, so those of one deviation count as one."""
    near = maximum_filter1d(np.abs(net), 8 * SIGMA + 1)
    return 1 / (noise**2 + (MISFIT * net) ** 2 + (NEAR_MISFIT * near) ** 2) / SIGMA


def first_shapes(places: Vector, deviations: Vector) -> Matrix:
    return np.c_[places, np.log(deviations), np.tile(USUAL, (len(places), 1))]


def curves(shapes: Stack, places: Vector, slopes: int = 0) -> Stack:
    """For (..., peaks, 5) shapes, (..., peaks, 1 + slopes, points) curves of unit height.

    After each curve come its derivatives by the first `slopes` of its numbers.
    """
    top, size, lean, front, tail = np.moveaxis(shapes, -1, 0)[..., None]
    offsets = places - top
    after = offsets > 0
    rate = np.where(after, np.exp(-size - lean), np.exp(lean - size))
    weight = np.where(after, np.exp(tail), np.exp(front))
    squares = (offsets * rate) ** 2
    root = np.sqrt(1 + weight * squares)
    exponent = squares / (1 + root)
    curve = np.exp(-np.minimum(exponent, 30))
    result = [curve]
    if slopes:
        common = curve / root
        wider = common * squares
        result += [common * offsets * rate**2, wider, np.where(after, wider, -wider)]
    if slopes > 3:
        heavier = common * weight * exponent**2 / 2
        result += [heavier * ~after, heavier * after]
    return np.stack(result[: slopes + 1], axis=-2)


def fit_study(cluster: Cluster, guess: Matrix) -> Matrix:
    """The shapes that suit these runs together, each run having its own heights."""
    spread = np.array(STUDY_SPREAD) * np.c_[np.exp(guess[:, 1]), np.ones((len(guess), 4))]
    stiffness = np.diag(spread.ravel() ** -2)
    owner = np.repeat(np.arange(len(guess)), 5)
    best, lowest, step = guess, np.inf, np.zeros_like(guess)
    for _ in range(STUDY_STEPS):
        shapes = best + step
        every = curves(shapes, cluster.places, 5)
        basis, slopes = every[:, 0], every[:, 1:].reshape(len(owner), -1)
        heights, gram = _heights(cluster, basis)
        residuals = cluster.net - heights @ basis
        # The runs share their misfit, so together they count as one.
        weights = cluster.weights / len(heights)
        cost = (weights * residuals**2).sum() + (((shapes - guess) / spread) ** 2).sum()
        if not cost < lowest:
            step /= 3
            continue
        best, settled, lowest = shapes, cost > 0.99 * lowest, cost
        if settled:
            break
        moved = heights[:, owner, None] * slopes
        weighted = moved * weights[:, None]
        cross = weighted @ basis.T * (heights != 0)[:, None]
        taken_up = cross @ np.linalg.solve(gram / len(heights), cross.mT)
        hessian = (weighted @ moved.mT - taken_up).sum(axis=0) + stiffness
        pull = (weighted @ residuals[..., None]).sum(axis=0)[:, 0]
        step = np.linalg.solve(hessian, pull - stiffness @ (best - guess).ravel()).reshape(-1, 5)
        step /= np.maximum(1, np.abs(step / spread).max(axis=1, keepdims=True) / 1.5)
    return best


def fit_runs(cluster: Cluster, shapes: Matrix, strays: Vector) -> tuple[Matrix, Stack]:
    """Each run's heights, and its (peaks, points) curves. No run has a say in another's.

    `strays` says how far the top of each peak is known to move from run to run.
    """
    runs, peaks = len(cluster.net), len(shapes)
    spread = np.tile(RUN_SPREAD, (peaks, 1))
    spread[:, 0] = np.maximum(spread[:, 0] * np.exp(shapes[:, 1]), strays)
    stiffness = np.c_[np.zeros(peaks), spread**-2].ravel()
    best, step = np.zeros((2, runs, peaks, 3))
    lowest, kept = np.full(runs, np.inf), np.zeros((runs, peaks))
    fitted = np.zeros((runs, peaks, len(cluster.places)))
    for left in range(RUN_STEPS, -1, -1):
        moves = best + step
        every = curves(
            shapes + np.pad(moves, ((0, 0), (0, 0), (0, 2))), cluster.places, 3 * (left > 0)
        )
        basis = every[:, :, 0]
        heights, _ = _heights(cluster, basis)
        residuals = cluster.net - (heights[:, None] @ basis)[:, 0]
        cost = (cluster.weights * residuals**2).sum(1) + ((moves / spread) ** 2).sum((1, 2))
        better = cost < lowest
        best[better], lowest[better] = moves[better], cost[better]
        kept[better], fitted[better] = heights[better], basis[better]
        if left:
            moved = (every * heights[..., None, None]).reshape(runs, 4 * peaks, -1)
            weighted = moved * cluster.weights[:, None]
            hessian = weighted @ moved.mT + np.diag(stiffness + 1e-2)
            pull = (weighted @ residuals[..., None])[..., 0]
            pull -= stiffness * np.pad(moves, ((0, 0), (0, 0), (1, 0))).reshape(runs, -1)
            new = np.linalg.solve(hessian, pull[..., None]).reshape(runs, peaks, 4)[..., 1:]
            limit = np.c_[np.exp(shapes[:, 1]), np.full((peaks, 2), 0.3)]
            new /= np.maximum(1, np.abs(new / limit).max(axis=2, keepdims=True))
            step = np.where(better[:, None, None], new, step / 3)
    return kept, fitted


def _heights(cluster: Cluster, basis: Matrix | Stack) -> tuple[Matrix, Stack]:
    """Least squares, in which a height of the wrong sign is 0; and the Gram matrices."""
    weighted = basis * cluster.weights[:, None]
    gram, pull = weighted @ basis.mT, (weighted @ cluster.net[..., None])[..., 0]
    eye = np.eye(pull.shape[1])
    gram = gram + eye * (1e-9 * gram.max(axis=(1, 2), keepdims=True) + 1e-200)
    active = np.ones(pull.shape, bool)
    for _ in range(4):
        reduced = gram * np.maximum(active[:, None] & active[..., None], eye)
        heights = np.linalg.solve(reduced, (pull * active)[..., None])[..., 0]
        if not (wrong := heights * cluster.signs < 0).any():
            break
        active &= ~wrong
    return heights * active, reduced
