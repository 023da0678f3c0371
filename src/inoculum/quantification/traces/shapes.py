"""Overlapping peaks are told apart by fitting shapes: once for the study, then to each run.

A shape has a Gaussian top and exponential sides. Its five numbers are the place of its top, the
logarithm of its deviation, its lean, and the logarithms of the weights of its front and its tail.
Every fit takes a set number of steps, each kept only if it helps, so none can hang or diverge.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.quantification.traces.grid import SIGMA
from inoculum.quantification.traces.tops import CLOSEST

USUAL = (np.log(SIGMA), 0.1, -3.0, -2.0)  # a shape's numbers but its place, before any is seen
# How far they may lie from a first guess, and from the study's usual shape.
LOOSE, TIGHT = (0.5, 0.4, 0.3, 2.0, 2.0), (0.5, 0.12, 0.06, 0.5, 0.5)
OUTLYING = 4  # degrees of freedom: a peak that clearly has another shape may take it
RUN_SPREAD = (0.1, 0.05, 0.05)  # of a run's place, deviation and lean about the study's
MISFIT, NEAR_MISFIT = 0.02, 0.01  # what shapes may miss: of the signal, and of a peak near by
CERTAIN = 2.0  # times its doubt, which a peak's height must reach in some run
# A peak within so many deviations of a surer one must lower the cost by so much; so many are tried.
SHOULDER, WORTH, TRIALS = 3.0, 4.0, 3
FURTHEST = (3 * SIGMA, 0.8, 0.8, 3, 2.5)  # from the guess, lest a small peak pose as a baseline
PLAINEST = 6  # clusters that show the usual shape
STUDY_STEPS, RUN_STEPS = 12, 4


class Cluster(NamedTuple):
    """The signal above the baseline between two anchors, as (runs, points).

    `weights` are slight where a run says nothing. `signs` has 1 for each peak and -1 for each dip.
    """

    places: Vector
    net: Matrix
    weights: Matrix
    signs: Vector


class _Fit(NamedTuple):
    """A peak's `certainty` is its height over the doubt about it, in its best run.

    That is low where a change in its neighbours' shapes would do as well.
    """

    shapes: Matrix
    certainty: Vector
    cost: float


def weights_of(net: Matrix, noise: Matrix, known: Matrix) -> Matrix:
    """Neighbouring points err alike, so those of one deviation count as one."""
    near = maximum_filter1d(np.abs(net), 8 * SIGMA + 1)
    misfit = (MISFIT * net) ** 2 + (NEAR_MISFIT * near) ** 2
    # A slight weight keeps a saturated peak from growing without bound.
    return np.where(known, 1, 1e-4) / (noise**2 + misfit) / SIGMA


def first_shapes(places: Vector, deviations: Vector) -> Matrix:
    """Neighbours make a peak seem narrow, so only a width far from the usual one is believed."""
    shapes = np.c_[places, np.tile(USUAL, (len(places), 1))]
    odd = np.log(deviations / SIGMA) > 0.45
    shapes[odd, 1] += np.log(deviations[odd] / SIGMA)
    return shapes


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


def _fit_study(cluster: Cluster, guess: Matrix, room: tuple[float, ...]) -> _Fit:
    """The shapes that suit these runs together, each run having its own heights."""
    spread = np.array(room) * np.c_[np.exp(guess[:, 1]), np.ones((len(guess), 4))]
    owner = np.repeat(np.arange(len(guess)), 5)
    best, lowest, step = guess, np.inf, np.zeros_like(guess)
    for _ in range(STUDY_STEPS):
        shapes = (best + step).clip(guess - FURTHEST, guess + FURTHEST)
        every = curves(shapes, cluster.places, 5)
        basis, slopes = every[:, 0], every[:, 1:].reshape(len(owner), -1)
        heights, gram = _heights(cluster, basis)
        residuals = cluster.net - heights @ basis
        # The runs share their misfit, so together they count as one.
        weights = cluster.weights / len(heights)
        oddness = 1 + (((shapes - guess) / spread) ** 2).sum(axis=1, keepdims=True) / OUTLYING
        cost = (weights * residuals**2).sum() + OUTLYING * np.log(oddness).sum()
        if not cost < lowest:
            step /= 3
            continue
        best, settled, lowest = shapes, cost > 0.99 * lowest, cost
        moved = heights[:, owner, None] * slopes
        weighted = moved * weights[:, None]
        cross = weighted @ basis.T * (heights != 0)[:, None]
        stiffness = np.diag((spread**-2 / oddness).ravel())
        inverse = np.linalg.inv(gram)
        following = inverse @ cross.mT * len(heights)  # how the heights follow the shapes
        hessian = (weighted @ moved.mT - cross @ following).sum(axis=0) + stiffness
        doubt = np.linalg.inv(hessian)
        variances = np.diagonal(inverse, 0, 1, 2) + (following @ doubt * following).sum(axis=2)
        certainty = (np.abs(heights) / np.sqrt(np.abs(variances))).max(axis=0)
        if settled:
            break
        pull = (weighted @ residuals[..., None]).sum(axis=0)[:, 0]
        step = (doubt @ (pull - stiffness @ (best - guess).ravel())).reshape(-1, 5)
        step /= np.maximum(1, np.abs(step / spread * room / LOOSE).max(axis=1, keepdims=True))
    return _Fit(best, certainty, lowest)


def usual_shape(guesses: Sequence[tuple[Cluster, Matrix]]) -> Vector:
    """How the study's plainest peaks differ from `USUAL`. A column gives most peaks one shape."""

    def plainness(pair: tuple[Cluster, Matrix]) -> float:
        return np.log1p(pair[0].net.max().clip(0) * np.sqrt(pair[0].weights.max())) / len(pair[1])

    plainest = sorted(guesses, key=plainness)[-PLAINEST:]
    fits = [_fit_study(*pair, LOOSE) for pair in plainest]
    changes = np.concatenate([fit.shapes - x for fit, (_, x) in zip(fits, plainest, strict=True)])
    is_usual = np.concatenate([guess[:, 1] == USUAL[0] for _, guess in plainest])
    votes = np.concatenate([fit.certainty for fit in fits]) ** 2 * is_usual + 1e-9
    return np.quantile(changes[:, 1:], 0.5, 0, weights=votes, method="inverted_cdf")


