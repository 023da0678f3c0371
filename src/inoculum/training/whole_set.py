"""What can be said of new samples only together: whether they have drifted, and which to label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.notes import Decision, Note
from inoculum.training.drift import SMALLEST_SET, Drift, drift_note
from inoculum.training.labelling import labelling_order
from inoculum.training.model import Examined, Model


@dataclass(frozen=True)
class WholeSet:
    """`ranks` count from 1. `drift` is None where it cannot be tested."""

    ranks: Vector
    drift: Drift | None
    notes: list[Note]


def known_groups(names: pd.Series) -> Vector | None:
    """Numbers for the batches or days that are named; None if most samples have none."""
    codes = pd.factorize(names.replace("", None))[0]
    return codes if np.mean(codes >= 0) > 0.5 else None


def judge_set(
    model: Model, examined: Examined, real: Vector, unlabelled: Vector, groups: Vector | None
) -> WholeSet:
    """Only the `real` samples, which are no controls, show drift. The `unlabelled` rank first."""
    calls = examined.calls
    seen, away = (each.reshape(len(calls), -1) for each in (examined.seen, examined.away))
    sides = map(np.flatnonzero, (real & unlabelled, real & ~unlabelled, ~real))
    order = [
        rows[labelling_order(calls.iloc[rows], seen[rows], away[rows])]
        for rows in sides
        if len(rows)
    ]
    ranks = np.argsort(np.concatenate(order)) + 1
    if real.sum() < SMALLEST_SET:
        return WholeSet(ranks, None, [])
    if model.drift_test is None:
        why = "The model learned from too few groups for that, or is from an earlier release."
        return WholeSet(ranks, None, [Decision("The samples are not tested for drift.", why)])
    groups = None if groups is None else groups[real]
    drift = model.drift_test.applied(calls[real], away[real], groups)
    return WholeSet(ranks, drift, [drift_note(drift)])
