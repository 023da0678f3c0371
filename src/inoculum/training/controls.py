"""Blanks and QC runs in the order in which they were measured."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from inoculum.core.arrays import Stack, Vector
from inoculum.data.records import RecordSet
from inoculum.models.recipe import Steps, transformed
from inoculum.preprocessing.smoothing import coarse, floor


@dataclass(frozen=True)
class Controls:
    """`runs` has each record's `role` and `signal`, in run order.

    `qc_deviation` is the QCs' median relative deviation over their strongest points.
    """

    runs: pd.DataFrame
    ordered_by: str
    qc_deviation: float | None


def peak_signal(records: Stack) -> Vector:
    """The mean height of each record's highest hundredth, above its background."""
    heights = _heights(records)
    top = max(1, heights.shape[1] // 100)
    return np.partition(heights, -top, axis=1)[:, -top:].mean(axis=1)


def describe_controls(records: RecordSet, alignment: Steps) -> Controls | None:
    rows = records.samples
    if (rows["role"] == "sample").all():
        return None
    runs = rows[["file", "role"]].assign(signal=peak_signal(records.values))[~rows["synthetic"]]
    as_listed = np.arange(len(rows)), "place in the list of samples"
    ranks, ordered_by = records.run_order() or as_listed
    deviation = None
    if (is_qc := (rows["role"] == "qc").to_numpy()).sum() > 1:
        # The tops of peaks, which a shift of a fraction of a row hardly changes.
        heights = _heights(maximum_filter1d(transformed(alignment, records.values[is_qc]), 5, 1))
        mean = heights.mean(axis=0)
        strong = (mean >= np.quantile(mean, 0.99)) & (mean > 0)
        if strong.any():
            deviation = float(np.median(heights[:, strong].std(axis=0, ddof=1) / mean[strong]))
    return Controls(runs.iloc[np.argsort(ranks[runs.index], kind="stable")], ordered_by, deviation)


def table_controls(numbers: pd.DataFrame, roles: Vector, order: pd.Series | None) -> Controls:
    """The same for a table's `numbers`, each of which counts against its median in the samples."""
    usual = numbers[roles == "sample"].median()
    shares = (numbers / usual).loc[:, usual > 0]
    runs = pd.DataFrame({"row": numbers.index + 1, "role": roles, "signal": shares.median(axis=1)})
    qcs = shares[roles == "qc"]
    deviations = (qcs.std() / qcs.mean().where(qcs.mean() > 0)).dropna()
    deviation = float(deviations.median()) if len(deviations) else None
    if order is None:
        return Controls(runs, "place in the table", deviation)
    return Controls(runs.loc[order[runs.index].sort_values().index], str(order.name), deviation)


def _heights(records: Stack) -> Stack:
    records = coarse(records, 20_000)
    return (records - floor(records, 20)).reshape(len(records), -1)
