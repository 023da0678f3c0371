"""Which part of the axes a study's records share, and whether a new record reaches over it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inoculum.core.errors import FailedRunError, InputError
from inoculum.preprocessing.plan import AxisPlan, Plan
from inoculum.preprocessing.ranges import Range
from inoculum.preprocessing.resampling import step

# Shares of an axis: a study is cut by at most MOST_CUT, a record is filled out by at most
# MOST_FILLED, and less than UNNOTICED of either is not worth a word.
MOST_CUT, MOST_FILLED, UNNOTICED = 0.5, 0.1, 0.02


def narrowed(
    plan: Plan, extents: Sequence[Sequence[Range]], names: Sequence[str]
) -> tuple[Plan, list[str]]:
    """The plan cut to what all the records cover, and a note for each axis that lost much."""
    plans, notes = [], []
    for axis, ends in zip(plan.axes, np.swapaxes(extents, 0, 1), strict=True):
        low, high = max(ends[:, 0].max(), axis.fine.first), min(ends[:, 1].min(), axis.fine.last)
        cut = replace(axis, shared=(float(low), float(high)))
        usual = np.clip(np.median(ends, axis=0), axis.fine.first, axis.fine.last)
        lost = 1 - (high - low) / max(usual[1] - usual[0], 1e-30)
        odd = int(np.maximum(ends[:, 0] - usual[0], usual[1] - ends[:, 1]).argmax())
        fact = f"{names[odd]} covers {_span(axis, ends[odd])}, and most {_span(axis, usual)}"
        if lost > MOST_CUT or np.count_nonzero(cut.kept) < 2:
            raise InputError(
                f"{fact} of {axis.name}.\n"
                f"Leave it out, or keep only what they share with `--crop` {axis.name}=LOW:HIGH."
            )
        if lost > UNNOTICED:
            notes.append(f"{fact} of {axis.name}, so all were cut to {_span(axis, (low, high))}.")
        plans.append(cut)
    return replace(plan, axes=tuple(plans)), notes


def shortfalls(plan: Plan, extents: Sequence[Range], name: str, needed: bool) -> list[str]:
    """Notes on where a record ends before the grid; an error if a `needed` one is far short."""
    notes = []
    for axis, (low, high) in zip(plan.axes, extents, strict=True):
        points = axis.axis.values
        slack = step(points)
        missing = np.mean((points < low - slack) | (points > high + slack))
        fact = (
            f"{name} covers {_span(axis, (low, high))} of {axis.name}, where "
            f"{_span(axis, points[[0, -1]])} is needed"
        )
        if needed and missing > MOST_FILLED:
            raise FailedRunError(
                f"{fact}.\nMeasure it with the method of the training records, or train again "
                f"with `--crop` {axis.name}=LOW:HIGH on the part that they share."
            )
        if missing > UNNOTICED:
            notes.append(f"{fact}; its outermost values fill the rest.")
    return notes


def _span(axis: AxisPlan, ends: Sequence[float] | np.ndarray) -> str:
    return f"{ends[0]:.4g} to {ends[1]:.4g} {axis.fine.unit}".strip()
