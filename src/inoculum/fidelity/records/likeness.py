"""How like the real records the synthetic ones are, and whether they only copy them."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import euclidean_distances

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import FOLDS, grouped_splits
from inoculum.core.scoring import is_numeric
from inoculum.fidelity.tables.learners import detection_areas
from inoculum.models.samples import Samples
from inoculum.preprocessing.maxima import is_maximum
from inoculum.preprocessing.registration import Registration
from inoculum.preprocessing.scaling import LogMinMax
from inoculum.preprocessing.smoothing import coarse
from inoculum.synthesis.sampler import evenly

# A synthetic record is a near copy when it is this much nearer to a real record than that
# record's own nearest real neighbour is.
COPY_RATIO = 1 / 3
DISTANCE_POINTS, DETECTION_POINTS = 4000, 200
DIP_RECORDS, LEAST_TO_DETECT = 80, 5
WINDOW = 0.1  # of the run
LEAST_HEIGHT = 5  # in deviations of the noise
KEPT_HEIGHT = 0.5
MOST_PEAKS = 200
TRIMMED_SIZE = 0.657  # mean size of the lower nine tenths of a standard Gaussian


@dataclass(frozen=True)
class Fidelity:
    """Figures are NaN where there is too little to measure. Ratios are synthetic over real."""

    detection_auc: float
    near_copies: float
    nearness: float
    spread_ratio: float
    noise_ratio: float
    ghost_dip_ratio: float
    small_peak_recall: float
    small_peaks: int


@dataclass(frozen=True)
class Originals:
    """For each synthetic record: the `nearest` real one, and the ratio that marks near copies."""

    nearest: Vector
    ratios: Vector


def measure_fidelity(
    real: Samples, made: Samples, drifts: bool, seed: int
) -> tuple[Fidelity, Originals]:
    scale = LogMinMax().fit(real.X)
    logs = [scale.transform(samples.X) for samples in (real, made)]
    aligned = [real.X, made.X]
    if drifts:
        aligned = list(map(Registration().fit(real.X).transform, aligned))
    originals = _find_originals(
        *(coarse(scale.transform(X), DISTANCE_POINTS).astype(float) for X in aligned)
    )
    classes = [np.zeros(len(part)) if is_numeric(real.y) else part.y for part in (real, made)]
    few = [X[evenly(np.arange(len(X)), min(len(X), DIP_RECORDS))] for X in logs]
    noise = _noise_deviation(real.X)
    recall, peaks = small_peak_recall(aligned, classes, noise)
    fidelity = Fidelity(
        detection_auc=_detection_auc(logs, classes, real.groups, originals.nearest, seed),
        near_copies=float(np.mean(originals.ratios < COPY_RATIO)),
        nearness=float(np.median(originals.ratios)),
        spread_ratio=spread_ratio([_flat(X, DISTANCE_POINTS) for X in logs], classes),
        noise_ratio=_noise_deviation(made.X) / noise if noise else np.nan,
        ghost_dip_ratio=ghost_dip_ratio(few[1], few[0]),
        small_peak_recall=recall,
        small_peaks=peaks,
    )
    return fidelity, originals


def _find_originals(real: Stack, made: Stack) -> Originals:
    """Given registered, pooled records, in which a warp or new noise disguises a copy less."""
    flat, made_flat = (X.reshape(len(X), -1) for X in (real, made))
    among_real = euclidean_distances(flat)
    among_real[among_real <= 1e-6 * among_real.max()] = np.inf
    nearest = euclidean_distances(made_flat, flat).argmin(axis=1)
    usual = _distances_despite_shifts(real, real[among_real.argmin(axis=1)])
    ratios = _distances_despite_shifts(made, real[nearest]) / np.maximum(usual[nearest], 1e-12)
    return Originals(nearest, ratios)


def _distances_despite_shifts(first: Stack, second: Stack) -> Vector:
    """How far each of a pair lies outside the range of the other within one row.

    That forgives what registration leaves of a shift, and much of the noise, but no new height.
    """
    squares = np.zeros(len(first))
    for one, other in ((first, second), (second, first)):
        inside = one.clip(minimum_filter1d(other, 3, axis=1), maximum_filter1d(other, 3, axis=1))
        squares += np.square(one - inside).reshape(len(one), -1).sum(axis=1)
    return np.sqrt(squares)


def spread_ratio(pair: list[Matrix], classes: list[Vector]) -> float:
    """Root of the variance within classes, weighting each by its synthetic records."""
    variances = np.zeros(2)
    for label in np.unique(classes[1]):
        parts = [rows[labels == label] for rows, labels in zip(pair, classes, strict=True)]
        if min(map(len, parts)) > 1:
            variances += [len(parts[1]) * part.var(axis=0, ddof=1).sum() for part in parts]
    return float(np.sqrt(variances[1] / variances[0])) if variances[0] else np.nan


def small_peak_recall(pair: list[Stack], classes: list[Vector], noise: float) -> tuple[float, int]:
    """How often a class's small peaks show in its synthetic records, against in its real ones."""
    shown, peaks = np.zeros(2), 0
    for label in np.intersect1d(classes[0], classes[1]):
        parts = [stack[labels == label] for stack, labels in zip(pair, classes, strict=True)]
        places, heights = _small_peaks(parts[0], noise)
        seen = [_peak_heights(part, places) >= KEPT_HEIGHT * heights for part in parts]
        shown += [marks.mean(axis=0).sum() for marks in seen]
        peaks += len(places)
    return min(float(shown[1] / shown[0]), 1.0) if shown[0] else np.nan, peaks


