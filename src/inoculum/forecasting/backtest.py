"""Forecasting each past batch from its first samples, with everything fitted on other batches."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.folds import Split, grouped_splits, over_splits
from inoculum.forecasting.batches import Batches
from inoculum.forecasting.blend import Projection, band, detection_limits, project
from inoculum.forecasting.crossing import crossing_times, observed_crossing, summarise
from inoculum.forecasting.grid import Course, along, latest_for, slack
from inoculum.forecasting.learners import LAST_VALUE, MEAN_CURVE, SAME_DESIGN
from inoculum.forecasting.problem import deviations

FORECAST = "forecast"
_FOLDS, _FOLDS_OF_MANY, _MANY = 12, 5, 100
_CURVES_FOR_PROCESSES = 1000


@dataclass(frozen=True)
class Timing:
    """How the time of the condition was forecast, for the `batches` that had not met it yet.

    The errors are medians over those that went on to meet it: of the forecast, and of taking the
    median time of the other batches. `in_interval` counts the batches whose interval was right.
    """

    batches: int
    in_interval: int
    not_met: int
    expected_not_met: float
    error: float | None
    error_of_usual_time: float | None


@dataclass(frozen=True)
class Backtest:
    """`rmse` is in column deviations, and `ratio` divides the forecast's by the better of the mean
    past curve's and the last value's. `coverage` leaves aside what was absent and stayed so.
    `by_column` gives errors in each column's own unit.
    """

    batches: int
    values: int
    rmse: dict[str, float]
    ratio: float
    coverage: float
    by_column: pd.DataFrame
    timing: Timing | None
    crossings: pd.DataFrame


def backtest(batches: Batches, coverage: float) -> Backtest | None:
    """None if no past batch has samples both before and after the running batch's last."""
    count = _FOLDS if len(batches.past) < _MANY else _FOLDS_OF_MANY
    groups = np.arange(len(batches.past))
    splits = grouped_splits(groups, None, count, batches.setting.seed)
    is_long = len(batches.past) * len(batches.columns) >= _CURVES_FOR_PROCESSES
    test = partial(_test_fold, batches, coverage)
    folds = over_splits(test, groups, splits, "Back-testing", is_long=is_long)
    blocks = [block for cells, _ in folds for block in cells]
    if not blocks:
        return None
    cells = pd.concat(blocks, ignore_index=True)
    crossings = pd.DataFrame([row for _, rows in folds for row in rows])
    methods = [FORECAST, MEAN_CURVE, LAST_VALUE]
    if not np.allclose(cells[SAME_DESIGN], cells[MEAN_CURVE]):
        methods.append(SAME_DESIGN)
    squares = cells[methods].sub(cells["truth"], axis=0) ** 2
    rmse = np.sqrt(squares.div(deviations(batches.past)[cells["column"]] ** 2, axis=0).mean())
    inside = cells["truth"].between(cells["low"], cells["high"]).astype(float).mask(cells["absent"])
    by_column = np.sqrt(squares.groupby(cells["column"]).mean())
    by_column["coverage"] = inside.groupby(cells["column"]).mean()
    by_column.insert(0, "column", [batches.columns[at] for at in by_column.index])
    return Backtest(
        len(blocks),
        len(cells),
        rmse.to_dict(),
        float(rmse[FORECAST] / max(min(rmse[MEAN_CURVE], rmse[LAST_VALUE]), 1e-12)),
        float(inside.mean()),
        by_column.reset_index(drop=True),
        _timing(crossings) if len(crossings) else None,
        crossings,
    )


def _test_fold(
    batches: Batches, coverage: float, split: Split
) -> tuple[list[pd.DataFrame], list[dict]]:
    past, held = ([batches.past[at] for at in side] for side in split)
    cutoff = batches.setting.cutoff
    held = [course for course in held if course.times[0] <= cutoff < course.times[-1]]
    if not held:
        return [], []
    projection = project(past, [course.until(cutoff) for course in held], batches.setting)
    limits = detection_limits(past)
    cells = [
        _cells(course, projection, at, batches, coverage, limits) for at, course in enumerate(held)
    ]
    crossings = [
        _crossing(course, projection, at, batches, coverage) for at, course in enumerate(held)
    ]
    return [block for block in cells if len(block)], list(filter(None, crossings))


def _cells(
    course: Course,
    projection: Projection,
    at: int,
    batches: Batches,
    coverage: float,
    limits: Vector,
) -> pd.DataFrame:
    """The batch's later measurements, each beside what was forecast for its own time."""
    setting = batches.setting
    end = latest_for(setting.nodes, -1)
    later = (course.times > setting.cutoff) & (course.times <= end)
    times, truth, start = course.times[later], course.values[later], projection.start[at]
    seen = ~np.isnan(truth)

    def at_samples(first: Matrix, curve: Matrix) -> Matrix:
        values = along(setting.nodes[setting.known - 1 :], np.r_[[first], curve], times)
        return values.clip(setting.lowest, setting.highest)[seen]

    curves = {name: projection.by_learner[name] for name in (MEAN_CURVE, SAME_DESIGN)}
    curves[FORECAST] = projection.centre
    spread = projection.spread[at] * projection.errors.multiple(coverage)
    last = np.array(pd.DataFrame(np.r_[[start], course.until(setting.cutoff).values]).ffill())[-1]
    columns = np.nonzero(seen)[1]
    forecasts = {name: at_samples(start, curve[at]) for name, curve in curves.items()}
    low, high = band(forecasts[FORECAST], at_samples(spread[0], spread), limits[columns])
    return pd.DataFrame(
        {
            "column": columns,
            "truth": truth[seen],
            "absent": (truth[seen] == 0) & (last[columns] == 0),
            "low": low,
            "high": high,
            LAST_VALUE: last[columns],
            **forecasts,
        }
    )


def _crossing(
    course: Course, projection: Projection, at: int, batches: Batches, coverage: float
) -> dict | None:
    """None for a batch that had met the condition already, or was not followed long enough."""
    condition, setting, watched = batches.condition, batches.setting, batches.watched
    head = course.until(setting.cutoff)
    if condition is None or observed_crossing(head, setting, condition, watched):
        return None
    truth = observed_crossing(course, setting, condition, watched)
    measured = course.times[~np.isnan(course.values[:, watched]).any(axis=1)]
    if not truth and not (measured >= setting.nodes[-1] - slack(setting.nodes)[0][-1]).any():
        return None
    forecast = summarise(
        crossing_times(head, projection, at, setting, condition, watched), coverage
    )
    observed = truth.time if truth and truth.time <= setting.nodes[-1] else np.inf
    return {"batch": course.name, "observed": observed, **vars(forecast)}


def _timing(crossings: pd.DataFrame) -> Timing:
    observed = crossings["observed"].to_numpy()
    met = np.flatnonzero(np.isfinite(observed))
    usual = np.array(
        [np.median(np.delete(observed, at)) if len(observed) > 1 else np.inf for at in met]
    )

    def error(times: Vector) -> float | None:
        median = np.median(np.abs(times - observed[met])) if len(met) else np.inf
        return float(median) if np.isfinite(median) else None

    return Timing(
        len(crossings),
        int(crossings["observed"].between(crossings["low"], crossings["high"]).sum()),
        len(observed) - len(met),
        float(crossings["chance_not_met"].sum()),
        error(crossings["time"].to_numpy()[met]),
        error(usual),
    )