def needed_shapes(cluster: Cluster, guess: Matrix) -> tuple[Matrix, Vector]:
    """The study's shapes, and their rows in `guess`. Peaks that no run needs are dropped."""

    def fit(rows: Vector) -> _Fit:
        return _fit_study(cluster._replace(signs=cluster.signs[rows]), guess[rows], TIGHT)

    kept = np.arange(len(guess))
    while (needless := _needless(best := fit(kept))).any():
        if not (kept := kept[~needless]).size:
            return guess[kept], kept
    # A lopsided peak and a peak with a shoulder look alike, so the simpler reading is tried.
    is_shoulder = _outshone(best, SHOULDER) & (best.certainty < 4 * CERTAIN)
    for row in kept[is_shoulder][np.argsort(best.certainty[is_shoulder])][:TRIALS]:
        if (other := fit(kept[kept != row])).cost < best.cost + WORTH:
            best, kept = other, kept[kept != row]
    return best.shapes, kept


def _needless(fit: _Fit) -> Vector:
    """Two shapes on one peak are both in doubt, until the weaker has gone."""
    weakest = ~_outshone(fit._replace(certainty=-fit.certainty), 4)
    return (weakest & (fit.certainty < CERTAIN)) | _outshone(fit, CLOSEST)


def _outshone(fit: _Fit, deviations: float) -> Vector:
    """Whether a more certain peak lies that near."""
    places, sizes = fit.shapes[:, 0], np.exp(fit.shapes[:, 1])
    near = np.abs(places[:, None] - places) < deviations * np.minimum(sizes[:, None], sizes)
    return (near & (fit.certainty[:, None] < fit.certainty)).any(axis=1)


def fit_runs(cluster: Cluster, shapes: Matrix, strays: Vector) -> tuple[Matrix, Stack]:
    """Each run's heights, and its (peaks, points) curves. No run has a say in another's.

    `strays` says how far the top of each peak is known to move from run to run.
    """
    runs, peaks = len(cluster.net), len(shapes)
    free = len(RUN_SPREAD)  # a run has the study's front and tail
    spread = np.tile(RUN_SPREAD, (peaks, 1))
    spread[:, 0] = np.maximum(spread[:, 0] * np.exp(shapes[:, 1]), strays)
    stiffness = np.c_[np.zeros(peaks), spread**-2].ravel()
    limit = np.c_[np.exp(shapes[:, 1]) + strays, np.full((peaks, free - 1), 0.3)]  # of one step
    best, step = np.zeros((2, runs, peaks, free))
    lowest, kept = np.full(runs, np.inf), np.zeros((runs, peaks))
    fitted = np.zeros((runs, peaks, len(cluster.places)))
    for left in range(RUN_STEPS, -1, -1):
        moves = (best + step).clip(-2 * limit, 2 * limit)
        every = curves(
            shapes + np.pad(moves, ((0, 0), (0, 0), (0, 5 - free))),
            cluster.places,
            free * (left > 0),
        )
        basis = every[:, :, 0]
        heights, _ = _heights(cluster, basis)
        residuals = cluster.net - (heights[:, None] @ basis)[:, 0]
        cost = (cluster.weights * residuals**2).sum(1) + ((moves / spread) ** 2).sum((1, 2))
        better = cost < lowest
        best[better], lowest[better] = moves[better], cost[better]
        kept[better], fitted[better] = heights[better], basis[better]
        if left:
            moved = (every * heights[..., None, None]).reshape(runs, (1 + free) * peaks, -1)
            weighted = moved * cluster.weights[:, None]
            hessian = weighted @ moved.mT + np.diag(stiffness + 1e-2)  # a height of 0 stays so
            pull = (weighted @ residuals[..., None])[..., 0]
            pull -= stiffness * np.pad(moves, ((0, 0), (0, 0), (1, 0))).reshape(runs, -1)
            new = np.linalg.solve(hessian, pull[..., None]).reshape(runs, peaks, -1)[..., 1:]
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