def _detection_auc(
    pair: list[Stack], classes: list[Vector], groups: Vector, nearest: Vector, seed: int
) -> float:
    """How well a forest tells synthetic from real, by coarse shape and by texture.

    A synthetic record is held out with the group of its nearest real one. Otherwise that twin
    would stand in training with the other answer, and the score would fall below chance. Real
    classes of which none was made are left out, since their class alone would give them away.
    """
    alike = np.isin(classes[0], classes[1])
    pair = [pair[0][alike], pair[1]]
    if min(map(len, pair)) < LEAST_TO_DETECT:
        return np.nan
    if len(np.unique(groups)) < 3:
        groups = np.arange(len(groups))
    if len(np.unique(groups[nearest])) < 3:  # all lie off to one side, so none is a twin
        nearest = np.arange(len(nearest)) % len(groups)
    inputs = np.vstack([np.c_[_flat(X, DETECTION_POINTS), list(map(_texture, X))] for X in pair])
    is_made = np.arange(len(inputs)) >= len(pair[0])
    groups = np.r_[groups[alike], groups[nearest]]
    splits = grouped_splits(groups, is_made, FOLDS, seed)
    splits = [split for split in splits if all(np.ptp(1 * is_made[rows]) for rows in split)]
    areas = detection_areas(
        RandomForestClassifier(random_state=seed), inputs, is_made, groups, splits
    )
    return float(np.average(areas, weights=[len(test) for _, test in splits])) if areas else np.nan


def _texture(record: Vector | Matrix) -> Vector:
    """Quantiles of the values, and of the steps between neighbours along each axis."""
    steps = [np.abs(np.diff(record, axis=axis)) for axis in range(record.ndim)]
    levels = (0.001, 0.1, 0.5, 0.9, 0.999)
    some = (part.ravel()[:: part.size // 20_000 | 1] for part in (record, *steps))
    return np.concatenate([np.quantile(part, levels) for part in some])


def _flat(stack: Stack, points: int) -> Matrix:
    return coarse(stack, points).reshape(len(stack), -1).astype(float)


def above_background(record: Vector | Matrix) -> Matrix:
    """The record, as (rows, columns), less its running median."""
    columns = record.reshape(len(record), -1).T
    half = max(1, round(WINDOW * len(record) / 2))
    padded = np.pad(columns, ((0, 0), (half, half)), mode="symmetric")
    # SciPy's median of one long line is many times quicker than that of a matrix.
    medians = median_filter(padded.ravel(), 2 * half + 1).reshape(padded.shape)[:, half:-half]
    return (columns - medians).T


def ghost_dip_ratio(made: Stack, real: Stack) -> float:
    """The median of each record's deepest dip, made over real. Both are on the log scale."""
    made_dip, real_dip = (
        np.median([-above_background(record).min() for record in stack]) for stack in (made, real)
    )
    return float(made_dip / real_dip) if real_dip else np.nan


def _noise_deviation(stack: Stack) -> float:
    """From the lower nine tenths of the second differences along the rows, which leave out peaks.

    Their median would be zero for a detector whose steps are larger than its noise.
    """
    columns = stack.reshape(*stack.shape[:2], -1)[:, :, :: stack.size // 2_000_000 | 1]
    sizes = np.abs(np.diff(columns, 2, axis=1))
    if not sizes.size:
        return 0.0
    return float(sizes[sizes <= np.quantile(sizes, 0.9)].mean() / TRIMMED_SIZE / 6**0.5)


def _small_peaks(real: Stack, noise: float) -> tuple[Matrix, Vector]:
    """The (row, column) places and heights of the lower half of the aligned records' peaks."""
    heights = above_background(np.median(real, axis=0))
    tops = is_maximum(heights, (2 * _reach(len(heights)), 2))
    places = np.argwhere(tops & (heights > LEAST_HEIGHT * noise))
    places = places[np.argsort(heights[*places.T])[: (len(places) + 1) // 2]]
    places = places[:: len(places) // MOST_PEAKS + 1]
    return places, heights[*places.T]


def _peak_heights(stack: Stack, places: Matrix) -> Matrix:
    """(records, places) heights above the background of the tallest point near each place."""
    stack = stack.reshape(*stack.shape[:2], -1)
    reach, half = _reach(stack.shape[1]), max(1, round(WINDOW * stack.shape[1] / 2))
    heights = np.empty((len(stack), len(places)))
    for at, (row, column) in enumerate(places):
        top = stack[:, _around(row, reach), _around(column, 1)].max(axis=(1, 2))
        heights[:, at] = top - np.median(stack[:, _around(row, half), column], axis=1)
    return heights


def _reach(rows: int) -> int:
    return max(1, round(rows / 300))


def _around(centre: int, reach: int) -> slice:
    return slice(max(centre - reach, 0), centre + reach + 1)
