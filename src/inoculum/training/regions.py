"""The regions of the records, or the columns, that go with the target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter
from scipy.sparse import coo_array

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import FOLDS, grouped_splits
from inoculum.core.permutations import permuted_targets
from inoculum.core.scoring import is_numeric
from inoculum.data.mass_spectra import MZ
from inoculum.data.records import Axis
from inoculum.preprocessing.maxima import Box, extent, find_maxima, is_maximum
from inoculum.training.study import Study

LISTED = 20
MARKER_Q = 0.05
PERMUTATIONS = 999, 199  # the fewer for studies of more than `_LARGE` values
_LARGE = 100_000


@dataclass(frozen=True)
class Regions:
    """`table` has a row for each region, best first.

    `separation` is the share of the variance at its centre that the target explains. `q` is the
    share of false finds to expect among the regions down to this one. `stability` is the share of
    training folds that also find it, above what chance gives anywhere.
    """

    table: pd.DataFrame
    boxes: list[Box]

    @property
    def markers(self) -> pd.DataFrame:
        """The first rows, as far as chance does not explain them."""
        return self.table[self.table["q"] <= MARKER_Q]


def find_regions(
    study: Study, signals: Stack, columns: list[tuple[str, str]], seed: int
) -> Regions:
    """`signals` are aligned records on a log scale, or a table's encoded `columns`."""
    cells, y, groups = _cell_means(signals, study)
    reach = tuple(int(axis.name != MZ) for axis in study.records.axes) if study.records else (0,)
    separation = _Separation(cells, reach)
    strength = separation(y)
    peaks, boxes = _strongest(strength, reach)
    heights = np.array([strength[peak] for peak in peaks])

    permuted = permuted_targets(y, groups, PERMUTATIONS[cells.size > _LARGE], seed)
    by_chance = np.array([_highest(separation(each), reach) for each in permuted])
    qs, luck = _q_values(heights, by_chance), np.quantile(by_chance[:, 0], 1 - MARKER_Q)

    stability = np.zeros(len(boxes))
    splits = grouped_splits(groups, y if study.classes else None, FOLDS, seed)
    for train, _ in splits if len(splits) > 2 else ():
        again = _Separation(cells[train], reach)(y[train])
        found = np.zeros(strength.shape, bool)
        found[*np.transpose(_strongest(again, reach)[0])] = True
        found &= again > luck
        stability += [found[box].any() / len(splits) for box in boxes]

    rows = []
    for peak, box, q, share in zip(peaks, boxes, qs, stability, strict=True):
        place = (
            _place(study.records.axes, peak, box)
            if study.records is not None
            else dict(zip(("column", "level"), columns[peak[0]], strict=True))
        )
        figures = {
            "separation": round(float(strength[peak]), 3),
            "q": round(q, 4),
            "stability": round(share, 2) if len(splits) > 2 else np.nan,
        }
        rows.append(place | _direction(np.moveaxis(cells, 0, -1)[peak], y, study.classes) | figures)
    table = pd.DataFrame(rows)
    table.insert(0, "rank", np.arange(len(rows)) + 1)
    return Regions(table, boxes)


def _highest(strength: Matrix, reach: tuple[int, ...]) -> Vector:
    """The highest local maxima, best first; as many as could outnumber the listed regions."""
    tops = strength[is_maximum(strength, reach)]
    return np.sort(np.r_[tops, np.zeros(5 * LISTED)])[: -5 * LISTED - 1 : -1]


def _q_values(heights: Vector, by_chance: Matrix) -> Vector:
    """Step down the list, taking the regions above each as true and those of chance as false.

    For the first that is the share of permutations with a region as high anywhere, so a study
    without markers shows one in at most `MARKER_Q` of cases, however many points were searched.
    """
    false = (by_chance[:, :, None] >= heights * (1 - 1e-4)).sum(axis=1)
    shares = false / np.maximum(false + np.arange(len(heights)), 1)
    return np.maximum.accumulate((1 + shares.sum(axis=0)) / (1 + len(by_chance)))


