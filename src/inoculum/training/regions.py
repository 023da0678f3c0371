"""The regions of the records, or the columns, that go with the target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter, uniform_filter
from scipy.sparse import coo_array

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import FOLDS, grouped_splits
from inoculum.core.scoring import is_numeric
from inoculum.data.records import Axis
from inoculum.training.study import Study

LISTED = 20
Box = tuple[slice, ...]


@dataclass(frozen=True)
class Regions:
    """`table` has a row for each region, best first.

    `separation` is the share of the variance at its centre that the target explains, and
    `stability` the share of training folds that also rank it among their first 20, and for a
    column, above chance.
    """

    table: pd.DataFrame
    boxes: list[Box]


def find_regions(
    study: Study, signals: Stack, columns: list[tuple[str, str]], seed: int
) -> Regions:
    """`signals` are aligned records on a log scale, or a table's encoded `columns`."""
    cells, y, groups = _cell_means(signals, study)
    spatial = study.records is not None
    strength = _separation(cells, y, spatial)
    peaks, boxes = _strongest(strength, spatial)

    stability = np.zeros(len(boxes))
    splits = grouped_splits(groups, y if study.classes else None, FOLDS, seed)
    for train, _ in splits if len(splits) > 2 else ():
        found, again = np.zeros(strength.shape, bool), _separation(cells[train], y[train], spatial)
        found[*np.transpose(_strongest(again, spatial)[0])] = True
        # A narrow table has all its columns among the first, whether or not they beat chance.
        found &= spatial | (again > 3 / (len(train) + 3))
        stability += [found[box].any() / len(splits) for box in boxes]

    rows = []
    for peak, box, share in zip(peaks, boxes, stability, strict=True):
        place = (
            _place(study.records.axes, peak, box)
            if study.records is not None
            else dict(zip(("column", "level"), columns[peak[0]], strict=True))
        )
        figures = {
            "separation": round(float(strength[peak]), 3),
            "stability": round(share, 2) if len(splits) > 2 else np.nan,
        }
        rows.append(place | _direction(np.moveaxis(cells, 0, -1)[peak], y, study.classes) | figures)
    table = pd.DataFrame(rows)
    table.insert(0, "rank", np.arange(len(rows)) + 1)
    return Regions(table, boxes)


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
    return means.reshape(-1, *signals.shape[1:]), keys[:, 0].astype(samples.y.dtype), keys[:, 1]


def _separation(cells: Stack, y: Vector, spatial: bool) -> Matrix:
    """Explained variance, less what chance explains. Points that barely vary are discounted."""
    flat = cells.reshape(len(cells), -1)
    centred = flat - flat.mean(axis=0)
    design = (y - y.mean())[:, None] if is_numeric(y) else y[:, None] == np.unique(y)
    basis = (design / np.maximum(np.linalg.norm(design, axis=0), 1e-12)).astype(np.float32)
    explained = np.square(basis.T @ centred).sum(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    terms = max(basis.shape[1] - 1, 1)
    explained -= (total - explained) * terms / max(len(y) - terms - 1, 1)
    share = np.maximum(explained, 0) / (total + spatial * np.median(total) + 1e-12)
    share = share.reshape(cells.shape[1:])
    return uniform_filter(share, 3) if spatial else share


def _strongest(strength: Matrix, spatial: bool) -> tuple[list[tuple[int, ...]], list[Box]]:
    tops = np.argwhere(strength == maximum_filter(strength, 3 if spatial else 1))
    peaks: list[tuple[int, ...]] = []
    boxes: list[Box] = []
    taken = np.zeros(strength.shape, bool)
    for peak in map(tuple, tops[np.argsort(-strength[*tops.T], kind="stable")]):
        if taken[peak]:
            continue
        box = _around(strength, peak) if spatial else (slice(peak[0], peak[0] + 1),)
        # A box that reaches a stronger point is that point's shoulder.
        if strength[box].max() <= strength[peak] or not taken[box].any():
            peaks.append(peak)
            boxes.append(box)
        taken[box] = True
        if len(peaks) == LISTED:
            break
    return peaks, boxes


def _around(strength: Matrix, peak: tuple[int, ...]) -> Box:
    """Out along each axis to half the peak's strength, or to a tenth of the axis."""
    box = []
    for axis, at in enumerate(peak):
        line = np.moveaxis(strength, axis, -1)[peak[:axis] + peak[axis + 1 :]]
        far = np.abs(np.arange(len(line)) - at) > max(1, len(line) // 10)
        ends = np.r_[-1, np.flatnonzero(far | (line < line[at] / 2)), len(line)]
        box.append(slice(ends[ends < at].max() + 1, ends[ends > at].min()))
    return tuple(box)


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
