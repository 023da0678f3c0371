"""Where a map has peaks, and what shapes they have. Places and widths are in rows and columns."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy import sparse
from scipy.ndimage import correlate1d
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.preprocessing.maxima import extent, find_maxima, is_maximum
from inoculum.quantification.maps.grid import BLUR, MEDIAN_SIZE, WIDTH, smoothed, smoothing_gain
from inoculum.quantification.maps.shapes import SPREAD, TAIL, TOP, Shapes

# A peak's prominence, in deviations of the noise and as a share of its height.
LEAST_PROMINENCE, LEAST_SHARE = 6.0, 0.1
SHOULDER_BEND = 0.3  # of the bend of a lone peak as high
BROADEST = 2.2  # times the drift width of the high peaks
STRETCHES = 1, 2.5, 6  # of a narrow peak's width, at which shoulders are sought
ROUNDS, DAMPING, NEIGHBOURS = 8, 0.003, 9
SHAPE_ERROR = 0.03  # of the signal, which even the right shape misses
# How far a top, a deviation and the two tails are expected to lie from their first guesses, along
# each axis; and how far they may. The first is in deviations.
_EXPECTED = np.array([[0.5, 0.3, 0.3, 0.7], [0.3, 0.15, 0.15, 0.15]])
_FURTHEST = np.array([[1.5, 1.2, 1.5, 2.5], [1.2, 0.9, 1.0, 1.0]])
_SHORT_TAIL, _USUAL_TAIL = np.log([0.5, 0.8])


def find_tops(
    values: Matrix, smooth: Matrix, noise: Vector, widths: Vector, share: float = LEAST_SHARE
) -> tuple[Matrix, Vector]:
    """The places of a map's peaks, highest first; and the shares that are prominent."""
    scale = np.full_like(noise, np.median(noise)) if widths[1] else noise
    found = find_maxima(smooth / scale, LEAST_PROMINENCE / 2, 2, (1, int(widths[1] > 0)))
    rows, columns = found.places.T
    # The floor saves time, and a peak that reaches it stands on the baseline.
    prominences = found.prominences + 2 * (found.heights - found.prominences < 2.001)
    kept = prominences > np.maximum(
        LEAST_PROMINENCE * (noise / scale)[columns], share * found.heights
    )
    kept &= (rows > 0) & (rows < len(smooth) - 1)
    kept &= _is_steady(values, found.places, prominences * scale[columns], widths)
    return found.places[kept], (prominences / found.heights)[kept]


def _is_steady(values: Matrix, places: Matrix, sizes: Vector, widths: Vector) -> Vector:
    """Whether each rise is no spike, and stands above the noise that comes with a large signal."""
    reach = round(2 * widths[0]) + 2
    rows = (places[:, :1] + np.arange(-reach, reach + 1)).clip(0, len(values) - 1)
    lines = values[rows, places[:, 1:]]
    roughness = np.median(np.abs(np.diff(lines, 4)), axis=1) / MEDIAN_SIZE / 70**0.5
    top = lines[:, reach - 1 : reach + 2].max(axis=1, keepdims=True)
    lasts = np.count_nonzero(lines > top / 3, axis=1) > 0.42 * widths[0]
    return lasts & (sizes > LEAST_PROMINENCE * roughness * smoothing_gain(widths))


def widths_at(values: Matrix, places: Matrix) -> Matrix:
    """(peaks, 2) widths at half height: twice the steeper side, which no neighbour has raised."""
    widths = np.empty(places.shape)
    for at, place in enumerate(places):
        half = values[*place] / 2
        for axis, box in enumerate(extent(values, place, half)):
            line = values[:, place[1]] if axis == 0 else values[place[0]]
            sides = [float(len(line))]
            for last, past in ((box.start, box.start - 1), (box.stop - 1, box.stop)):
                if 0 <= past < len(line) and line[last] > line[past]:
                    share = (line[last] - half) / (line[last] - line[past])
                    sides.append(abs(last - place[axis]) + share)
            both = sum(sides[1:]) if len(sides) == 3 else np.inf
            widths[at, axis] = min(both, 2 * min(sides) + 1)
    return widths