def _cell_means(signals: Stack, study: Study) -> tuple[Stack, Vector, Vector]:
    """One mean for each class in each group, so that a batch's own peak is not counted often."""
    samples = study.samples
    keys, cell_of = np.unique(np.c_[samples.y, samples.groups], axis=0, return_inverse=True)
    if len(keys) < 2 * len(study.classes):
        return signals, samples.y, samples.groups
    shares = (1 / np.bincount(cell_of)[cell_of]).astype(np.float32)
    means = coo_array((shares, (cell_of, np.arange(len(samples))))) @ signals.reshape(
        len(samples), -1
    )
    y, groups = keys[:, 0].astype(samples.y.dtype), keys[:, 1]
    if study.classes and len(keys) >= 0.9 * len(study.classes) * study.group_count:
        # Every group has every class, and so its own level is only noise in their comparison.
        for group in np.unique(groups):
            means[groups == group] -= means[groups == group].mean(axis=0)
    return means.reshape(-1, *signals.shape[1:]), y, groups


class _Separation:
    """Explained variance, less what chance explains. Points that barely vary are discounted."""

    def __init__(self, cells: Stack, reach: tuple[int, ...]) -> None:
        flat = cells.reshape(len(cells), -1)
        self.shape, self.reach = cells.shape[1:], reach
        self.centred = flat - flat.mean(axis=0)
        self.total = np.einsum("ij,ij->j", self.centred, self.centred)
        whole = self.total + any(reach) * np.median(self.total)
        self.whole = np.where(whole > 0, whole, np.inf)

    def __call__(self, y: Vector) -> Matrix:
        design = (y - y.mean())[:, None] if is_numeric(y) else y[:, None] == np.unique(y)
        sizes = np.linalg.norm(design, axis=0)
        basis = (design / np.where(sizes > 0, sizes, 1)).astype(self.centred.dtype)
        explained = np.square(basis.T @ self.centred).sum(axis=0)
        terms = max(basis.shape[1] - 1, 1)
        explained -= (self.total - explained) * terms / max(len(y) - terms - 1, 1)
        share = (np.maximum(explained, 0) / self.whole).reshape(self.shape)
        return uniform_filter(share, 2 * np.array(self.reach) + 1)


def _strongest(strength: Matrix, reach: tuple[int, ...]) -> tuple[list[tuple[int, ...]], list[Box]]:
    """A box reaches out to half its peak's strength, or to a tenth of each axis."""
    most = tuple(
        near * max(1, size // 10) for near, size in zip(reach, strength.shape, strict=True)
    )
    peaks: list[tuple[int, ...]] = []
    boxes: list[Box] = []
    taken = np.zeros(strength.shape, bool)
    # A floor under zero lists even the columns that explain nothing.
    for place in find_maxima(strength, floor=-1, reach=reach).places:
        if taken[peak := tuple(place)]:
            continue
        box = extent(strength, place, strength[peak] / 2, most)
        # A box that reaches a stronger point is that point's shoulder.
        if strength[box].max() <= strength[peak] or not taken[box].any():
            peaks.append(peak)
            boxes.append(box)
        taken[box] = True
        if len(peaks) == LISTED:
            break
    return peaks, boxes


def _place(axes: tuple[Axis, ...], peak: tuple[int, ...], box: Box) -> dict[str, object]:
    place: dict[str, object] = {}
    for axis, at, span in zip(axes, peak, box, strict=True):
        unit = f" ({axis.unit})" if axis.unit else ""
        values = {
            "": axis.values[at],
            " from": axis.values[span].min(),
            " to": axis.values[span].max(),
        }
        place |= {f"{axis.name}{end}{unit}": float(f"{value:.5g}") for end, value in values.items()}
    return place


def _direction(values: Vector, y: Vector, classes: Sequence[str]) -> dict[str, object]:
    if not classes:
        return {"direction": "rises" if (values - values.mean()) @ y > 0 else "falls"}
    means = np.bincount(y, values) / np.bincount(y)
    return {"highest in": classes[int(means.argmax())], "lowest in": classes[int(means.argmin())]}
