"""How well and how soon each part of a mixture was found, when its group was held out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.scoring import BalancedAccuracy, Estimate
from inoculum.models.mixtures import Mixtures
from inoculum.models.samples import Samples

MOST_AGES = 8  # more are put into bands


@dataclass(frozen=True)
class Detection:
    """Shares of real samples whose call names the part; None where there were none.

    Args:
        sensitivity: Among those that hold it.
        in_mixtures: Among those that hold it beside another.
        false_alarms: Among those that lack it.
        by_age: Pairs of an age and the sensitivity then, in mixtures if any hold it.
        found_from: For each batch behind `by_age`, the age from which every sample showed the part;
            None if its last did not.
    """

    sensitivity: Estimate | None
    in_mixtures: Estimate | None
    false_alarms: Estimate | None
    by_age: list[tuple[float, Estimate]]
    found_from: list[float | None]


def detections(samples: Samples, calls: pd.DataFrame) -> dict[str, Detection]:
    """By part, from the out-of-fold `calls`. Empty unless mixtures were tested."""
    task = samples.task
    if not isinstance(task, Mixtures) or not calls["scored"].any():
        return {}
    called = pd.Index(task.classes).get_indexer(calls["prediction"]).reshape(-1, len(samples))
    holds, scored = task.make_up[samples.y], calls["scored"].to_numpy(bool)[: len(samples)]
    is_mixed = holds.sum(axis=1) > 1
    return {
        part: _detection(samples, task.make_up[called, at], holds[:, at], is_mixed, scored)
        for at, part in enumerate(task.parts)
    }


def _detection(
    samples: Samples, named: Matrix, holds: Vector, is_mixed: Vector, scored: Vector
) -> Detection:
    """`named` is (repeats, samples)."""

    def share(rows: Vector) -> Estimate:
        scoring = BalancedAccuracy(np.zeros(len(rows), int), samples.groups, rows)
        return scoring.estimate(named[:, rows].astype(float))

    present, mixed, absent = scored & holds, scored & holds & is_mixed, scored & ~holds
    every, in_mixtures, alarms = (share(r) if r.any() else None for r in (present, mixed, absent))
    ages = samples.context.ages
    ages = np.full(len(samples), np.nan) if ages is None else ages
    timed = (mixed if mixed.any() else present) & np.isfinite(ages)
    if len(np.unique(ages[timed])) < 2:
        return Detection(every, in_mixtures, alarms, [], [])
    rows = pd.DataFrame({"age": ages, "group": samples.groups, "found": named.mean(axis=0)})[timed]
    bands = rows["age"]
    if bands.nunique() > MOST_AGES:
        bands = pd.qcut(bands, MOST_AGES, labels=False, duplicates="drop")
    by_age = [
        (float(band["age"].median()), share(np.isin(np.arange(len(ages)), band.index)))
        for _, band in rows.groupby(bands)
    ]
    batches = [batch for _, batch in rows.groupby("group") if batch["age"].nunique() > 1]
    return Detection(every, in_mixtures, alarms, by_age, list(map(_found_from, batches)))


def _found_from(batch: pd.DataFrame) -> float | None:
    missed = batch["age"][batch["found"] <= 0.5].to_numpy().max(initial=-np.inf)
    return min(batch["age"][batch["age"] > missed], default=None)