def find_shapes(
    mean: Matrix, undimmed: Matrix, noise: Vector, widths: Vector, searched: Matrix
) -> Shapes:
    """`noise` is that of the map once smoothed, and `widths` are those of a narrow peak.

    `undimmed` is the map as it would be if compounds did not compete for the charge.
    """
    smooth = smoothed(mean, widths)
    tops, shares = find_tops(mean, smooth, noise, widths)
    tops, shares = tops[searched[*tops.T]], shares[searched[*tops.T]]
    if not len(tops):
        return Shapes(np.empty((0, 2, 4)), mean.shape)
    own = widths_at(smooth, tops) ** 2 - (WIDTH * BLUR * widths) ** 2
    own = np.sqrt(np.maximum(own, (widths / 2) ** 2)) * (widths > 0)
    # All ions drift in about as sharp a peak. What is far broader is left from the background.
    sharp = own[:, 1] <= BROADEST * np.median(own[: max(3, len(own) // 3), 1])
    tops, shares, own = tops[sharp], shares[sharp], own[sharp]
    clear = (shares > 0.6) & (smooth[*tops.T] >= np.median(smooth[*tops.T]))
    clear |= not clear.any()
    known = tops[clear], own[clear]

    def usual(places: Matrix) -> Matrix:
        return nearby(*known, places)

    guesses = np.where(shares[:, None] > 0.6, np.sqrt(own * usual(tops)), usual(tops))
    taken, reaches = tops, np.maximum(guesses, usual(tops))
    # Without an oven's ramp, late peaks are many times as wide as early ones.
    widest = max(1, usual(tops)[:, 0].max() / widths[0])
    for stretch in (x for x in STRETCHES if x <= widest):
        scale = widths * [stretch, 1]
        found = _bends(mean, undimmed, noise / stretch**0.25, scale, usual)
        found = found[searched[*found.T] & is_apart(found, taken, 0.8 * reaches)]
        found = found[(usual(found)[:, 0] >= scale[0]) | (stretch == 1)]
        taken, reaches = np.r_[taken, found], np.r_[reaches, usual(found)]
    shoulders = taken[len(tops) :]
    if widths[1]:
        tops, guesses = _rejoined(tops, guesses, smoothed(undimmed, widths))
    shapes = first_shapes(np.r_[tops, shoulders], np.r_[guesses, usual(shoulders)])
    return _fitted(Shapes(shapes, mean.shape), mean, noise, widths[1] > 0)


def _rejoined(tops: Matrix, widths: Matrix, undimmed: Matrix) -> tuple[Matrix, Matrix]:
    """Make one peak of those that only a dip parts, as when a dimer takes its monomer's charge."""
    tops, widths, kept = tops.copy(), widths.copy(), np.ones(len(tops), bool)
    for lesser, (row, column) in enumerate(tops):
        in_line = kept & (np.abs(tops[:, 1] - column) < 0.4 * widths[:, 1])
        for other in np.flatnonzero(in_line[:lesser]):
            first, last = sorted((row, tops[other, 0]))
            between = undimmed[first : last + 1, tops[other, 1]]
            dips = np.minimum(
                np.maximum.accumulate(between), np.maximum.accumulate(between[::-1])[::-1]
            )
            if (between > (1 - LEAST_SHARE) * dips).all():
                tops[other, 0] = first + between.argmax()
                widths[other, 0] = max(widths[other, 0], last - first + widths[lesser, 0])
                kept[lesser] = False
                break
    return tops[kept], widths[kept]


def nearby(places: Matrix, values: Stack, wanted: Matrix) -> Stack:
    """The median of the `values` of the peaks that are nearest in time to each wanted place."""
    count = min(NEIGHBOURS, len(places))
    nearest = KDTree(places[:, :1]).query(wanted[:, :1], np.arange(count) + 1)[1]
    return np.median(values[nearest], axis=1)


def first_shapes(places: Matrix, widths: Matrix) -> Stack:
    parameters = np.full((len(places), 2, 4), _SHORT_TAIL)
    parameters[..., TOP], parameters[..., SPREAD] = places, np.log(widths.clip(0.1) / WIDTH)
    parameters[:, 0, TAIL] = _USUAL_TAIL
    return parameters


def is_apart(places: Matrix, others: Matrix, reaches: Matrix) -> Vector:
    """Whether each place lies outside the ellipse of each of the `others`."""
    reaches = reaches.clip(0.4)
    return np.array([(np.hypot(*((others - x) / reaches).T) > 1).all() for x in places], bool)


def _bends(
    values: Matrix,
    undimmed: Matrix,
    noise: Vector,
    widths: Vector,
    usual: Callable[[Matrix], Matrix],
) -> Matrix:
    """Where the map bends down along both axes as a peak does, which no tail or ridge does.

    That finds the shoulders, which have no top of their own.
    """
    smooth, undimmed = smoothed(values, widths), smoothed(undimmed, widths)
    axes = np.flatnonzero(widths)
    lags = np.maximum(1, (widths / 2).round().astype(int))
    bends = np.array([_bend(smooth, lags[axis], int(axis)) for axis in axes])
    least = bends.min(axis=0)
    found = is_maximum(least, tuple(lags * (widths > 0))) & (smooth > LEAST_PROMINENCE * noise)
    places = np.argwhere(found & (least > LEAST_PROMINENCE * noise))
    places = places[_is_steady(values, places, least[*places.T], widths)]
    expected = 1 - 0.5 ** (
        (2 * lags[axes] / np.hypot(usual(places), WIDTH * BLUR * widths)[:, axes]) ** 2
    )
    shares = bends[:, *places.T].T / smooth[*places.T][:, None] / expected
    # The edge of a dip bends too.
    own = _bend(undimmed, lags[0], 0)[*places.T] / undimmed[*places.T] / expected[:, 0]
    return places[(np.c_[shares, own] > SHOULDER_BEND).all(axis=1)]


def _bend(values: Matrix, lag: int, axis: int) -> Matrix:
    weights = np.zeros(2 * lag + 1)
    weights[[0, lag, -1]] = -0.5, 1, -0.5
    return correlate1d(values, weights, axis, mode="nearest")


def _fitted(shapes: Shapes, values: Matrix, noise: Vector, both_axes: bool) -> Shapes:
    """All shapes together, by damped Gauss-Newton steps that are held near the first guesses.

    The rounds are counted and the steps are bounded, so the fit cannot hang or run away.
    """
    first, count, free = shapes.parameters, len(shapes), slice(0, 1 + both_axes)
    units = np.ones(first.shape)
    units[..., TOP] = np.exp(first[..., SPREAD]).clip(0.5)
    limits = first - units * _FURTHEST, first + units * _FURTHEST
    for limit in limits:
        limit[..., TOP] = limit[..., TOP].clip(0, np.array(values.shape) - 1)
    pulls = np.repeat(np.r_[1, _EXPECTED[free].ravel() ** -2.0], count)
    for _ in range(ROUNDS):
        heights, parameters = shapes.heights(values), shapes.parameters.copy()
        fitted = shapes.drawn(heights)
        weights = (1 / np.hypot(3 * noise, SHAPE_ERROR * fitted)).ravel()
        slopes = [shapes.matrix]
        for axis, which in product(range(1 + both_axes), range(4)):
            moved = parameters.copy()
            moved[:, axis, which] += 0.01 * units[:, axis, which]
            slopes.append((shapes.matrix_of(moved) - shapes.matrix) / 0.01)
        design = sparse.diags_array(np.tile(heights, len(slopes))) @ sparse.vstack(slopes, "csr")
        design.data = design.data * weights[design.indices]
        strayed = np.r_[
            0 * heights, ((parameters - first) / units)[:, free].reshape(count, -1).T.flat
        ]
        products = design @ design.T
        steps = spsolve(
            products + sparse.diags_array(pulls + DAMPING * products.diagonal()),
            design @ ((values - fitted).ravel() * weights) - pulls * strayed,
        )
        steps = steps[count:].clip(-0.3, 0.3).reshape(-1, count).T.reshape(count, -1, 4)
        parameters[:, free] += steps * units[:, free]
        shapes = Shapes(parameters.clip(*limits), shapes.size)
    needed = shapes.heights(values) > LEAST_PROMINENCE / 2 * noise[first[:, 1, TOP].astype(int)]
    return Shapes(shapes.parameters[needed], shapes.size)
